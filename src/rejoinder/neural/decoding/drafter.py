"""A trained generator, with all that its decoders need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from rejoinder.examples.turns import NO_CONTEXT, Turns
from rejoinder.neural.decoding.pieces import Trie, trie_of
from rejoinder.neural.generator import Generator
from rejoinder.neural.models.lstm_lm import LstmLm
from rejoinder.neural.models.network import MAX_REPLY_TOKENS
from rejoinder.neural.models.rate_policy import RatePolicy
from rejoinder.neural.models.seq2seq import Seq2Seq
from rejoinder.store.models import Saved

_HELPERS: dict[str, Any] = {"backward": Seq2Seq, "prior": LstmLm, "policy": RatePolicy}


@dataclass(frozen=True)
class Drafter:
    generator: Generator
    most_tokens: int  # enough for nearly every reply that it was taught
    pool: Sequence[str] = ()
    backward: Generator | None = None  # p(what was answered | reply)
    prior: Generator | None = None  # p(reply) in another corpus
    policy: RatePolicy | None = None
    tuned: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # settings by decoder

    def log_probs(self, contexts: Sequence[Turns], replies: Sequence[str]) -> list[float]:
        return self.generator.log_prob(contexts, replies).tolist()

    def rank(self, context: Turns, replies: Sequence[str]) -> list[float]:
        """Return log p(reply | context) - log p(reply | no context)."""
        here = self.generator.log_prob([context] * len(replies), replies)
        return (here - self.generator.log_prob([NO_CONTEXT] * len(replies), replies)).tolist()

    @cached_property
    def pool_tokens(self) -> list[list[int]]:
        tokenizer = self.generator.tokenizer
        return [[*tokenizer.encode(reply), tokenizer.end] for reply in self.pool]

    def trie(self, typed: str = "") -> Trie:
        """Return the pool's replies that begin with this text, which may end within a token."""
        if not typed:
            return self._whole_trie
        replies = zip(self.pool, self.pool_tokens, strict=True)
        return _trie(tokens for reply, tokens in replies if reply.startswith(typed))

    @cached_property
    def _whole_trie(self) -> Trie:
        return _trie(self.pool_tokens)

    def save(self) -> Saved:
        own = {"most_tokens": self.most_tokens, "pool": list(self.pool), "tuned": self.tuned}
        helpers = {name: part.save() for name in _HELPERS if (part := getattr(self, name))}
        return Saved.of_parts(drafter=Saved(own, {}), generator=self.generator.save(), **helpers)

    @classmethod
    def load(cls, saved: Saved, kind: type[Generator]) -> Self:
        helpers = {n: own.load(saved.part(n)) for n, own in _HELPERS.items() if n in saved.config}
        return cls(kind.load(saved.part("generator")), **saved.config["drafter"], **helpers)


def _trie(replies: Iterable[Sequence[int]]) -> Trie:
    """A reply too long to be written whole is left out."""
    return trie_of(tokens for tokens in replies if len(tokens) <= MAX_REPLY_TOKENS)
