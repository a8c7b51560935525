"""The Smart Reply joint scorer (Henderson et al. 2017) over the dot-product model, in NumPy.

It is a ReLU network from both sides' n-gram embeddings to one score. It also reads the embeddings'
product, which the paper's network has to discover. A score is a weighted mean of the two models'.
`neural/training/smart_reply_joint.py` trains it.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, largest, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.ranking.smart_reply.model import SmartReply, Towers
from rejoinder.store.models import Saved

_RESPONSE_BIAS = 0.1  # about what calibration finds, on the scale of a cosine


@dataclass(frozen=True)
class JointSettings:
    weight: float  # the joint scorer's share of a score, from 0 to 1
    epochs: int


@dataclass(frozen=True)
class Layers:
    """A ReLU network from [h_x; h_y; h_x * h_y] to a score."""

    from_context: Floats  # [dimensions, hidden], as are the next two
    from_reply: Floats
    from_product: Floats
    bias: Floats  # [hidden]
    output: Floats  # [hidden]

    def __call__(self, h_x: Floats, h_y: Floats) -> Floats:
        """Score replies [replies, dimensions] for one context [dimensions]."""
        hidden = h_y @ (self.from_reply + h_x[:, None] * self.from_product)
        hidden += h_x @ self.from_context + self.bias
        return np.asarray(hidden.clip(min=0) @ self.output)


@dataclass(frozen=True)
class SmartReplyJoint:
    settings: JointSettings
    dot_product: SmartReply
    towers: Towers  # the joint scorer's own embeddings, of the same n-grams
    layers: Layers
    shortlist: int = 300  # how many replies a search rescores

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        first = self.dot_product.score(context, replies)
        return first + self.settings.weight * (self.joint(context, self.embed(replies)) - first)

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        embedded = self.embed([examples[0].reply for examples in examples_by_wording])
        log_counts = np.log([*map(len, examples_by_wording)], dtype=np.float32)
        own: Arrays = {"embedded": embedded, "log_counts": log_counts}
        return self.dot_product.index(examples_by_wording) | own

    def search(self, context: Context, index: Arrays) -> Floats:
        first = self.dot_product.search(context, index)
        # Suggesting favours common replies, so the shortlist must too.
        best = largest(first + _RESPONSE_BIAS * index["log_counts"], self.shortlist)
        joint = self.joint(context, index["embedded"][best])
        changes = self.settings.weight * (joint - first[best])
        # The rest move as the shortlist's lower half does, so that their scores stay comparable.
        scores = first + changes[len(best) // 2 :].mean()
        scores[best] = first[best] + changes
        return np.asarray(scores)

    def embed(self, replies: Sequence[str]) -> Floats:
        return self.towers.encode(self.dot_product.featurizer.replies(replies), len(replies))

    def joint(self, context: Context, embedded: Floats) -> Floats:
        """Return the joint scorer's own scores."""
        h_x = self.towers.encode_one(self.dot_product.featurizer.contexts([context]))
        return self.layers(h_x, embedded)

    def save(self) -> Saved:
        arrays = nest("towers", vars(self.towers)) | nest("layers", vars(self.layers))
        joint = Saved(asdict(self.settings), arrays)
        return Saved.of_parts(dot_product=self.dot_product.save(), joint=joint)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        joint = saved.part("joint")
        return cls(
            JointSettings(**joint.config),
            SmartReply.load(saved.part("dot_product")),
            Towers(**unnest("towers", joint.arrays)),
            Layers(**unnest("layers", joint.arrays)),
        )
