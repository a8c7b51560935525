"""The index of past answers, and finding the candidates that are nearest to a question."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rejoinder.answers.bm25 import Bm25, hashed_terms
from rejoinder.answers.closeness import Bags
from rejoinder.answers.exchanges import Exchange, shown_question
from rejoinder.answers.links import link_keys
from rejoinder.answers.substance import Outcome
from rejoinder.answers.vectors import Vectors, digest, unit
from rejoinder.core.answer import PastAnswer
from rejoinder.core.arrays import (
    Arrays,
    Flags,
    Floats,
    Ints,
    Ragged,
    SparseRows,
    flattened,
    largest,
    unnest,
)
from rejoinder.privacy.customers import as_name

FEATURES = (
    *("question words", "answer words", "question meaning", "answer meaning"),
    *("stage", "age", "same agent"),
)
_WORDS, MEANING, _OTHERS = slice(0, 2), slice(2, 4), slice(4, 7)
CANDIDATES = 250

# In log-odds. No fit to what agents say next could tell that a fix is worth more than a question.
_WORKED, _SOLVED, _FAILED, _ONLY_ASKS = 0.3, 0.15, -0.2, -0.4
_PRESENT = 0.98  # the quantile of dates that counts as now, in case a few clocks were wrong


class Query(NamedTuple):
    terms: Sequence[int]
    vector: Floats | None  # None to go by words alone
    stage: int = 0
    agent: str | None = None  # who is answering


class Candidates(NamedTuple):
    """The nearest answers to one query."""

    rows: Ints
    features: Floats  # [candidates, FEATURES]
    overlaps: Floats  # the share of the query's words that each has, by rarity
    cosines: Floats  # with its question or its answer, whichever is nearer


@dataclass(frozen=True)
class AnswerIndex:
    """Every part has a row for each answer, oldest first."""

    records: Ragged  # the bytes of each answer's JSON
    facts: Arrays  # see `of`
    links: Ragged  # the keys of the links in each answer
    bags: Bags
    question_words: Bm25
    answer_words: Bm25
    question_vectors: Vectors
    answer_vectors: Vectors

    @classmethod
    def of(cls, exchanges: Sequence[Exchange], vectors: Mapping[int, Ints]) -> Self:
        """`vectors` has those of all questions and answers, by digest, or none."""
        answers = [exchange.answer for exchange in exchanges]
        dates = np.array([(e.time or "NaT")[:10] for e in exchanges], "datetime64[D]")
        facts: Arrays = {
            "id": np.array([digest(e.id) for e in exchanges], np.int64),
            "conversation": np.array([digest(e.conversation.id) for e in exchanges], np.int64),
            "inbox": np.array([_inbox_key(e.conversation.inbox) for e in exchanges], np.int64),
            "agent": np.array([_agent_key(e.agent) for e in exchanges], np.int64),
            "stage": np.log1p([e.question.stage for e in exchanges], dtype=np.float32),
            "day": np.where(np.isnat(dates), np.nan, dates.astype(np.float32)),
            "merit": np.array([*map(_merit, exchanges)], np.float32),
        }
        return cls(
            records=Ragged.of([np.frombuffer(_record(e), np.uint8) for e in exchanges], np.uint8),
            facts=facts,
            links=Ragged.of([link_keys(answer) for answer in answers], np.uint32),
            bags=Bags.of(answers),
            question_words=Bm25.of(hashed_terms(e.question.context) for e in exchanges),
            answer_words=Bm25.of(map(hashed_terms, answers)),
            question_vectors=Vectors.of([e.question.text for e in exchanges], vectors),
            answer_vectors=Vectors.of(answers, vectors),
        )

    def __len__(self) -> int:
        return self.answer_words.size

    def answer(self, row: int, confidence: float) -> PastAnswer:
        record = json.loads(self.records.row(row).tobytes())
        question = shown_question(*record.pop("asked"))
        return PastAnswer(**record, question=question, confidence=confidence)

    def texts(self, row: int) -> tuple[str, str]:
        """Return the question, which is longer than is shown, and the answer."""
        record = json.loads(self.records.row(row).tobytes())
        return "\n".join(record["asked"]), record["text"]

    def rows_of(self, id: str) -> Ints:
        return np.flatnonzero(self.facts["id"] == digest(id))

    def in_conversations(self, ids: Collection[str]) -> Flags:
        return np.isin(self.facts["conversation"], [*map(digest, ids)])

    def in_inboxes(self, names: Collection[str]) -> Flags:
        return np.isin(self.facts["inbox"], [*map(_inbox_key, names)])

    def keeping(self, kept: Flags) -> "AnswerIndex":
        """Return the index of just these answers, with nothing left of the others."""
        parts = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "facts"}
        facts = {name: column[kept] for name, column in self.facts.items()}
        return AnswerIndex(facts=facts, **{name: p.keeping(kept) for name, p in parts.items()})

    def nearest(self, query: Query, weights: Floats, offsets: Floats) -> Candidates:
        """Score every answer roughly, and describe the best. An offset of -inf bars one."""
        is_allowed, weights = offsets > -np.inf, weights.astype(np.float32)
        in_questions = self.question_words.scores(query.terms) * is_allowed
        in_answers = self.answer_words.scores(query.terms) * is_allowed
        by_words = [found / (found.max(initial=0) or 1) for found in (in_questions, in_answers)]
        others = [
            np.abs(self.facts["stage"] - np.float32(np.log1p(query.stage))),
            self.ages,
            (self.facts["agent"] == _agent_key(query.agent)) & bool(query.agent),
        ]
        rough = (
            offsets + weights[_WORDS] @ by_words + weights[_OTHERS] @ np.array(others, np.float32)
        )
        spaces = self.question_vectors, self.answer_vectors
        vector = query.vector if self.question_vectors.rows.size else None
        if vector is not None:
            centred = unit(vector - self.question_vectors.mean)
            for weight, space in zip(weights[MEANING], spaces, strict=True):
                rough += space.approximate(weight * centred)

        rows = largest(rough, CANDIDATES)
        rows = rows[is_allowed[rows]]
        cosines = np.zeros((2, 2, len(rows)), np.float32)  # [spaces, plain or centred, rows]
        if vector is not None:
            cosines[:] = [space.cosines(vector, centred, rows) for space in spaces]
        columns = [*(c[rows] for c in by_words), *cosines[:, 1], *(c[rows] for c in others)]
        best = np.maximum(in_questions[rows], in_answers[rows])
        overlaps = best / self.question_words.scale(query.terms)
        return Candidates(rows, np.column_stack(columns), overlaps, cosines[:, 0].max(0))

    @cached_property
    def ages(self) -> Floats:
        """log(1 + months) before the newest answers. An undated one counts as middling."""
        days = self.facts["day"]
        if np.isnan(days).all():
            return np.zeros(len(days), np.float32)
        ages = np.log1p((np.nanquantile(days, _PRESENT) - days).clip(0) / 30)
        return np.asarray(np.nan_to_num(ages, nan=np.nanmedian(ages)), np.float32)

    def arrays(self) -> Arrays:
        return flattened(self)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(
            records=Ragged(**unnest("records", arrays)),
            facts=unnest("facts", arrays),
            links=Ragged(**unnest("links", arrays)),
            bags=Bags(SparseRows.within(arrays, "bags.rows")),
            question_words=Bm25.within(arrays, "question_words"),
            answer_words=Bm25.within(arrays, "answer_words"),
            question_vectors=Vectors(**unnest("question_vectors", arrays)),
            answer_vectors=Vectors(**unnest("answer_vectors", arrays)),
        )


def _record(exchange: Exchange) -> bytes:
    record = {
        "id": exchange.id,
        "conversation": exchange.conversation.id,
        "asked": [exchange.question.opening, exchange.question.latest],
        "text": exchange.answer,
        "date": exchange.time and exchange.time[:10],
        "url": exchange.conversation.url,
        "worked": exchange.outcome == Outcome.WORKED,
        "solved": exchange.solved,
    }
    return json.dumps(record, ensure_ascii=False).encode()


def _merit(exchange: Exchange) -> float:
    said = {Outcome.WORKED: _WORKED, Outcome.FAILED: _FAILED}
    return said.get(exchange.outcome, _SOLVED * exchange.solved) + _ONLY_ASKS * exchange.only_asks


def _inbox_key(name: str | None) -> int:
    return digest((name or "").casefold())


def _agent_key(name: str | None) -> int:
    return digest(as_name(name or ""))
