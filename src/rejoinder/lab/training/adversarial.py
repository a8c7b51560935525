"""Teaching the text GAN: its four losses, and a step that trains the two networks in turn.

Goodfellow et al. 2014 (GAN), Mao et al. 2017 (LSGAN), Arjovsky et al. 2017 (WGAN) and Gulrajani et
al. 2017 (WGAN-GP). Shapes: T tokens, B rows, V vocabulary.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rejoinder.core.arrays import Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import changed
from rejoinder.lab.networks.text_gan import Discriminator, Recipe, Writer
from rejoinder.metrics.samples import likeness
from rejoinder.metrics.tokenizers import Tokens
from rejoinder.neural.training.averaging import Averaged
from rejoinder.neural.training.device import device_named
from rejoinder.neural.training.loop import LoopConfig, Trained, train

DEFAULT_MINUTES = 10
_UPDATES_AN_EPOCH = 100  # of the generator
_MEASURED_LINES = 1000


class Loss(NamedTuple):
    """What each network minimises, from the discriminator's raw scores."""

    discriminator: Callable[[Tensor, Tensor], Tensor]  # of the real and the fake
    generator: Callable[[Tensor], Tensor]  # of the fake
    clip: float = 0  # the bound on the discriminator's weights
    penalty: float = 0


LOSSES = {
    "gan": Loss(lambda r, f: softplus(-r) + softplus(f), lambda f: softplus(-f)),
    "lsgan": Loss(lambda r, f: ((r - 1) ** 2 + f**2) / 2, lambda f: (f - 1) ** 2 / 2),
    "wgan": Loss(lambda r, f: f - r, lambda f: -f, clip=0.01),
    "wgan-gp": Loss(lambda r, f: f - r, lambda f: -f, penalty=10),
}


def discriminator_loss(
    loss: Loss, discriminator: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor
) -> Tensor:
    """Both are [T, B, V]."""
    value = loss.discriminator(*discriminator(torch.cat([real, fake], 1)).chunk(2)).mean()
    if not loss.penalty:
        return value
    mixed = fake.lerp(real, torch.rand(real.shape[1], 1).to(real)).requires_grad_()
    (slope,) = torch.autograd.grad(discriminator(mixed).sum(), mixed, create_graph=True)
    steepness: Tensor = torch.linalg.vector_norm(slope, dim=(0, 2))
    return value + loss.penalty * ((steepness - 1) ** 2).mean()


class AdversarialTask:
    def __init__(self, writer: Writer, lines: Sequence[Tokens], held_out: Sequence[Tokens]) -> None:
        self.writer, self._recipe, self._loss = writer, writer.recipe, LOSSES[writer.recipe.loss]
        self._lines = writer.coded(lines).to(writer.output.weight.device)
        self._held_out = held_out[:: 1 + (len(held_out) - 1) // _MEASURED_LINES]
        self.discriminator = Discriminator(writer.size, self._recipe.width).to(self._lines.device)
        self._averaged = Averaged(writer)
        self.model = nn.ModuleList([self._averaged, self.discriminator])
        rate = self._recipe.learning_rate
        self.optimizers = [
            torch.optim.Adam(own.parameters(), pace * rate, (0.5, 0.9), fused=True)
            for own, pace in [(writer, 2), (self.discriminator, 1)]
        ]

    @property
    def updates(self) -> int:
        return int(self._averaged.updates)

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        """A batch holds the real lines for all the discriminator's steps of one update."""
        shape = _UPDATES_AN_EPOCH, self._recipe.discriminator_steps, self._recipe.batch
        return [*rng.integers(self._lines.shape[1], size=shape)]

    def step(self, batch: Ints, rng: np.random.Generator) -> float:
        with torch.no_grad():
            fakes = self.writer(self.writer.noise(batch.size)).chunk(len(batch), dim=1)
        losses = [self._teach_discriminator(*pair) for pair in zip(batch, fakes, strict=True)]
        return sum(losses) + self._teach_writer()

    def measure(self) -> float:
        """The losses say nothing of quality, so samples are compared with real lines."""
        with self._averaged.in_use():
            return likeness(self.writer.sample(len(self._held_out), seed=0), self._held_out)

    def finish(self) -> Writer:
        """Return the generator, on the CPU, with its averaged weights."""
        self._averaged.swap()
        return self.writer.cpu()

    def _teach_discriminator(self, rows: Ints, fake: Tensor) -> float:
        real = torch.zeros_like(fake).scatter_(2, self._lines[:, rows, None], 1)
        loss = discriminator_loss(self._loss, self.discriminator, real, fake)
        _descend(self.optimizers[1], loss)
        if clip := self._loss.clip:
            for weight in self.discriminator.parameters():
                weight.detach().clamp_(-clip, clip)
        return loss.item()

    def _teach_writer(self) -> float:
        fake = self.writer(self.writer.noise(self._recipe.batch))
        loss = self._loss.generator(self.discriminator(fake)).mean()
        _descend(self.optimizers[0], loss)
        self._averaged.update()
        return loss.item()


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """Work out the gradients of this optimizer's weights alone."""
    optimizer.zero_grad()
    torch.autograd.backward(loss, inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


class GanLearner:
    def __init__(self, options: TrainingOptions) -> None:
        """Faulty options are refused here, before any data is read."""
        self._options, self._device = options, device_named(options.device)
        self._recipe = changed(Recipe(), options.settings or {})

    def learn(
        self,
        lines: Sequence[Tokens],
        held_out: Sequence[Tokens],
        checkpoints: Path,
        progress: Progress,
    ) -> Trained[AdversarialTask]:
        def task() -> AdversarialTask:
            writer = Writer.fresh(lines, self._recipe).to(self._device)
            return AdversarialTask(writer, lines, held_out)

        config = LoopConfig(
            self._recipe.epochs,
            self._options.seed,
            patience=self._recipe.epochs,  # A GAN often gets worse before it gets better.
            seconds=60 * (self._options.minutes or DEFAULT_MINUTES),
            checkpoint=checkpoints / "gan.safetensors",
        )
        return train(task, config, progress)
