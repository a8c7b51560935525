"""A generator of lines from noise, and the discriminator that teaches it.

Rajeswar et al. 2017, "Adversarial Generation of Natural Language". Every row has the length of the
longest line, and a shorter line fills its row with ends.

Shapes: T tokens, B rows, Z noise, D width, V vocabulary. Time comes first.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, takewhile
from typing import Annotated, Literal, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from rejoinder.core.settings import Count, Rate, Size
from rejoinder.metrics.tokenizers import Tokens
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved

END, UNKNOWN = 0, 1
_RESERVED = 2
_SCORES_AT_ONCE = 2**23  # tokens times vocabulary


@dataclass(frozen=True)
class Recipe:
    """How large the two networks are, and how they are trained."""

    loss: Literal["gan", "lsgan", "wgan", "wgan-gp"] = "wgan-gp"
    width: Size = 64
    noise: Size = 8
    vocabulary: Annotated[int, Field(ge=1, le=20_000)] = 1000
    batch: Annotated[int, Field(ge=1, le=4096)] = 64
    discriminator_steps: Annotated[int, Field(ge=1, le=100)] = 3
    learning_rate: Rate = 0.003  # the discriminator's; the generator's is twice that
    epochs: Count = 1000


class Writer(nn.Module):
    """The paper's generator: an LSTM whose gates also see its previous output, the peephole."""

    def __init__(self, tokens: Sequence[str], length: int, recipe: Recipe) -> None:
        super().__init__()
        self.tokens, self.length, self.recipe = tokens, length, recipe
        self.size, width = len(tokens) + _RESERVED, recipe.width
        self.from_noise = nn.Linear(recipe.noise, 4 * width)
        self.from_state = nn.Linear(width, 4 * width, bias=False)
        self.peephole = nn.Linear(self.size, 4 * width, bias=False)
        self.output = nn.Linear(width, self.size)
        nn.init.normal_(self.peephole.weight, std=0.5)
        # Outputs that start out sharper, and follow the noise more, become varied sooner.
        self.from_noise.weight.data *= 2
        self.output.weight.data *= 4

    @classmethod
    def fresh(cls, lines: Sequence[Tokens], recipe: Recipe) -> Self:
        commonest = Counter(chain(*lines)).most_common(recipe.vocabulary)
        return cls([token for token, _ in commonest], max(map(len, lines)), recipe)

    def forward(self, noise: Tensor) -> Tensor:
        """[T, B, Z] -> a distribution for each place, [T, B, V]"""
        h = c = noise.new_zeros(noise.shape[1], self.recipe.width)
        outputs: list[Tensor] = []
        for gates in self.from_noise(noise):
            if outputs:
                gates = gates + self.from_state(h) + self.peephole(outputs[-1])
            h, c = _lstm_step(gates, c)
            outputs.append(self.output(h).softmax(-1))
        return torch.stack(outputs)

    def noise(self, rows: int, source: torch.Generator | None = None) -> Tensor:
        """Draw on the CPU, whose random state a checkpoint keeps."""
        drawn = torch.randn(self.length, rows, self.recipe.noise, generator=source)
        return drawn.to(self.output.weight)

    @torch.no_grad()
    def sample(self, count: int, seed: int) -> list[Tokens]:
        """Take the likeliest known token at each place, up to the first end."""
        noise = self.noise(count, torch.Generator().manual_seed(seed))
        rows: list[list[int]] = []
        for part in noise.chunk(1 + count * self.length * self.size // _SCORES_AT_ONCE, dim=1):
            outputs = self(part)
            outputs[..., UNKNOWN] = -1
            outputs[0, :, END] = -1  # No line is empty.
            rows += outputs.argmax(-1).T.tolist()
        written = (takewhile(lambda token: token != END, row) for row in rows)
        return [[self.tokens[token - _RESERVED] for token in row] for row in written]

    def coded(self, lines: Sequence[Tokens]) -> Tensor:
        """Return [T, lines]."""
        ids = {token: place for place, token in enumerate(self.tokens, _RESERVED)}
        rows = [[ids.get(token, UNKNOWN) for token in line] for line in lines]
        return torch.tensor([row + [END] * (self.length - len(row)) for row in rows]).T

    def save(self) -> Saved:
        config = {"tokens": self.tokens, "length": self.length, "recipe": asdict(self.recipe)}
        return Saved(config, weights_of(self))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        config = saved.config
        writer = cls(config["tokens"], config["length"], Recipe(**config["recipe"]))
        load_weights(writer, saved.arrays)
        return writer


class Discriminator(nn.Module):
    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(size, width, bias=False)
        self.from_input = nn.Linear(width, 4 * width)
        self.from_state = nn.Linear(width, 4 * width, bias=False)
        self.output = nn.Linear(width, 1)
        nn.init.normal_(self.embedding.weight)

    def forward(self, rows: Tensor) -> Tensor:
        """Distributions or one-hot rows [T, B, V] -> raw scores [B]"""
        first, *rest = self.from_input(self.embedding(rows))
        h, c = _lstm_step(first, rows.new_zeros(()))
        for gates in rest:
            h, c = _lstm_step(torch.addmm(gates, h, self.from_state.weight.T), c)
        scores: Tensor = self.output(h)
        return scores[:, 0]


def _lstm_step(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """[B, 4D] and [B, D] -> the new h and c.

    It is spelled out, because the gradient penalty needs a second derivative, which the fused
    kernels of some devices lack.
    """
    admit, forget, show, news = gates.chunk(4, -1)
    c = (forget + 2).sigmoid() * c + admit.sigmoid() * news.tanh()  # It starts out remembering.
    return show.sigmoid() * c.tanh(), c
