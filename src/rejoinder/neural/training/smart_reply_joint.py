"""Training the joint scorer, and weighing it against the dot-product model on held-out data.

The dot-product model has its training pairs nearly by heart, so a rescorer that was shown its
vectors, scores or shortlists of them would only learn to trust it. The joint scorer therefore
learns embeddings of its own from the same examples, and the two first meet on held-out ones.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example
from rejoinder.examples.splits import Fold
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.smart_reply_joint import JointNetwork
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.reply_task import ReplyData, ReplyTask
from rejoinder.neural.training.smart_reply import SmartReplyLearner
from rejoinder.ranking.smart_reply.model import SmartReply
from rejoinder.ranking.smart_reply_joint import JointSettings, SmartReplyJoint

_WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)  # the first wins a tie
_UNTUNED_WEIGHT = 0.2
_MAX_VALIDATED = 2000


class JointTask(ReplyTask):
    network = JointNetwork
    model: JointNetwork


class SmartReplyJointLearner:
    def __init__(self, options: TrainingOptions) -> None:
        half = options.minutes and options.minutes / 2  # for each of the two models
        self._dot_product = SmartReplyLearner(replace(options, minutes=half))
        self._seconds = 60 * half if half else math.inf
        self._seed = options.seed + 1  # Its embeddings must not be a copy of the other model's.
        self._weight = _UNTUNED_WEIGHT

    def tune(self, fold: Fold, progress: Progress) -> SmartReplyJoint:
        first = self._dot_product.tune(fold, progress)
        ranker = self._with_joint(first, fold.train, self._seconds / 4, progress)
        self._weight = best_weight(ranker, fold.held_out[:_MAX_VALIDATED])
        return replace(ranker, settings=replace(ranker.settings, weight=self._weight))

    def fit(self, examples: Sequence[Example], progress: Progress) -> SmartReplyJoint:
        first = self._dot_product.fit(examples, progress)
        return self._with_joint(first, examples, self._seconds / 2, progress)

    def _with_joint(
        self, first: SmartReply, examples: Sequence[Example], seconds: float, progress: Progress
    ) -> SmartReplyJoint:
        """Train with the n-grams, scale, dropout and epochs that suit the dot-product model."""
        task = partial(JointTask, ReplyData(examples, first.featurizer), None, first.settings)
        trained = train(
            task, LoopConfig(first.settings.epochs, self._seed, seconds=seconds), progress
        )
        network, settings = trained.task.model, JointSettings(self._weight, trained.epochs)
        return SmartReplyJoint(settings, first, network.export(), network.export_layers())


def best_weight(ranker: SmartReplyJoint, examples: Sequence[Example]) -> float:
    """Return the joint scorer's share under which these examples' own replies rank highest."""
    index = ranker.index([[example] for example in examples])
    first = np.array([ranker.dot_product.search(e.context, index) for e in examples])
    joint = np.array([ranker.joint(e.context, index["embedded"]) for e in examples])
    _, wordings = np.unique([" ".join(e.wording) for e in examples], return_inverse=True)
    return max(_WEIGHTS, key=lambda w: mean_reciprocal_rank(first + w * (joint - first), wordings))
