"""Replaying held-out conversations, and comparing what is found with what the agent answered."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from rejoinder.answers.bm25 import hashed_terms
from rejoinder.answers.closeness import CLOSE, Bags
from rejoinder.answers.exchanges import Question
from rejoinder.answers.finder import Finder
from rejoinder.answers.index import Query
from rejoinder.answers.links import link_keys
from rejoinder.answers.ranking import SHOWN
from rejoinder.answers.substance import MIN_ANSWER_WORDS, substance
from rejoinder.core.arrays import largest
from rejoinder.core.conversation import Conversation, Request
from rejoinder.core.progress import Progress
from rejoinder.evaluation.answers import AnswerMeasures, Hits
from rejoinder.evaluation.suggestions import Share

Shown = tuple[list[int], list[int]]  # the places of past answers and of articles, best first


def measure(finder: Finder, held_out: Sequence[Conversation], progress: Progress) -> AnswerMeasures:
    index, articles = finder.index, finder.articles
    cases = [case for conversation in held_out for case in _cases(conversation)]
    past = [index.answer(row, 0).text for row in range(len(index))]
    bags = Bags.of([*past, *(real for _, real in cases)])
    places = {article.id: i for i, article in enumerate(articles.articles)} if articles else {}

    def hits(shown: Sequence[Shown]) -> Hits:
        close, first, in_three = [], [], []
        for i, ((rows, offered), (_, real)) in enumerate(zip(shown, cases, strict=True)):
            close.append(any(bags.to(np.array(rows, int), len(past) + i) >= CLOSE))
            if articles and (linked := np.isin(articles.keys, link_keys(real))).any():
                first.append(any(linked[offered[:1]]))
                in_three.append(any(linked[offered]))
        return Hits(*(Share(sum(own), len(own)) for own in (close, first, in_three)))

    ours, spoke = [], 0
    for done, (request, _) in enumerate(cases):
        progress("Trying past answers", done / len(cases))
        found = finder.answers(request, always=True)
        rows = [int(index.rows_of(answer.id)[0]) for answer in found.tickets]
        ours.append((rows, [places[article.id] for article in found.articles]))
        spoke += bool(finder.answers(request).tickets)
    theirs = [_by_keywords(finder, request) for request, _ in cases]
    return AnswerMeasures(hits(ours), hits(theirs), Share(spoke, len(cases)))


def _cases(conversation: Conversation) -> Iterator[tuple[Request, str]]:
    """Yield each run of agent messages that has substance, with the conversation before it."""
    public = [m for m in conversation.messages if m.role in ("customer", "agent")]
    start = 0
    for role, run in groupby(public, lambda message: message.role):
        texts = [message.text for message in run]
        if role == "agent" and start and substance("\n".join(texts))[0] >= MIN_ANSWER_WORDS:
            yield Request(tuple(public[:start]), conversation.subject), "\n".join(texts)
        start += len(texts)


def _by_keywords(finder: Finder, request: Request) -> Shown:
    """Return what plain BM25 finds among the past questions, and among the articles."""
    terms = hashed_terms(Question.of(request.messages, request.subject).text)
    rows = largest(finder.index.question_words.scores(terms), SHOWN).tolist()
    if not finder.articles:
        return rows, []
    return rows, largest(finder.articles.match(Query(terms, None)).features[:, 0], SHOWN).tolist()
