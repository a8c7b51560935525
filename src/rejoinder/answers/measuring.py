"""Replaying held-out conversations, and comparing what is found with what the agent answered."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rejoinder.answers.finder import Finder, Reader
from rejoinder.answers.index import AnswerIndex, EncodedQuestion
from rejoinder.answers.lexical import CLOSE_COSINE, BagsOfWords, hashed_terms, link_keys
from rejoinder.answers.question import Question, read_reply, runs
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import largest
from rejoinder.core.conversation import Conversation, Request
from rejoinder.core.progress import Progress
from rejoinder.evaluation.examples import Trial
from rejoinder.evaluation.report import AnswerMeasures, Hits
from rejoinder.evaluation.suggestions import Share, Suggest
from rejoinder.policy import Policy

Shown = tuple[list[int], list[int]]  # the rows of past answers and of articles, best first


def measure(
    finder: Finder,
    held_out: Sequence[Conversation],
    progress: Progress,
    policy: Policy | None = None,
    record: Callable[[list[Trial]], None] = lambda _: None,
) -> AnswerMeasures:
    """Measure a finder on conversations that it has not seen, beside keyword search.

    `record` is given what it offered in each case.
    """
    index, articles, policy = finder.index, finder.articles, policy or Policy()
    cases = [case for conversation in held_out for case in _cases(conversation)]
    past = _texts(index)
    bags = BagsOfWords.of([*past, *("\n".join(sent) for _, sent in cases)])
    article_rows = {id: row for row, id in enumerate(articles.ids)} if articles else {}

    def tried(shown: Sequence[Shown]) -> tuple[Hits, list[Trial]]:
        close, first, in_three, trials = [], [], [], []
        for i, ((rows, listed), (request, sent)) in enumerate(zip(shown, cases, strict=True)):
            is_close = bags.cosines_with(np.array(rows, int), len(past) + i) >= CLOSE_COSINE
            close.append(any(is_close))
            if rows:
                offered = past[rows[is_close.argmax()]]
                trials.append(Trial("past answer", close[-1], request, offered, sent))
            if articles and (linked := np.isin(articles.keys, link_keys("\n".join(sent)))).any():
                first.append(any(linked[listed[:1]]))
                in_three.append(any(linked[listed]))
                if listed:
                    offered = articles.articles[listed[linked[listed].argmax()]].title
                    trials.append(Trial("article", in_three[-1], request, offered, sent))
        return Hits(*(Share(sum(own), len(own)) for own in (close, first, in_three))), trials

    found, spoke = [], 0
    for done, (request, _) in enumerate(cases):
        progress("Trying past answers", done / len(cases))
        reader = Reader(policy, policy.audience(request), is_lead=True)
        always = finder.answers(request, always=True, reader=reader)
        rows = [int(index.rows_of(answer.id)[0]) for answer in always.tickets]
        found.append((rows, [article_rows[article.id] for article in always.articles]))
        spoke += bool(finder.answers(request, reader=reader).tickets)
    ours, trials = tried(found)
    theirs, _ = tried([_by_keywords(finder, request) for request, _ in cases])
    record(trials)
    return AnswerMeasures(ours, theirs, Share(spoke, len(cases)))


def suggested_fixes(
    suggest: Suggest, least_confidence: float, index: AnswerIndex, held_out: Sequence[Conversation]
) -> Share:
    """Count the answers whose rare words were in a suggestion that agents would have seen.

    An approved answer is seldom in the next agent's words, so only this shows what it adds.
    """
    cases = [case for conversation in held_out for case in _cases(conversation)]
    shown = [
        [s.text for s in own] if sum(s.confidence for s in own) >= least_confidence else []
        for own in (suggest(request, False) for request, _ in cases)
    ]
    distinct = dict.fromkeys(text for own in shown for text in own)
    rows = {text: row for row, text in enumerate(distinct, len(cases))}
    bags = BagsOfWords.of([*("\n".join(sent) for _, sent in cases), *rows, *_texts(index)])
    cosines = (
        bags.cosines_with(np.array([rows[text] for text in own], int), case)
        for case, own in enumerate(shown)
    )
    return Share(sum(any(own >= CLOSE_COSINE) for own in cosines), len(cases))


def _texts(index: AnswerIndex) -> list[str]:
    return [index.answer(row, 0).text for row in range(len(index))]


def _cases(conversation: Conversation) -> Iterator[tuple[Request, tuple[str, ...]]]:
    """Yield each run of agent messages that is an answer, with the conversation before it."""
    public = [m for m in conversation.messages if m.role in ("customer", "agent")]
    blank = Request((), conversation.subject, id=conversation.id, inbox=conversation.inbox)
    start = 0
    for role, run in runs(public):
        texts = tuple(message.text for message in run)
        if role == "agent" and start and read_reply("\n".join(texts)).is_answer:
            yield replace(blank, messages=tuple(public[:start])), texts
        start += len(run)


def _by_keywords(finder: Finder, request: Request) -> Shown:
    """Return what plain BM25 finds among the past questions, and among the articles."""
    terms = hashed_terms(Question.of(request.messages, request.subject).text)
    rows = largest(finder.index.question_words.scores(terms), SHOWN).tolist()
    if not finder.articles:
        return rows, []
    by_words = finder.articles.match(EncodedQuestion(terms, None)).features[:, 0]
    return rows, largest(by_words, SHOWN).tolist()
