"""The table of metrics, and scoring with them."""

import re
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from itertools import chain

from rejoinder.core.errors import InputError
from rejoinder.metrics import embedding
from rejoinder.metrics.contract import Corpus, Metric, Tally, Thesaurus
from rejoinder.metrics.diversity import distinct, entropy
from rejoinder.metrics.meteor import meteor
from rejoinder.metrics.retrieval import CandidateScores, Correct, ranks
from rejoinder.metrics.settings import Settings, Tokens, tokenizer
from rejoinder.metrics.significance import (
    RESAMPLES,
    Groups,
    Ratings,
    bootstrap_interval,
    correlations,
    paired_test,
)
from rejoinder.metrics.vectors import WordVectors
from rejoinder.metrics.word_overlap import bleu, rouge_l, rouge_n

MAX_TOKENS = 5000

_EMBEDDING: dict[str, Metric] = {
    "embedding-average": embedding.average,
    "embedding-idf": embedding.idf_average,
    "embedding-sif": embedding.sif_average,
    "greedy-matching": embedding.greedy_matching,
    "vector-extrema": embedding.vector_extrema,
}
_METRICS: dict[str, Metric] = {
    **{f"bleu-{order}": partial(bleu, order=order) for order in (1, 2, 3, 4)},
    "meteor": meteor,
    **{f"rouge-{order}": partial(rouge_n, order=order) for order in (1, 2)},
    "rouge-l": rouge_l,
    **_EMBEDDING,
    **{f"distinct-{order}": partial(distinct, order=order) for order in (1, 2)},
    "entropy": entropy,
}
METRIC_NAMES = tuple(_METRICS)
VECTOR_METRICS = tuple(_EMBEDDING)
_version = cache(partial(version, "rejoinder"))
_RECALL = re.compile(r"recall@([1-9]\d{0,8})")


@dataclass(frozen=True)
class Scored:
    """One metric's result. What was not asked for is None, as is an undefined correlation."""

    score: float
    signature: str
    low: float | None = None  # of the 95% interval
    high: float | None = None
    pearson: float | None = None
    pearson_p: float | None = None
    spearman: float | None = None
    spearman_p: float | None = None
    against: float | None = None  # the second system's score
    p: float | None = None  # of the paired test
    items: Sequence[float] = field(default=(), repr=False)


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    metrics: Sequence[str],
    *,
    settings: Settings | None = None,
    vectors: WordVectors | None = None,
    wordnet: Thesaurus | None = None,
    training: Iterable[str] | None = None,
    against: Sequence[str] | None = None,
    ratings: Ratings | None = None,
    intervals: bool = False,
    groups: Groups = None,
    seed: int = 0,
) -> dict[str, Scored]:
    """Score each hypothesis against its own references, and all of them together.

    `training` texts say how common each word is; without them, the references do.
    `against` is a second system's hypotheses, for the paired test.
    """
    check_names(metrics)
    _check_lengths(len(hypotheses), references=references, second_replies=against)
    settings = settings or Settings()
    split = tokenizer(settings.tokenizer, settings.lowercase)
    ours = [split(text) for text in chain(hypotheses, against or ())]
    theirs = [[*map(split, [texts] if isinstance(texts, str) else texts)] for texts in references]
    # Both systems are counted as one corpus, so that their counts mean the same.
    theirs_twice = theirs * (1 if against is None else 2)
    _check_items(ours, theirs_twice, len(hypotheses))
    background = list(chain.from_iterable(theirs) if training is None else map(split, training))
    source = f"{'references' if training is None else 'training'}-{len(background)}"
    corpus = Corpus(ours, theirs_twice, settings, background, source, vectors, wordnet)
    shared = {
        "refs": _one_or_varying(map(len, theirs)),
        "tok": settings.tokenizer,
        "case": "lower" if settings.lowercase or settings.tokenizer == "words" else "mixed",
    }
    statistics = _Statistics(len(hypotheses), shared, ratings, intervals, groups, seed)
    return {name: statistics.scored(name, _METRICS[name](corpus)) for name in metrics}


