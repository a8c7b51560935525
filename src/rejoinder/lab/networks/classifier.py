"""A feed-forward classifier of numeric features.

The network on which Jaderberg et al. 2017 show synthetic gradients, normalised by layer instead
of by batch. Shapes: B rows, F features, C classes.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from rejoinder.core.settings import Count, Depth, Rate, Size
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved

_FARTHEST = 10  # standard deviations
_AT_ONCE = 4096  # rows


@dataclass(frozen=True)
class ClassifierRecipe:
    gradients: Literal["true", "synthetic", "conditioned"] = "true"
    layers: Depth = 3  # the one that gives the classes included
    width: Size = 256
    learning_rate: Rate = 0.001
    synthesiser_width: Size = 256
    synthesiser_rate: Annotated[float, Field(ge=0, le=1)] = 0.001
    batch_size: Count = 64
    epochs: Count = 100
    patience: Count = 10


class Classifier(nn.Module):
    def __init__(
        self, recipe: ClassifierRecipe, classes: Sequence[str], scaling: NDArray[np.float64]
    ) -> None:
        """`scaling` holds each feature's mean and standard deviation: [2, F]."""
        super().__init__()
        self.recipe, self.classes, self._scaling = recipe, list(classes), scaling
        widths = [self.features, *[recipe.width] * (recipe.layers - 1)]
        hidden = (
            nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU())
            for inputs, outputs in pairwise(widths)
        )
        self.layers = nn.Sequential(*hidden, nn.Linear(widths[-1], len(classes)))

    @classmethod
    def fresh(
        cls, recipe: ClassifierRecipe, rows: NDArray[np.float64], labels: Sequence[str]
    ) -> Self:
        """Return an untrained network that suits these examples."""
        deviations = np.where(np.ptp(rows, axis=0) > 0, rows.std(0).clip(min=1e-150), 1)
        return cls(recipe, sorted({*labels}), np.stack([rows.mean(0), deviations]))

    @property
    def features(self) -> int:
        return int(self._scaling.shape[1])

    def standardised(self, rows: NDArray[np.float64]) -> Tensor:
        """[B, F] -> what the first layer takes. In 32 bits, large values would lose their ends."""
        means, deviations = self._scaling
        inputs = ((rows - means) / deviations).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        return torch.from_numpy(inputs).to(next(self.parameters()).device)

    @torch.no_grad()
    def log_probs(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        """[B, F] -> [B, C]"""
        parts = torch.split(self.standardised(rows), _AT_ONCE)
        return torch.cat([*map(self.layers, parts)]).log_softmax(1).cpu().numpy()

    def save(self) -> Saved:
        inputs = Saved({"classes": self.classes}, {"scaling": self._scaling})
        return Saved.of_parts(network=Saved(asdict(self.recipe), weights_of(self)), data=inputs)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        own, data = saved.part("network"), saved.part("data")
        recipe = ClassifierRecipe(**own.config)
        with torch.random.fork_rng(devices=[]):
            network = cls(recipe, data.config["classes"], data.arrays["scaling"])
        load_weights(network, own.arrays)
        return network.eval()
