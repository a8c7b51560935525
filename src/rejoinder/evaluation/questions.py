"""The questions that customers often ask, and for which no good reply was suggested."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import regex

from rejoinder.core.conversation import Conversation, Request
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.evaluation.suggestions import CaseResult
from rejoinder.privacy.customers import identify_customers
from rejoinder.privacy.details import cut_slots, find_details, without_overlaps
from rejoinder.privacy.names import find_names, find_people
from rejoinder.text.language_id import guess_language
from rejoinder.text.lexicon import EVERYDAY_WORDS, FUNCTION_WORDS, UNSPACED_FUNCTION_WORDS
from rejoinder.text.meaning import asks_yes_or_no, is_pleasantry
from rejoinder.text.slots import SLOT
from rejoinder.text.stems import stems
from rejoinder.text.tokens import UNSPACED, WORDLIKE, clip, fold, is_unspaced, sentences, words

_MAX_LISTED, _MAX_EXAMPLES = 15, 5
_MAX_GROUPED = 4000  # the latest; grouping takes the square of this in memory
_MIN_COSINE = 0.35  # the average at which two groups are one
_READ_LENGTH, _SHOWN_LENGTH = 2000, 200
_NAMED_MESSAGES = 20  # at each end of a conversation, in which names are looked for
_QUESTION_MARK = re.compile("[?？؟]")
_SLOT_OR_WORD = regex.compile(rf"(?V1){SLOT.pattern}|{WORDLIKE}+|[{UNSPACED}]")


@dataclass(frozen=True)
class FrequentQuestion:
    text: str  # a typical wording, with personal details cut out
    count: int  # conversations in which it was asked and got no good suggestion
    asked: int  # conversations in which it was asked
    examples: tuple[str, ...]  # the ids of the latest few that it failed in


class _Asked(NamedTuple):
    text: str
    conversation: str
    customer: str
    is_missed: bool
    is_opening: bool  # so it needs no context to be understood


def unanswered(
    conversations: Sequence[Conversation],
    results: Sequence[CaseResult],
    least_confidence: float,
    non_name_words: Collection[str],
) -> tuple[FrequentQuestion, ...]:
    """Return the groups of questions that mostly got silence or nothing close, commonest first.

    Each result's request names its conversation.
    """
    ids = (conversation.id for conversation in conversations)
    customers = dict(zip(ids, identify_customers(conversations), strict=True))
    asked = [
        _Asked(text, key, customers[key], not (r.is_close and r.speaks(least_confidence)), opens)
        for key, text, opens, r in _questions(results, non_name_words)
        if r.is_substantial
    ][-_MAX_GROUPED:]
    if len(asked) < MIN_CUSTOMERS:
        return ()
    users = Counter(word for _, word in {(q.customer, w) for q in asked for w in words(q.text)})
    widely_used = (word for word, count in users.items() if count >= MIN_CUSTOMERS)
    common = {*non_name_words, *FUNCTION_WORDS, *widely_used}
    found = []
    for group in _groups(asked):
        missed = [question for question in group if question.is_missed]
        failed = {question.conversation for question in missed}
        times = len({question.conversation for question in group})
        if len({q.customer for q in missed}) >= MIN_CUSTOMERS and 2 * len(failed) > times:
            typical = max(missed, key=lambda q: (q.is_opening, common >= {*_own_words(q.text)}))
            examples = [key for key in reversed(customers) if key in failed][:_MAX_EXAMPLES]
            text = _shown(typical.text, common)
            found.append(FrequentQuestion(text, len(failed), times, (*examples,)))
    return tuple(sorted(found, key=lambda q: (-q.count, q.asked, q.text))[:_MAX_LISTED])


def _questions(
    results: Sequence[CaseResult], non_name_words: Collection[str]
) -> Iterator[tuple[str, str, bool, CaseResult]]:
    """Yield each conversation's opening request, and after that only what is put as a question.

    The other messages only answer the agent, with a name, a number or a "yes".
    """
    opened: set[str] = set()
    for result in results:
        key = result.request.id or ""
        said = [s for s in _latest_sentences(result.request, non_name_words) if _topic_stems(s)]
        questions = [s for s in said if _QUESTION_MARK.search(s) or asks_yes_or_no(s)]
        if key in opened or (questions and len(" ".join(said)) > _SHOWN_LENGTH):
            said = questions
        text = " ".join(said)
        if len(set(_topic_stems(text))) >= (1 if questions else 2):
            yield key, text, key not in opened, result
            opened.add(key)


def _latest_sentences(request: Request, non_name_words: Collection[str]) -> Iterator[str]:
    """Yield what the customer has said since the agent last did, with slots for details."""
    first, rest = request.messages[:_NAMED_MESSAGES], request.messages[_NAMED_MESSAGES:]
    people = find_people(first + rest[-_NAMED_MESSAGES:], non_name_words)
    run = takewhile(lambda message: message.role != "agent", reversed(request.messages))
    for message in reversed([message for message in run if message.role == "customer"]):
        text = clip(message.text, _READ_LENGTH)
        details = without_overlaps(find_details(text) + find_names(text, people, non_name_words))
        for sentence in sentences(cut_slots(text, details)):
            # "My order number is [order number]" only supplies a detail.
            is_detail = SLOT.search(sentence) and len(set(_topic_stems(sentence))) <= 2
            if not is_pleasantry(sentence) and not (is_detail and "?" not in sentence):
                yield " ".join(sentence.split())


def _topic_stems(text: str) -> list[str]:
    """Return the stems that say what a text is about; in unspaced scripts, pairs of characters."""
    own = _own_words(UNSPACED_FUNCTION_WORDS.sub(" ", text))
    plain = [w for w in own if w not in FUNCTION_WORDS and w not in EVERYDAY_WORDS]
    pairs = [a + b for a, b in pairwise(plain) if is_unspaced(a) and is_unspaced(b)]
    spaced = (w for w in plain if len(w) > 1 and not w[0].isdigit())
    return pairs + stems([*spaced], guess_language(words(text)))


def _own_words(text: str) -> list[str]:
    return words(SLOT.sub(" ", text))


def _groups(asked: Sequence[_Asked]) -> Iterator[list[_Asked]]:
    """Group by TF-IDF and average linkage. A group's most typical question comes first."""
    from sklearn.cluster import AgglomerativeClustering  # Reading a saved report needs neither.
    from sklearn.feature_extraction.text import TfidfVectorizer

    tfidf = TfidfVectorizer(analyzer=_topic_stems, binary=True)
    vectors = tfidf.fit_transform(question.text for question in asked)
    cosines: Any = (vectors @ vectors.T).toarray()
    labels = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - _MIN_COSINE
    ).fit_predict(1 - cosines.clip(max=1))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        typicality = cosines[np.ix_(members, members)].sum(axis=1)
        yield [asked[i] for i in members[np.argsort(-typicality, kind="stable")]]


def _shown(text: str, common: Collection[str]) -> str:
    """Shorten a text, and hide the words that few people use, since they may be details."""
    text = _SLOT_OR_WORD.sub(lambda m: m[0] if m[1] or fold(m[0]) in common else "…", text)
    text = re.sub(r"…(?:\W?…)+", "…", text)
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH].rsplit(" ", 1)[0] + " …"
