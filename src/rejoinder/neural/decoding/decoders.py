"""The decoders. Each proposes a list through the one search, and says how to order it."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import Annotated, NamedTuple

from pydantic import Field

from rejoinder.core.draft import MAX_DRAFTS, Draft, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.settings import Rate, Weight, changed
from rejoinder.examples.turns import NO_CONTEXT, Turn, Turns, prompt
from rejoinder.neural.decoding.drafter import Drafter
from rejoinder.neural.decoding.pieces import AntiLm, Confined, LengthBonus, Piece, Sampling
from rejoinder.neural.decoding.search import search
from rejoinder.neural.decoding.wording import NoRepeatedTrigrams, WholeNumbers
from rejoinder.neural.models.network import MAX_REPLY_TOKENS

_SCORES_AT_ONCE = 2**21  # hypotheses times vocabulary


@dataclass(frozen=True)
class Settings:
    beam: Annotated[int, Field(ge=1, le=4 * MAX_DRAFTS)] = 10
    most_tokens: Annotated[int, Field(ge=1, le=MAX_REPLY_TOKENS)] = 60
    length: Weight = 0  # eta, for each token
    rate: Annotated[float, Field(ge=0, le=1e6)] = 0  # gamma, for each place behind a sibling
    anti_lm: Weight = 0  # lambda
    horizon: Annotated[int, Field(ge=0)] = 5  # g, the tokens that `anti_lm` bears on
    backward: Weight = 0  # lambda
    temperature: Rate = 0.7
    nucleus: Annotated[float, Field(gt=0, le=1)] = 0.95
    block_trigrams: bool = False
    whole_numbers: bool = False  # Write only the context's numbers, each in full.


class Job(NamedTuple):
    drafter: Drafter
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
Grid = Sequence[Mapping[str, float]]


def _beam(
    job: Job, *pieces: Piece, rates: Sequence[float] | None = None, bonus: float | None = None
) -> Lists:
    generator, settings = job.drafter.generator, job.settings
    tokenizer = generator.tokenizer
    wording: list[Piece] = [
        *([WholeNumbers(tokenizer, job.contexts)] if settings.whole_numbers else []),
        *([NoRepeatedTrigrams(tokenizer, len(job.contexts))] if settings.block_trigrams else []),
    ]
    length = LengthBonus(settings.length if bonus is None else bonus, tokenizer.end)
    found = search(
        generator,
        job.contexts,
        settings.beam,
        settings.most_tokens,
        [*wording, length, *pieces],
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
    draws = [(place, draw) for place in range(len(job.contexts)) for draw in range(count)]
    marks = [zlib.crc32(repr(context).encode()) for context in job.contexts]
    seeds = [(job.seed, marks[place], draw) for place, draw in draws]
    contexts, prefixes = [job.contexts[i] for i, _ in draws], [job.prefixes[i] for i, _ in draws]
    sampling = Sampling(seeds, settings.temperature, settings.nucleus)
    found = _beam(Job(job.drafter, contexts, prefixes, settings), sampling)
    return [[*chain(*found[start : start + count])] for start in range(0, len(found), count)]


def _anti_lm(job: Job, *pieces: Piece) -> Lists:
    weight, horizon = job.settings.anti_lm, job.settings.horizon
    return _beam(job, AntiLm(job.drafter.generator, len(job.contexts), weight, horizon), *pieces)


def _pooled(job: Job) -> Lists:
    if not job.drafter.pool:
        raise InputError("The pool is empty: no reply is common enough yet. Use another decoder.")
    longest = min(MAX_REPLY_TOKENS, max(map(len, job.drafter.pool_tokens)))
    tries = [*map(job.drafter.trie, map(job.drafter.generator.tokenizer.decode, job.prefixes))]
    settings = replace(job.settings, most_tokens=longest)
    return _anti_lm(Job(job.drafter, job.contexts, [()] * len(tries), settings), Confined(tries))


def with_backward(job: Job, rates: Sequence[float] | None = None) -> Lists:
    """The length term waits for the reranking."""
    assert job.drafter.backward
    lists = _beam(job, rates=rates, bonus=0)
    replies = [(Turn("customer", c.text),) for own in lists for c in own]
    answered = [prompt(x) for x, own in zip(job.contexts, lists, strict=True) for _ in own]
    return _with_others(lists, job.drafter.backward.log_prob(replies, answered).tolist())


def _at_learned_rates(job: Job) -> Lists:
    assert job.drafter.policy
    return with_backward(job, job.drafter.policy.rates(job.contexts))


def _with_prior(job: Job) -> Lists:
    lists, prior = _beam(job), job.drafter.prior or job.drafter.generator
    replies = [candidate.text for own in lists for candidate in own]
    return _with_others(lists, prior.log_prob([NO_CONTEXT] * len(replies), replies).tolist())


def _with_others(lists: Lists, others: Sequence[float]) -> Lists:
    each = iter(others)
    return [[candidate._replace(other=next(each)) for candidate in own] for own in lists]


def _as_searched(own: Sequence[Candidate], settings: Settings) -> list[float]:
    return [candidate.score for candidate in own]


def _bidi(own: Sequence[Candidate], s: Settings) -> list[float]:
    """Li et al. 2016, "A Diversity-Promoting Objective Function..."."""
    return [(1 - s.backward) * c.log_prob + s.backward * c.other + s.length * c.length for c in own]


def _rerank(own: Sequence[Candidate], s: Settings) -> list[float]:
    """Li and Jurafsky 2016, "Mutual Information and Diverse Decoding..."."""
    return [c.log_prob + s.backward * c.other + s.length * c.length for c in own]


def _pmi(own: Sequence[Candidate], settings: Settings) -> list[float]:
    """p(r|s) (log p(r|s) - log p(r)), in units of the largest p(r|s), lest that underflow."""
    unit = max((candidate.log_prob for candidate in own), default=0)
    return [math.exp(c.log_prob - unit) * (c.log_prob - c.other) for c in own]


def _grid(**values: Sequence[float]) -> Grid:
    return [dict(zip(values, point, strict=True)) for point in product(*values.values())]


@dataclass(frozen=True)
class Decoder:
    propose: Callable[[Job], Lists] = _beam
    scores: Callable[[Sequence[Candidate], Settings], list[float]] = _as_searched
    usual: Mapping[str, float] = field(default_factory=dict)
    takes: tuple[str, ...] = ("beam", "length")  # the settings that are its own
    needs: tuple[str, ...] = ()  # parts of a Drafter
    searches: Grid = ({},)  # the settings to tune that change the list
    orders: Grid = ({},)  # those that only change its order
    # Tuning raises the product of these. In dialogue, BLEU-4 would choose by chance.
    aims: tuple[str, ...] = ("bleu-2",)

    @property
    def is_tuned(self) -> bool:
        return len(self.searches) * len(self.orders) > 1

    def ordered(self, own: Sequence[Candidate], settings: Settings) -> list[Draft]:
        """Leave out repeats, and texts with half a character, which bytes can spell.

        A text that was cut off has not paid for its end, so it stands only if none is whole.
        """
        own = [candidate for candidate in own if candidate.is_whole] or own
        best: dict[str, float] = {}
        scored = zip(own, self.scores(own, settings), strict=True)
        for candidate, score in sorted(scored, key=lambda pair: -pair[1]):
            if (text := candidate.text.strip()) and "\ufffd" not in text:
                best.setdefault(text, score)
        return [Draft(text, score) for text, score in best.items()]


_LENGTHS = [step / 4 for step in range(-2, 13)]
_VARIED = "bleu-2", "distinct-2"  # By BLEU alone, a long stock phrase does best.
_RERANKED = {"beam": 20, "backward": 0.5, "length": 1}
DECODERS = {
    "greedy": Decoder(usual={"beam": 1}, takes=()),
    "sample": Decoder(_sampled, takes=("beam", "temperature", "nucleus")),
    "beam": Decoder(),
    "diverse": Decoder(usual={"rate": 4}, takes=("beam", "length", "rate")),
    "diverse-learned": Decoder(
        _at_learned_rates,
        _rerank,
        _RERANKED,
        ("beam", "length", "backward"),
        ("backward", "policy"),
    ),
    "mmi-antilm": Decoder(
        _anti_lm,
        usual={"anti_lm": 0.5, "length": 0.5},
        takes=("beam", "length", "anti_lm", "horizon"),
        searches=_grid(anti_lm=(0.3, 0.45, 0.6), length=(0.5, 1, 1.5)),  # More ruins grammar.
        aims=_VARIED,
    ),
    "mmi-bidi": Decoder(
        with_backward,
        _bidi,
        _RERANKED,
        ("beam", "length", "backward"),
        needs=("backward",),
        orders=_grid(backward=[step / 10 for step in range(1, 10)], length=_LENGTHS),
        aims=_VARIED,
    ),
    "mmi-rerank": Decoder(
        with_backward,
        _rerank,
        _RERANKED | {"rate": 0.5},
        ("beam", "length", "backward", "rate"),
        needs=("backward",),
        searches=_grid(rate=(0.1, 0.5, 1)),
        orders=_grid(backward=(0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3), length=_LENGTHS),
    ),
    "pmi": Decoder(_with_prior, _pmi, {"beam": 20}),
    # As in Smart Reply, a mild penalty keeps the most generic replies from always winning.
    "pool": Decoder(
        _pooled, usual={"beam": 16, "anti_lm": 0.3}, takes=("beam", "length", "anti_lm", "horizon")
    ),
}


def is_prepared(drafter: Drafter, decoder: str) -> bool:
    return all(getattr(drafter, part) for part in DECODERS[decoder].needs)


def settings_of(
    drafter: Drafter, name: str, asked: Mapping[str, object], count: int = 1
) -> Settings:
    """The user's settings go before the tuned ones, and those before the usual."""
    decoder = DECODERS[name]
    # A pool's wording is fixed.
    wording = () if name == "pool" else ("most_tokens", "block_trigrams", "whole_numbers")
    takes = (*decoder.takes, *wording)
    if stray := [setting for setting in asked if setting.replace("-", "_") not in takes]:
        raise InputError(f"{name} has no setting {stray[0]!r:.40}. Use one of: {', '.join(takes)}.")
    usual = {"most_tokens": drafter.most_tokens, **decoder.usual, **drafter.tuned.get(name, {})}
    blocks = bool(wording) and getattr(drafter.generator, "blocks_trigrams", False)
    settings = changed(Settings(block_trigrams=blocks), usual)
    if "beam" in takes:
        settings = replace(settings, beam=max(settings.beam, count))
    return changed(settings, asked)


def decode(
    drafter: Drafter,
    contexts: Sequence[Turns],
    options: DraftOptions,
    typed: Sequence[str] | None = None,
) -> Iterator[list[Draft]]:
    """Yield each context's whole list, best first. Its drafts go on from what was `typed`."""
    decoder, generator = DECODERS[options.decoder], drafter.generator
    settings = settings_of(drafter, options.decoder, options.settings, options.count)
    typed = typed or [""] * len(contexts)
    for text in typed:
        options.check_typed(text)
    size = contexts_at_once(drafter, settings)
    for start in range(0, len(contexts), size):
        batch = contexts[start : start + size]
        prefixes = [generator.tokenizer.encode(text) for text in typed[start : start + size]]
        if options.decoder != "pool" and not all(prefixes):
            openings = generator.openings(batch, options.keyword)
            prefixes = [own or opening for own, opening in zip(prefixes, openings, strict=True)]
        for own in decoder.propose(Job(drafter, batch, prefixes, settings, options.seed)):
            yield decoder.ordered(own, settings)


def contexts_at_once(drafter: Drafter, settings: Settings) -> int:
    return max(1, min(64, _SCORES_AT_ONCE // (settings.beam * drafter.generator.tokenizer.size)))
