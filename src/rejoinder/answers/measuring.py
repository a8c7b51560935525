"""Replaying held-out conversations, and comparing what is found with what the agent answered."""

from collections.abc import Iterator, Sequence

import numpy as np

from rejoinder.answers.finder import Finder
from rejoinder.answers.index import EncodedQuestion
from rejoinder.answers.lexical import CLOSE_COSINE, BagsOfWords, hashed_terms, link_keys
from rejoinder.answers.question import Question, read_reply, runs
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import largest
from rejoinder.core.conversation import Conversation, Request
from rejoinder.core.progress import Progress
from rejoinder.evaluation.report import AnswerMeasures, Hits
from rejoinder.evaluation.suggestions import Share

Shown = tuple[list[int], list[int]]  # the rows of past answers and of articles, best first


def measure(finder: Finder, held_out: Sequence[Conversation], progress: Progress) -> AnswerMeasures:
    """Measure a finder on conversations that it has not seen, beside keyword search."""
    index, articles = finder.index, finder.articles
    cases = [case for conversation in held_out for case in _cases(conversation)]
    past = [index.answer(row, 0).text for row in range(len(index))]
    bags = BagsOfWords.of([*past, *(real for _, real in cases)])
    article_rows = {id: row for row, id in enumerate(articles.ids)} if articles else {}

    def hits(shown: Sequence[Shown]) -> Hits:
        close, first, in_three = [], [], []
        for i, ((rows, listed), (_, real)) in enumerate(zip(shown, cases, strict=True)):
            cosines = bags.cosines_with(np.array(rows, int), len(past) + i)
            close.append(any(cosines >= CLOSE_COSINE))
            if articles and (linked := np.isin(articles.keys, link_keys(real))).any():
                first.append(any(linked[listed[:1]]))
                in_three.append(any(linked[listed]))
        return Hits(*(Share(sum(own), len(own)) for own in (close, first, in_three)))

    ours, spoke = [], 0
    for done, (request, _) in enumerate(cases):
        progress("Trying past answers", done / len(cases))
        found = finder.answers(request, always=True)
        rows = [int(index.rows_of(answer.id)[0]) for answer in found.tickets]
        ours.append((rows, [article_rows[article.id] for article in found.articles]))
        spoke += bool(finder.answers(request).tickets)
    theirs = [_by_keywords(finder, request) for request, _ in cases]
    return AnswerMeasures(hits(ours), hits(theirs), Share(spoke, len(cases)))


def _cases(conversation: Conversation) -> Iterator[tuple[Request, str]]:
    """Yield each run of agent messages that is an answer, with the conversation before it."""
    public = [m for m in conversation.messages if m.role in ("customer", "agent")]
    start = 0
    for role, run in runs(public):
        text = "\n".join(message.text for message in run)
        if role == "agent" and start and read_reply(text).is_answer:
            yield Request(tuple(public[:start]), conversation.subject), text
        start += len(run)


def _by_keywords(finder: Finder, request: Request) -> Shown:
    """Return what plain BM25 finds among the past questions, and among the articles."""
    terms = hashed_terms(Question.of(request.messages, request.subject).text)
    rows = largest(finder.index.question_words.scores(terms), SHOWN).tolist()
    if not finder.articles:
        return rows, []
    by_words = finder.articles.match(EncodedQuestion(terms, None)).features[:, 0]
    return rows, largest(by_words, SHOWN).tolist()
