"""Choosing the Smart Reply model's settings on held-out data, and training it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from rejoinder.core.arrays import Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example
from rejoinder.examples.splits import Fold
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.smart_reply import SmartReplyNetwork
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.reply_task import (
    USUAL_RECIPE,
    Recipe,
    ReplyData,
    ReplyTask,
    StreamedReplyTask,
)
from rejoinder.ranking.contract import Parts
from rejoinder.ranking.smart_reply.features import (
    KEYWORD_BUCKETS,
    Featurizer,
    keywords,
    reply_hashes,
    turn_hashes,
)
from rejoinder.ranking.smart_reply.model import SmartReply, SmartReplySettings
from rejoinder.text.ngrams import features
from rejoinder.text.vocabulary import Vocabulary

_USUAL = SmartReplySettings(scale=8, dropout=0.7, epochs=10)
_CAUTIOUS = SmartReplySettings(scale=5, dropout=0.7, epochs=16)
_SMALL_HISTORY = 5000  # examples; below this there is time, and reason, to try both
_KEYWORD_WEIGHTS = (0.5, 0.25, 1.0, 0.0, 2.0, 4.0)  # the first wins a tie
_CROWD_SCALES = (4.0, 0.5, 8.0)
_MAX_NGRAMS = 100_000
_MAX_VALIDATED = 2000
_MAX_PASSES = 450_000  # examples seen in one training, if two epochs are not already more
_CROWD = 1024


class SmartReplyLearner:
    def __init__(self, options: TrainingOptions, recipe: Recipe = USUAL_RECIPE) -> None:
        self._seed, self._task = options.seed, partial(ReplyTask, recipe=recipe)
        self._seconds = math.inf if options.minutes is None else 60 * options.minutes
        self._hasher = cache(features)
        self._settings, self._tuned_on = _CAUTIOUS, 0

    def tune(self, fold: Fold, progress: Progress) -> SmartReply:
        featurizer = self._featurizer(fold.train)
        held_out = fold.held_out[:_MAX_VALIDATED]
        data, validation = ReplyData(fold.train, featurizer), ReplyData(held_out, featurizer)
        # Tuning may take half the time, and a small history spends that on up to six fits.
        trials, seconds = [], self._seconds / (12 if data.size < _SMALL_HISTORY else 4)
        for settings in [_CAUTIOUS, _USUAL] if data.size < _SMALL_HISTORY else [_USUAL]:
            patience = 2 if data.size >= _SMALL_HISTORY else 4
            config = LoopConfig(settings.epochs, self._seed, patience, 0.001, seconds)
            trained = train(partial(self._task, data, validation, settings), config, progress)
            trials.append((trained, replace(settings, epochs=trained.epochs)))
        best, self._settings = max(trials, key=lambda trial: trial[0].measure)
        self._tuned_on = data.size
        ranker = self._export(best.task.model, featurizer, fold.train)
        self._settings = _best_scoring(ranker, held_out, validation.wordings[len(held_out) :])
        return replace(ranker, settings=self._settings)

    def fit(self, examples: Sequence[Example], progress: Progress) -> SmartReply:
        featurizer = self._featurizer(examples)
        task = partial(self._task, ReplyData(examples, featurizer), None, self._settings)
        trained = train(task, self._config(len(examples)), progress)
        ranker = self._export(trained.task.model, featurizer, examples)
        return replace(ranker, settings=replace(self._settings, epochs=trained.epochs))

    def fit_parts(self, parts: Parts, sample: Sequence[Example], progress: Progress) -> SmartReply:
        vocabulary = self._featurizer(sample).vocabulary
        self._hasher.cache_clear()
        featurizer = Featurizer(vocabulary)  # It remembers only the latest texts.

        def task() -> StreamedReplyTask:
            first = self._task(ReplyData(sample, featurizer), None, self._settings)
            return StreamedReplyTask(
                first, parts.sizes, lambda i: ReplyData(parts.part(i), featurizer)
            )

        trained = train(task, self._config(sum(parts.sizes)), progress)
        ranker = self._export(trained.task.model, featurizer, sample)
        return replace(ranker, settings=replace(self._settings, epochs=trained.epochs))

    def _config(self, examples: int) -> LoopConfig:
        epochs = self._settings.epochs
        if examples > 2 * self._tuned_on > 0:  # Much more data takes longer to overfit.
            epochs = max(epochs, _USUAL.epochs)
        epochs = min(epochs, max(2, _MAX_PASSES // examples))
        return LoopConfig(epochs, self._seed, seconds=self._seconds / 2)

    def _featurizer(self, examples: Sequence[Example]) -> Featurizer:
        """Count each message once, so that an n-gram of a single message counts as rare."""
        hashes = partial(reply_hashes, hasher=self._hasher)
        documents = []
        for example in examples:
            context = example.context
            heard = () if context.begun else context.latest
            texts = {
                example.reply,
                example.sent,
                *heard,
                *(() if context.said else context.subject),
            }
            documents.append([*turn_hashes(context), *chain.from_iterable(map(hashes, texts))])
        vocabulary = Vocabulary.fit(documents, min_count=3, max_size=_MAX_NGRAMS)
        return Featurizer(vocabulary, self._hasher)

    def _export(
        self, network: SmartReplyNetwork, featurizer: Featurizer, examples: Sequence[Example]
    ) -> SmartReply:
        towers = network.export()
        chosen = np.random.default_rng(self._seed).permutation(len(examples))[:_CROWD]
        contexts = featurizer.contexts([examples[i].context for i in chosen])
        return SmartReply(
            self._settings, featurizer, towers, towers.contexts(contexts, len(chosen))
        )


def _best_scoring(
    ranker: SmartReply, examples: list[Example], wordings: Ints
) -> SmartReplySettings:
    """Choose the settings that play no part in training: crowding, then the keywords' weight."""
    count = len(examples)
    asked = ranker.featurizer.contexts([example.context for example in examples])
    answers = ranker.featurizer.replies([example.sent for example in examples])
    h_x, h_y = ranker.towers.contexts(asked, count), ranker.towers.replies(answers, count)
    rivals = [
        replace(ranker, settings=replace(ranker.settings, crowd_scale=s)) for s in _CROWD_SCALES
    ]
    cosines = h_x @ h_y.T
    best = max(rivals, key=lambda r: mean_reciprocal_rank(cosines - r.crowding(h_y), wordings))
    fit = cosines - best.crowding(h_y)
    wanted, offered = (
        csr_array((weights, (owners, buckets)), shape=(count, KEYWORD_BUCKETS))
        for owners, buckets, weights in (
            keywords(asked, of_contexts=True),
            keywords(answers, of_contexts=False),
        )
    )
    shared = (wanted @ offered.T).toarray()
    weight = max(_KEYWORD_WEIGHTS, key=lambda w: mean_reciprocal_rank(fit + w * shared, wordings))
    return replace(best.settings, keyword_weight=weight)