def score_rankings(
    scores: CandidateScores,
    metrics: Sequence[str],
    correct: Correct = 0,
    *,
    against: tuple[CandidateScores, Correct] | None = None,
    ratings: Ratings | None = None,
    intervals: bool = False,
    groups: Groups = None,
    seed: int = 0,
) -> dict[str, Scored]:
    """Score how a ranker ranked each true reply, by "mrr" and "recall@K"."""
    _check_lengths(len(scores), second_scores=against[0] if against else None)
    true_ranks = [*ranks(scores, correct), *(ranks(*against) if against else ())]
    shared = {"of": _one_or_varying(map(len, scores)), "ties": "against"}
    statistics = _Statistics(len(scores), shared, ratings, intervals, groups, seed)

    def tally(name: str) -> Tally:
        if recall := _RECALL.fullmatch(name):
            return Tally.mean([rank <= int(recall[1]) for rank in true_ranks], limits=(0, 1))
        if name == "mrr":
            return Tally.mean([1 / rank for rank in true_ranks], limits=(0, 1))
        raise InputError(f"{name!r} is no metric of candidates' scores. Use mrr or recall@K.")

    return {name: statistics.scored(name, tally(name)) for name in metrics}


def check_names(metrics: Iterable[str]) -> None:
    """Refuse any name that is not a metric of texts."""
    for name in metrics:
        if name == "mrr" or _RECALL.fullmatch(name):
            raise InputError(f'{name} needs lines of candidates\' "scores", not texts.')
        if name not in _METRICS:
            raise InputError(f"There is no metric {name!r}. Use {', '.join(METRIC_NAMES)}.")


@dataclass(frozen=True)
class _Statistics:
    """Adds a signature to each metric's score, and the statistics that were asked for."""

    size: int
    settings: dict[str, object]
    ratings: Ratings | None
    intervals: bool
    groups: Groups
    seed: int

    def scored(self, name: str, both: Tally) -> Scored:
        first, second = both.part(slice(self.size)), both.part(slice(self.size, None))
        settings = {**self.settings, **both.settings}
        if self.intervals or len(second.items):
            settings |= {"resamples": RESAMPLES, "seed": self.seed}
        parts = [f"{key}:{value}" for key, value in settings.items() if value is not None]
        signature = "|".join([name, *parts, f"version:{_version()}"])
        found = {} if self.ratings is None else correlations(first.items, self.ratings)
        if self.intervals:
            low, high = bootstrap_interval(first, groups=self.groups, seed=self.seed)
            found |= {"low": low, "high": high}
        if len(second.items):
            p = paired_test(first, second, groups=self.groups, seed=self.seed)
            found |= {"against": second.total, "p": p}
        return Scored(first.total, signature, items=first.items.tolist(), **found)


def _check_lengths(size: int, **others: Sized | None) -> None:
    if not size:
        raise InputError("There is nothing to score. Give at least one item.")
    for name, other in others.items():
        if other is not None and len(other) != size:
            raise InputError(
                f"There are {size:,} items, but {name.replace('_', ' ')} for {len(other):,}. "
                "Give the same items in the same order."
            )


def _check_items(ours: Sequence[Tokens], theirs: Sequence[Sequence[Tokens]], size: int) -> None:
    for number, (hypothesis, references) in enumerate(zip(ours, theirs, strict=True)):
        if not references:
            raise InputError(f"Item {number + 1} has no references. Give it at least one.")
        if max(len(hypothesis), *map(len, references)) > MAX_TOKENS:
            raise InputError(
                f"Item {number % size + 1} has a text of over {MAX_TOKENS:,} tokens. Split it."
            )


def _one_or_varying(sizes: Iterable[int]) -> object:
    first, *others = set(sizes)
    return "var" if others else first
