"""The index of past answers, and finding those that are nearest to a question."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from rejoinder.answers.encoder import Vectors, digest
from rejoinder.answers.lexical import BagsOfWords, Bm25
from rejoinder.answers.question import shown_question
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
    unit,
    unnest,
)
from rejoinder.privacy.senders import as_name

FEATURES = (
    *("question words", "answer words", "question meaning", "answer meaning"),
    *("stage", "age", "same agent"),
)
_WORDS, MEANING, _OTHERS = slice(0, 2), slice(2, 4), slice(4, 7)
_FACTS = "id", "conversation", "inbox", "agent", "stage", "day", "merit"
_MAX_NEIGHBOURS = 250
_PRESENT = 0.98  # the quantile of dates that counts as now, in case a few clocks were wrong


class EncodedQuestion(NamedTuple):
    terms: Sequence[int]
    vector: Floats | None  # None to go by words alone
    stage: int = 0
    agent: str | None = None  # who is answering


class Neighbours(NamedTuple):
    """The nearest answers to one question."""

    rows: Ints
    features: Floats  # [rows, FEATURES]
    overlaps: Floats  # the share of the question's words that each has, by idf
    cosines: Floats  # with its question or its answer, whichever is nearer


@dataclass(frozen=True)
class AnswerIndex:
    """Past answers to search. Every part has a row for each answer, oldest first."""

    records: Ragged  # the bytes of each answer's JSON
    facts: Arrays  # a column for each of _FACTS
    links: Ragged  # the keys of the links in each answer
    names: Ragged  # the digests of the people's names that its conversation shows
    bags: BagsOfWords
    question_words: Bm25
    answer_words: Bm25
    question_vectors: Vectors
    answer_vectors: Vectors

    @classmethod
    def empty(cls) -> Self:
        nothing, words, vectors = Ragged.of([], np.uint32), Bm25.of([]), Vectors.of([], {})
        facts: Arrays = dict.fromkeys(_FACTS, np.zeros(0, np.float32))
        names, bags = Ragged.of([], np.int64), BagsOfWords.of([])
        return cls(nothing, facts, nothing, names, bags, words, words, vectors, vectors)

    def __len__(self) -> int:
        return self.answer_words.size

    def record(self, row: int) -> Any:
        return json.loads(self.records.row(row).tobytes())

    def answer(self, row: int, confidence: float) -> PastAnswer:
        record = self.record(row)
        shown = {f.name: record[f.name] for f in fields(PastAnswer) if f.name in record}
        return PastAnswer(**shown, question=shown_question(*record["asked"]), confidence=confidence)

    def fills(self, id: str) -> list[str]:
        """Return the slots in an answer that another customer's own details may fill."""
        return [label for row in self.rows_of(id) for label in self.record(row).get("fills", ())]

    def texts(self, row: int) -> tuple[str, str]:
        """Return the question, which is longer than is shown, and the answer."""
        record = self.record(row)
        return "\n".join(record["asked"]), record["text"]

    def vectors(self) -> dict[int, Ints]:
        """Return the vectors of the questions and the answers, by their texts' digests."""
        return self.question_vectors.by_digest() | self.answer_vectors.by_digest()

    def rows_of(self, id: str) -> Ints:
        return np.flatnonzero(self.facts["id"] == digest(id))

    def in_conversations(self, ids: Collection[str]) -> Flags:
        return np.isin(self.facts["conversation"], [*map(digest, ids)])

    def in_inboxes(self, names: Collection[str]) -> Flags:
        return np.isin(self.facts["inbox"], [*map(inbox_key, names)])

    def names_among(self, folded_words: Collection[str]) -> set[str]:
        """Return the words that an indexed conversation shows to be a person's name."""
        is_name = np.isin([*map(digest, folded_words)], self.names.items)
        return {*compress(folded_words, is_name)}

    def keeping(self, kept: Flags) -> "AnswerIndex":
        """Return the index of just these answers, with nothing left of the others."""
        parts = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "facts"}
        facts = {name: column[kept] for name, column in self.facts.items()}
        return AnswerIndex(facts=facts, **{name: p.keeping(kept) for name, p in parts.items()})

    def followed_by(self, other: "AnswerIndex") -> "AnswerIndex":
        """Return the index of these answers and then the other's."""
        if not len(other):
            return self
        names = (f.name for f in fields(self) if f.name != "facts")
        parts = {name: getattr(self, name).followed_by(getattr(other, name)) for name in names}
        facts = {name: np.append(column, other.facts[name]) for name, column in self.facts.items()}
        return AnswerIndex(facts=facts, **parts)

    def nearest(self, query: EncodedQuestion, weights: Floats, offsets: Floats) -> Neighbours:
        """Return the best answers by a rough score. An offset of -inf leaves one out."""
        is_allowed, weights = offsets > -np.inf, weights.astype(np.float32)
        in_questions = self.question_words.scores(query.terms) * is_allowed
        in_answers = self.answer_words.scores(query.terms) * is_allowed
        by_words = [found / (found.max(initial=0) or 1) for found in (in_questions, in_answers)]
        others = [
            np.abs(self.facts["stage"] - np.float32(np.log1p(query.stage))),
            self.ages,
            (self.facts["agent"] == agent_key(query.agent)) & bool(query.agent),
        ]
        by_others = weights[_OTHERS] @ np.array(others, np.float32)
        rough = offsets + weights[_WORDS] @ by_words + by_others
        spaces = self.question_vectors, self.answer_vectors
        vector = query.vector if self.question_vectors.rows.size else None
        if vector is not None:
            centred = unit(vector - self.question_vectors.mean)
            for weight, space in zip(weights[MEANING], spaces, strict=True):
                rough += space.approximate(weight * centred)

        rows = largest(rough, _MAX_NEIGHBOURS)
        rows = rows[is_allowed[rows]]
        cosines = np.zeros((2, 2, len(rows)), np.float32)  # [spaces, plain or centred, rows]
        if vector is not None:
            cosines[:] = [space.cosines(vector, centred, rows) for space in spaces]
        columns = [*(c[rows] for c in by_words), *cosines[:, 1], *(c[rows] for c in others)]
        best = np.maximum(in_questions[rows], in_answers[rows])
        overlaps = best / self.question_words.scale(query.terms)
        return Neighbours(rows, np.column_stack(columns), overlaps, cosines[:, 0].max(0))

    @cached_property
    def ages(self) -> Floats:
        """Each answer's age as log(1 + months). An undated one gets the median."""
        days = self.facts["day"]
        if np.isnan(days).all():
            return np.zeros(len(days), np.float32)
        ages = np.log1p((np.nanquantile(days, _PRESENT) - days).clip(0) / 30)
        return np.asarray(np.nan_to_num(ages, nan=np.nanmedian(ages)), np.float32)

    def arrays(self) -> Arrays:
        return flattened(self)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        facts, names = unnest("facts", arrays), unnest("names", arrays)  # Older ones lack names.
        return cls(
            records=Ragged(**unnest("records", arrays)),
            facts=facts,
            links=Ragged(**unnest("links", arrays)),
            names=Ragged(**names) if names else Ragged.of([()] * len(facts["id"]), np.int64),
            bags=BagsOfWords(SparseRows.within(arrays, "bags.rows")),
            question_words=Bm25.within(arrays, "question_words"),
            answer_words=Bm25.within(arrays, "answer_words"),
            question_vectors=Vectors(**unnest("question_vectors", arrays)),
            answer_vectors=Vectors(**unnest("answer_vectors", arrays)),
        )


def answer_prefix(conversation: str) -> str:
    """Return what the ids of a conversation's answers have before their hyphen."""
    return hashlib.sha256(conversation.encode()).hexdigest()[:14]


def inbox_key(name: str | None) -> int:
    return digest((name or "").casefold())


def agent_key(name: str | None) -> int:
    return digest(as_name(name or ""))
