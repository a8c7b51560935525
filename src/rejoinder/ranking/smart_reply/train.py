"""Training the default model, and choosing its settings on held-out conversations."""

import copy
import math
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from rejoinder.core.arrays import Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example, Fold
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.ranking.contract import Parts
from rejoinder.ranking.smart_reply.dataset import Dataset
from rejoinder.ranking.smart_reply.features import (
    KEYWORD_BUCKETS,
    REPLY,
    Featurizer,
    field_hashes,
    turn_hashes,
)
from rejoinder.ranking.smart_reply.model import SmartReply, SmartReplySettings, genericness
from rejoinder.ranking.smart_reply.network import Hyperparameters, Network
from rejoinder.ranking.training import (
    MAX_VALIDATED,
    limit_epochs,
    seconds_allowed,
    shuffled_batches,
)
from rejoinder.text.ngrams import Vocabulary, features

_DEFAULT = SmartReplySettings(scale=9, dropout=0.55, epochs=8)
_REGULARISED = SmartReplySettings(scale=5, dropout=0.7, epochs=16)
_SMALL_HISTORY = 5000  # examples; below this, tuning tries both
_KEYWORD_WEIGHTS = (0.5, 0.25, 1.0, 0.0, 2.0, 4.0)  # The first wins a tie.
_GENERICNESS_SCALES = (4.0, 0.5, 8.0)
_MIN_GAIN = 0.005  # in mean reciprocal rank; less is not worth another epoch
_MAX_NGRAMS = 100_000
_MAX_SEEN = 450_000  # examples in one training, over all its epochs
_SAMPLE_CONTEXTS = 1024


@dataclass(frozen=True)
class Schedule:
    epochs: int
    seconds: float = math.inf
    patience: int = 1  # epochs without a gain on held-out data before stopping


class Part(NamedTuple):
    """Some of the training data. Only one part is in memory at a time."""

    size: int
    read: Callable[[], Dataset]

    @classmethod
    def of(cls, data: Dataset) -> "Part":
        return cls(data.size, lambda: data)


class Trained(NamedTuple):
    network: Network  # as it was after the best epoch
    epochs: int
    quality: float  # on held-out data


def train(
    network: Network,
    parts: Sequence[Part],
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
    validate: Callable[[Network], float] | None = None,
) -> Trained:
    """Train until the epochs or the time are spent, or `validate` stops rising."""
    start, best, last_gain = time.monotonic(), Trained(network, 0, -math.inf), 0
    # Each table gets a thread. The matrix products are too small for threads of their own.
    with ThreadPoolExecutor(len(network.tables)) as threads, threadpool_limits(1, "blas"):
        for epoch in range(1, schedule.epochs + 1):
            for share in _run_epoch(network, parts, rng, threads):
                if (spent := (time.monotonic() - start) / schedule.seconds) >= 1:
                    break
                progress("Training", max((epoch - 1 + share) / schedule.epochs, spent))
            quality = validate(network) if validate else -math.inf
            if not validate or quality > best.quality + _MIN_GAIN:
                last_gain = epoch
            if quality >= best.quality:
                best = Trained(copy.deepcopy(network) if validate else network, epoch, quality)
            if spent >= 1 or epoch - last_gain >= schedule.patience:
                break
    return best


def _run_epoch(
    network: Network, parts: Sequence[Part], rng: np.random.Generator, threads: Executor
) -> Iterator[float]:
    """Take one step at a time, and yield the share of the epoch that is done."""
    done, total = 0, sum(part.size for part in parts)
    for number in rng.permutation(len(parts)):
        data = parts[number].read()
        batches = shuffled_batches(data.size, network.hyperparameters.batch_size, rng)
        for steps, examples in enumerate(batches, 1):
            network.step(data, data.batch(examples, as_sent=rng.random() < 0.5), rng, threads.map)
            yield (done + data.size * steps / len(batches)) / total
        done += data.size
        del data  # before the next part is read


