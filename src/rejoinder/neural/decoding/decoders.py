"""Decoding: a trained generator, and the searches and scorings that the table of decoders names."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field

from rejoinder.core.decoders import DECODERS, DecoderKind, Scoring, Search
from rejoinder.core.draft import MAX_DRAFTS, Draft, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.settings import Rate, Weight, changed
from rejoinder.examples.turns import NO_CONTEXT, Turn, Turns, prompt
from rejoinder.neural.decoding import processors
from rejoinder.neural.decoding.processors import LogitsProcessor, Trie, trie_of
from rejoinder.neural.decoding.search import search
from rejoinder.neural.generator import Generator
from rejoinder.neural.models.language_model import LstmLm
from rejoinder.neural.models.network import MAX_REPLY_TOKENS
from rejoinder.neural.models.rate_policy import RatePolicy
from rejoinder.neural.models.seq2seq import Seq2Seq
from rejoinder.store.models import Saved

_SCORES_AT_ONCE = 2**21  # hypotheses times vocabulary
_WORDING_SETTINGS = "most_tokens", "block_trigrams", "whole_numbers"
_HELPERS: dict[str, Any] = {"backward": Seq2Seq, "prior": LstmLm, "policy": RatePolicy}


@dataclass(frozen=True)
class TrainedGenerator:
    """A generator, with the helper models and the tuned settings that its decoders need."""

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
        return self._trie(typed) if typed else self._whole_trie

    @cached_property
    def _whole_trie(self) -> Trie:
        return self._trie("")

    def _trie(self, typed: str) -> Trie:
        replies = zip(self.pool, self.pool_tokens, strict=True)
        # A reply over the limit could not be written whole.
        return trie_of(t for r, t in replies if r.startswith(typed) and len(t) <= MAX_REPLY_TOKENS)

    def save(self) -> Saved:
        own = {"most_tokens": self.most_tokens, "pool": list(self.pool), "tuned": self.tuned}
        helpers = {name: part.save() for name in _HELPERS if (part := getattr(self, name))}
        return Saved.of_parts(drafter=Saved(own, {}), generator=self.generator.save(), **helpers)

    @classmethod
    def load(cls, saved: Saved, kind: type[Generator]) -> Self:
        helpers = {n: own.load(saved.part(n)) for n, own in _HELPERS.items() if n in saved.config}
        return cls(kind.load(saved.part("generator")), **saved.config["drafter"], **helpers)


@dataclass(frozen=True)
class Settings:
    """How drafts are searched for. Each decoder takes only some of these.

    A decoder may have defaults of its own, and training tunes the weights of the MMI decoders on
    held-out replies. `pointer` blocks trigrams, and on pairs it keeps numbers whole and has a beam
    of 5.
    """

    beam: Annotated[int, Field(ge=1, le=4 * MAX_DRAFTS)] = 10  # hypotheses kept, or samples drawn
    most_tokens: Annotated[int, Field(ge=1, le=MAX_REPLY_TOKENS)] = 60  # fitted in training
    length: Weight = 0  # the bonus for each token (eta)
    rate: Annotated[float, Field(ge=0, le=1e6)] = 0  # for each likelier sibling (gamma)
    anti_lm: Weight = 0  # the weight against tokens that are likely with no context (lambda)
    horizon: Annotated[int, Field(ge=0)] = 5  # the first tokens that `anti_lm` bears on (g)
    backward: Weight = 0  # the weight of how well a reply predicts its message (lambda)
    temperature: Rate = 0.7  # for sample
    nucleus: Annotated[float, Field(gt=0, le=1)] = 0.95  # for sample
    block_trigrams: bool = False  # Never write the same three words twice.
    whole_numbers: bool = False  # Write only the context's numbers, each in full.


class Job(NamedTuple):
    """One batch to decode."""

    model: TrainedGenerator
    contexts: Sequence[Turns]
    prefixes: Sequence[Sequence[int]]
    settings: Settings
    seed: int = 0


class Candidate(NamedTuple):
    text: str
    score: float  # that of the search
    log_prob: float
    length: int
    other: float = 0  # what a reranker weighs it against: log p(context | reply), or log p(reply)
    is_whole: bool = True  # It was not cut off at the limit.


Lists = list[list[Candidate]]


def _beam(job: Job, *extra: LogitsProcessor, rates: Sequence[float] | None = None) -> Lists:
    generator, settings = job.model.generator, job.settings
    tokenizer = generator.tokenizer
    wording: list[LogitsProcessor] = []
    if settings.whole_numbers:
        wording.append(processors.WholeNumbers(tokenizer, job.contexts))
    if settings.block_trigrams:
        wording.append(processors.NoRepeatedTrigrams(tokenizer, len(job.contexts)))
    length = processors.LengthBonus(settings.length, tokenizer.end)
    found = search(
        generator,
        job.contexts,
        settings.beam,
        settings.most_tokens,
        [*wording, length, *extra],
        prefixes=job.prefixes,
        sibling_penalty=rates or settings.rate,
    )
    return [
        [
            Candidate(tokenizer.decode(tokens), score, log_prob, len(tokens), is_whole=is_whole)
            for tokens, log_prob, score, is_whole in own
        ]
        for own in found
    ]


def _sampled(job: Job) -> Lists:
    """Make as many separate draws as the beam is wide."""
    count, settings = job.settings.beam, replace(job.settings, beam=1)
    draws = [(i, draw) for i in range(len(job.contexts)) for draw in range(count)]
    hashes = [zlib.crc32(repr(context).encode()) for context in job.contexts]
    seeds = [(job.seed, hashes[i], draw) for i, draw in draws]
    contexts, prefixes = [job.contexts[i] for i, _ in draws], [job.prefixes[i] for i, _ in draws]
    sampling = processors.Sampling(seeds, settings.temperature, settings.nucleus)
    found = _beam(Job(job.model, contexts, prefixes, settings), sampling)
    return [[*chain(*found[start : start + count])] for start in range(0, len(found), count)]


def _anti_lm(job: Job, *extra: LogitsProcessor) -> Lists:
    weight, horizon = job.settings.anti_lm, job.settings.horizon
    anti_lm = processors.AntiLm(job.model.generator, len(job.contexts), weight, horizon)
    return _beam(job, anti_lm, *extra)


def _pooled(job: Job) -> Lists:
    if not job.model.pool:
        raise InputError("The pool is empty: no reply is common enough yet. Use another decoder.")
    longest = min(MAX_REPLY_TOKENS, max(map(len, job.model.pool_tokens)))
    tries = [*map(job.model.trie, map(job.model.generator.tokenizer.decode, job.prefixes))]
    settings = replace(job.settings, most_tokens=longest)
    job = job._replace(prefixes=[()] * len(tries), settings=settings)
    return _anti_lm(job, processors.Confined(tries))


def with_backward(job: Job, rates: Sequence[float] | None = None) -> Lists:
    """Search with no length bonus, and score each candidate with the backward model."""
    assert job.model.backward
    lists = _beam(job._replace(settings=replace(job.settings, length=0)), rates=rates)
    replies = [(Turn("customer", c.text),) for own in lists for c in own]
    answered = [prompt(x) for x, own in zip(job.contexts, lists, strict=True) for _ in own]
    return _with_others(lists, job.model.backward.log_prob(replies, answered).tolist())


def _at_learned_rates(job: Job) -> Lists:
    assert job.model.policy
    return with_backward(job, job.model.policy.rates(job.contexts))


def _with_prior(job: Job) -> Lists:
    lists, prior = _beam(job), job.model.prior or job.model.generator
    replies = [candidate.text for own in lists for candidate in own]
    return _with_others(lists, prior.log_prob([NO_CONTEXT] * len(replies), replies).tolist())


def _with_others(lists: Lists, others: Sequence[float]) -> Lists:
    each = iter(others)
    return [[candidate._replace(other=next(each)) for candidate in own] for own in lists]


def _bidi(own: Sequence[Candidate], s: Settings) -> list[float]:
    """Score as in Li et al. 2016, "A Diversity-Promoting Objective Function..."."""
    return [(1 - s.backward) * c.log_prob + s.backward * c.other + s.length * c.length for c in own]


def _rerank(own: Sequence[Candidate], s: Settings) -> list[float]:
    """Score as in Li and Jurafsky 2016, "Mutual Information and Diverse Decoding..."."""
    return [c.log_prob + s.backward * c.other + s.length * c.length for c in own]


def _pmi(own: Sequence[Candidate], settings: Settings) -> list[float]:
    """Score by p(r|s) (log p(r|s) - log p(r)), divided by the largest p(r|s) against underflow."""
    unit = max((candidate.log_prob for candidate in own), default=0)
    return [math.exp(c.log_prob - unit) * (c.log_prob - c.other) for c in own]


_SEARCHES: dict[Search, Callable[[Job], Lists]] = {
    "beam": _beam,
    "sample": _sampled,
    "anti_lm": _anti_lm,
    "pool": _pooled,
    "backward": with_backward,
    "learned_rates": _at_learned_rates,
    "prior": _with_prior,
}
_SCORINGS: dict[Scoring, Callable[[Sequence[Candidate], Settings], list[float]]] = {
    "search": lambda own, _: [candidate.score for candidate in own],
    "bidi": _bidi,
    "rerank": _rerank,
    "pmi": _pmi,
}


def propose(decoder: DecoderKind, job: Job) -> Lists:
    """Run the decoder's search."""
    return _SEARCHES[decoder.search](job)


