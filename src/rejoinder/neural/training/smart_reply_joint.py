"""Training the joint scorer, and weighing it against the dot-product model on held-out data.

The dot-product model has nearly memorised its training pairs, so a rescorer that was shown its
vectors, scores or shortlists would only learn to trust it. The joint scorer therefore learns
embeddings of its own from the same examples, and the two first meet on held-out ones.

The default model's trainer learns those embeddings. PyTorch adds the joint loss's gradients.
Shapes: B examples, X contexts, Y replies, D dimensions, H hidden units.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from rejoinder.core.arrays import Arrays, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example, Fold
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.ranking.smart_reply.dataset import Dataset
from rejoinder.ranking.smart_reply.model import SmartReply, SmartReplySettings
from rejoinder.ranking.smart_reply.network import Hyperparameters, Network, Sums
from rejoinder.ranking.smart_reply.train import Part, Schedule, SmartReplyLearner, train
from rejoinder.ranking.smart_reply_joint import JointSettings, Layers, SmartReplyJoint
from rejoinder.ranking.training import MAX_VALIDATED, in_batch_targets, numbered, seconds_allowed

_WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)  # The first wins a tie.
_UNTUNED_WEIGHT = 0.2
_HIDDEN = 32
_GROUP = 32  # Every pair costs a pass of the network, so negatives come from a part of the batch.
_LAYERS = [field.name for field in fields(Layers)]


class JointNetwork(Network):
    """Adds the joint scorer's loss. The dot-product losses stay, to guide the embeddings."""

    def __init__(
        self, own_rows: Ints, settings: SmartReplySettings, rng: np.random.Generator
    ) -> None:
        super().__init__(own_rows, settings, Hyperparameters(), rng)
        noise = rng.standard_normal((3, self.hyperparameters.dimensions, _HIDDEN), np.float32)
        # It starts as a convex function of the cosine.
        self.dense |= {
            "from_context": 0.3 * noise[0],
            "from_reply": 0.3 * noise[1],
            "from_product": 4 + noise[2],
            "bias": np.zeros(_HIDDEN, np.float32),
            "output": np.full(_HIDDEN, 0.3, np.float32),
        }

    def gradients(self, sums: Sums, wordings: Ints) -> tuple[Sums, Arrays]:
        for_sums, for_dense = super().gradients(sums, wordings)
        x, y = (torch.tensor(side, requires_grad=True) for side in (sums.contexts, sums.replies))
        layers = {name: torch.tensor(self.dense[name], requires_grad=True) for name in _LAYERS}
        h_x, h_y, losses = normalize(x), normalize(y), []
        for group in np.array_split(np.arange(len(x)), math.ceil(len(x) / _GROUP)):
            scores = self.settings.scale * joint_scores(layers, h_x[group], h_y[group])
            targets = torch.from_numpy(in_batch_targets(wordings[group]))
            losses.append(cross_entropy(scores, targets, reduction="none"))
        gradients = torch.autograd.grad(torch.cat(losses).mean(), [x, y, *layers.values()])
        for_x, for_y, *for_layers = (gradient.numpy() for gradient in gradients)
        for_sums = Sums(for_sums.fields, for_sums.contexts + for_x, for_sums.replies + for_y)
        return for_sums, for_dense | dict(zip(layers, for_layers, strict=True))

    def export_layers(self) -> Layers:
        layers = Layers(*(self.dense[name] for name in _LAYERS))
        return replace(layers, output=layers.output / _HIDDEN)


def joint_scores(layers: Mapping[str, Tensor], h_x: Tensor, h_y: Tensor) -> Tensor:
    """Score every pair on the scale of a cosine: [X, D], [Y, D] -> [X, Y]."""
    hidden = (h_x[:, None] * h_y) @ layers["from_product"] + h_y @ layers["from_reply"]  # [X, Y, H]
    hidden = hidden + (h_x @ layers["from_context"] + layers["bias"])[:, None]
    return hidden.relu() @ layers["output"] / _HIDDEN


class SmartReplyJointLearner:
    def __init__(self, options: TrainingOptions) -> None:
        half = replace(options, minutes=options.minutes and options.minutes / 2)  # for each model
        self._dot_product, self._seconds = SmartReplyLearner(half), seconds_allowed(half)
        self._seed = options.seed + 1  # Its embeddings must not be a copy of the other model's.
        self._weight = _UNTUNED_WEIGHT

    def tune(self, fold: Fold, progress: Progress) -> SmartReplyJoint:
        first = self._dot_product.tune(fold, progress)
        ranker = self._with_joint(first, fold.train, self._seconds / 4, progress)
        self._weight = best_weight(ranker, fold.held_out[:MAX_VALIDATED])
        return replace(ranker, settings=replace(ranker.settings, weight=self._weight))

    def fit(self, examples: Sequence[Example], progress: Progress) -> SmartReplyJoint:
        first = self._dot_product.fit(examples, progress)
        return self._with_joint(first, examples, self._seconds / 2, progress)

    def _with_joint(
        self, first: SmartReply, examples: Sequence[Example], seconds: float, progress: Progress
    ) -> SmartReplyJoint:
        """Train with the n-grams, scale, dropout and epochs that suit the dot-product model."""
        data, rng = Dataset(examples, first.featurizer), np.random.default_rng(self._seed)
        network = JointNetwork(data.own_rows, first.settings, rng)
        schedule = Schedule(first.settings.epochs, seconds)
        epochs = train(network, [Part.of(data)], schedule, rng, progress).epochs
        settings = JointSettings(self._weight, epochs)
        return SmartReplyJoint(settings, first, network.export(), network.export_layers())


def best_weight(ranker: SmartReplyJoint, examples: Sequence[Example]) -> float:
    """Return the joint scorer's share under which these examples' own replies rank highest."""
    index = ranker.index([[example] for example in examples])
    first = np.array([ranker.dot_product.search(e.context, index) for e in examples])
    joint = np.array([ranker.joint(e.context, index["embedded"]) for e in examples])
    wordings = numbered(example.wording for example in examples)
    return max(_WEIGHTS, key=lambda w: mean_reciprocal_rank(first + w * (joint - first), wordings))