class SmartReplyLearner:
    def __init__(
        self, options: TrainingOptions, hyperparameters: Hyperparameters | None = None
    ) -> None:
        self._seed, self._seconds = options.seed, seconds_allowed(options)
        self._hyperparameters = hyperparameters or Hyperparameters()
        self._hasher = cache(features)  # Every fold, and the final fit, has the same texts.
        self._settings, self._tuned_on = _REGULARISED, 0

    def tune(self, fold: Fold, progress: Progress) -> SmartReply:
        featurizer, held_out = self._featurizer(fold.train), fold.held_out[:MAX_VALIDATED]
        data = Dataset(fold.train, featurizer)
        validation = Dataset(held_out, featurizer, data.own_rows)
        batch = validation.batch(np.arange(validation.size), as_sent=True)

        def validate(network: Network) -> float:
            contexts, replies = network.encode(validation, batch)
            cosines = (contexts - contexts.mean(0)) @ replies.T
            return mean_reciprocal_rank(cosines, batch.wordings)

        # Tuning may take half the time, and a small history spends that on up to six fits.
        is_small, trials = data.size < _SMALL_HISTORY, []
        seconds, patience = (self._seconds / 12, 4) if is_small else (self._seconds / 4, 1)
        for settings in [_REGULARISED, _DEFAULT] if is_small else [_DEFAULT]:
            network, rng = self._start(data, settings)
            schedule = Schedule(settings.epochs, seconds, patience)
            trials.append(train(network, [Part.of(data)], schedule, rng, progress, validate))
        best = max(trials, key=lambda trial: trial.quality)
        ranker = self._export(best, featurizer, fold.train)
        self._settings, self._tuned_on = _tune_scoring(ranker, held_out, batch.wordings), data.size
        return replace(ranker, settings=self._settings)

    def fit(self, examples: Sequence[Example], progress: Progress) -> SmartReply:
        featurizer = self._featurizer(examples)
        data = Dataset(examples, featurizer)
        network, rng = self._start(data, self._settings)
        trained = train(network, [Part.of(data)], self._schedule(data.size), rng, progress)
        return self._export(trained, featurizer, examples)

    def fit_parts(self, parts: Parts, sample: Sequence[Example], progress: Progress) -> SmartReply:
        featurizer = Featurizer(self._featurizer(sample).vocabulary)  # It caches only recent texts.
        self._hasher.cache_clear()
        network, rng = self._start(Dataset(sample, featurizer), self._settings)

        def read(number: int) -> Dataset:
            return Dataset(parts.part(number), featurizer, network.own_rows)

        lazy = [Part(size, partial(read, number)) for number, size in enumerate(parts.sizes)]
        trained = train(network, lazy, self._schedule(sum(parts.sizes)), rng, progress)
        return self._export(trained, featurizer, sample)

    def _featurizer(self, examples: Sequence[Example]) -> Featurizer:
        """Fit the vocabulary. Each message counts once, though it is in many contexts."""
        documents = []
        for example in examples:
            context, texts = example.context, {example.reply, example.sent}
            texts.update(() if context.begun else context.latest)
            texts.update(() if context.said else context.subject)
            documents.append(hashes := array("I", turn_hashes(context.turn)))
            for text in texts:
                hashes.extend(field_hashes(REPLY, (text,), self._hasher))
        vocabulary = Vocabulary.fit(documents, min_count=3, max_size=_MAX_NGRAMS)
        return Featurizer(vocabulary, self._hasher)

    def _start(
        self, data: Dataset, settings: SmartReplySettings
    ) -> tuple[Network, np.random.Generator]:
        rng = np.random.default_rng(self._seed)
        return Network(data.own_rows, settings, self._hyperparameters, rng), rng

    def _schedule(self, examples: int) -> Schedule:
        epochs = self._settings.epochs
        if examples > 2 * self._tuned_on > 0:  # Much more data takes longer to overfit.
            epochs = max(epochs, _DEFAULT.epochs)
        return Schedule(limit_epochs(epochs, examples, _MAX_SEEN), self._seconds / 2)

    def _export(
        self, trained: Trained, featurizer: Featurizer, examples: Sequence[Example]
    ) -> SmartReply:
        towers = trained.network.export()
        chosen = np.random.default_rng(self._seed).permutation(len(examples))[:_SAMPLE_CONTEXTS]
        sample = featurizer.contexts([examples[i].context for i in chosen])
        settings = replace(trained.network.settings, epochs=trained.epochs)
        return SmartReply(settings, featurizer, towers, towers.encode(sample, len(chosen)))


def _tune_scoring(
    ranker: SmartReply, examples: Sequence[Example], wordings: Ints
) -> SmartReplySettings:
    """Choose the settings that play no part in training: for genericness, then for keywords."""
    count = len(examples)
    contexts = ranker.featurizer.contexts([example.context for example in examples])
    replies = ranker.featurizer.replies([example.sent for example in examples])
    h_x, h_y = ranker.towers.encode(contexts, count), ranker.towers.encode(replies, count)
    cosines, quality = h_x @ h_y.T, partial(mean_reciprocal_rank, wordings=wordings)
    penalties = {s: genericness(h_y, ranker.sample_contexts, s) for s in _GENERICNESS_SCALES}
    scale = max(penalties, key=lambda s: quality(cosines - penalties[s]))
    scores = cosines - penalties[scale]
    in_contexts, in_replies = (
        csr_array((weights, (owners, buckets)), shape=(count, KEYWORD_BUCKETS))
        for owners, buckets, weights in (contexts.keywords(), replies.keywords())
    )
    shared = (in_contexts @ in_replies.T).toarray()
    weight = max(_KEYWORD_WEIGHTS, key=lambda w: quality(scores + w * shared))
    return replace(ranker.settings, crowd_scale=scale, keyword_weight=weight)
