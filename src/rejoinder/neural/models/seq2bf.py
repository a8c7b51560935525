"""Seq2BF: from a keyword, one generator writes back to the start, and another on to the end.

Mou et al. 2016, "Sequence to Backward and Forward Sequences: A Content-Introducing Approach to
Generative Short-Text Conversation". The first half is the reply's opening, which the search
forces on the forward generator. So every decoder works, and scores are the forward generator's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from rejoinder.examples.turns import Turns
from rejoinder.neural.decoding.search import search
from rejoinder.neural.generator import Generator, Tokenizer
from rejoinder.neural.models.network import Coded, Lesson, Passage
from rejoinder.neural.models.seq2seq import Seq2Seq
from rejoinder.ranking.reply_keywords import Keywords
from rejoinder.store.models import Saved
from rejoinder.text.tokens import is_unspaced

_WIDTH = 5
_MAX_TOKENS = 40  # before the keyword


class FirstHalf(Seq2Seq):
    """Learns each reply from a random token back to its start."""

    def lesson(self, passages: Sequence[Passage]) -> Lesson:
        return super().lesson(
            [[*passage[:-1], self._reversed(passage[-1])] for passage in passages]
        )

    def _reversed(self, reply: Coded) -> Coded:
        *tokens, end = reply.tokens
        share = torch.rand(()).item() if self.training else 0.5
        return reply._replace(tokens=[*tokens[int(share * len(tokens)) :: -1], end])


@dataclass(frozen=True)
class Seq2BF:
    forward: Generator
    backward: Generator
    keywords: Keywords

    def openings(self, contexts: Sequence[Turns], keyword: str | None = None) -> list[list[int]]:
        """Return the tokens up to and including each context's keyword."""
        starts = [self._spelled(keyword or self.keywords.best(c) or "")[::-1] for c in contexts]
        halves = search(self.backward, contexts, _WIDTH, _MAX_TOKENS, prefixes=starts)
        return [
            [*reversed(found[0].tokens)] if start else []
            for start, found in zip(starts, halves, strict=True)
        ]

    def _spelled(self, keyword: str) -> list[int]:
        """In a script without spaces, spell it as within a sentence: with no space before it."""
        lead = "." if is_unspaced(keyword := keyword.strip()) else ""
        return self.tokenizer.encode(lead + keyword)[len(self.tokenizer.encode(lead)) :]

    @property
    def tokenizer(self) -> Tokenizer:
        return self.forward.tokenizer

    def start(self, contexts: Sequence[Turns]) -> tuple[Tensor, Any]:
        return self.forward.start(contexts)

    def step(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        return self.forward.step(state, tokens)

    def reorder(self, state: Any, rows: Tensor) -> Any:
        return self.forward.reorder(state, rows)

    def log_prob(self, contexts: Sequence[Turns], replies: Sequence[str]) -> Tensor:
        return self.forward.log_prob(contexts, replies)

    def save(self) -> Saved:
        return Saved.of_parts(**{name: part.save() for name, part in vars(self).items()})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        halves = Seq2Seq.load(saved.part("forward")), FirstHalf.load(saved.part("backward"))
        return cls(*halves, Keywords.load(saved.part("keywords")))