def ordered(decoder: DecoderKind, own: Sequence[Candidate], settings: Settings) -> list[Draft]:
    """Sort candidates into drafts, without repeats or texts that hold a broken character.

    A text that was cut off has no end token in its score, so it stays only if none is whole.
    """
    own = [candidate for candidate in own if candidate.is_whole] or own
    best: dict[str, float] = {}
    scored = zip(own, _SCORINGS[decoder.scoring](own, settings), strict=True)
    for candidate, score in sorted(scored, key=lambda pair: -pair[1]):
        if (text := candidate.text.strip()) and "\ufffd" not in text:
            best.setdefault(text, score)
    return [Draft(text, score) for text, score in best.items()]


def is_prepared(model: TrainedGenerator, decoder: str) -> bool:
    return all(getattr(model, part) for part in DECODERS[decoder].needs)


def settings_of(
    model: TrainedGenerator, name: str, asked: Mapping[str, object], count: int = 1
) -> Settings:
    """Return the settings to decode with: the user's, else the tuned ones, else the defaults."""
    decoder = DECODERS[name]
    takes = decoder.takes + (_WORDING_SETTINGS if decoder.writes_freely else ())
    if stray := [setting for setting in asked if setting.replace("-", "_") not in takes]:
        raise InputError(f"{name} has no setting {stray[0]!r:.40}. Use one of: {', '.join(takes)}.")
    defaults = {"most_tokens": model.most_tokens, **decoder.defaults, **model.tuned.get(name, {})}
    blocks = decoder.writes_freely and getattr(model.generator, "blocks_trigrams", False)
    settings = changed(Settings(block_trigrams=blocks), defaults)
    if "beam" in takes:
        settings = replace(settings, beam=max(settings.beam, count))
    return changed(settings, asked)


def decode(
    model: TrainedGenerator,
    contexts: Sequence[Turns],
    options: DraftOptions,
    typed: Sequence[str] | None = None,
) -> Iterator[list[Draft]]:
    """Yield each context's whole list, best first. Its drafts go on from what was `typed`."""
    decoder, generator = DECODERS[options.decoder], model.generator
    settings = settings_of(model, options.decoder, options.settings, options.count)
    typed = typed or [""] * len(contexts)
    for text in typed:
        options.check_typed(text)
    size = contexts_at_once(model, settings)
    for start in range(0, len(contexts), size):
        batch = contexts[start : start + size]
        prefixes = [generator.tokenizer.encode(text) for text in typed[start : start + size]]
        if decoder.writes_freely and not all(prefixes):
            openings = generator.openings(batch, options.keyword)
            prefixes = [own or opening for own, opening in zip(prefixes, openings, strict=True)]
        for own in propose(decoder, Job(model, batch, prefixes, settings, options.seed)):
            yield ordered(decoder, own, settings)


def contexts_at_once(model: TrainedGenerator, settings: Settings) -> int:
    return max(1, min(64, _SCORES_AT_ONCE // (settings.beam * model.generator.tokenizer.size)))
