"""A GAN for text: a generator of lines from noise, its discriminator, four losses, and training.

Rajeswar et al. 2017, "Adversarial Generation of Natural Language". The losses are from Goodfellow
et al. 2014 (GAN), Mao et al. 2017 (LSGAN), Arjovsky et al. 2017 (WGAN) and Gulrajani et al. 2017
(WGAN-GP). Every row has the length of the longest line, and is filled with end tokens.

Shapes: T tokens, B rows, Z noise, D width, V vocabulary. Time comes first.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from rejoinder.core.arrays import Ints
from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.settings import Count, Rate, Size, changed
from rejoinder.formats.files import parsed_lines, split_file, split_if_any
from rejoinder.lab import MAX_SAMPLES, Record, TestJob, TrainJob
from rejoinder.metrics.diversity import ngram_overlap, sample_figures
from rejoinder.metrics.settings import Tokens, tokenizer
from rejoinder.neural.training import loop
from rejoinder.neural.weights import AveragedWeights, descend, load_weights, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.tokens import is_unspaced

END, UNKNOWN = 0, 1
_RESERVED = 2
_SCORES_AT_ONCE = 2**23  # tokens times vocabulary
_MEASURED_LINES = 1000
_TESTED_SAMPLES = 1000
MAX_TOKENS = 64

_tokenize = tokenizer("spaces", lowercase=False)


@dataclass(frozen=True)
class GanHyperparameters:
    """The two networks' sizes and training. The `loss` is gan, lsgan, wgan or wgan-gp."""

    loss: Literal["gan", "lsgan", "wgan", "wgan-gp"] = "wgan-gp"
    width: Size = 64  # of both LSTMs
    noise: Size = 8  # dimensions at each position
    vocabulary: Annotated[int, Field(ge=1, le=20_000)] = 1000  # the commonest tokens
    batch: Annotated[int, Field(ge=1, le=4096)] = 64
    discriminator_steps: Annotated[int, Field(ge=1, le=100)] = 3  # for each generator's step
    learning_rate: Rate = 0.003  # the discriminator's; the generator's is twice that
    epochs: Count = 1000
    updates_per_epoch: Count = 100  # of the generator


class GanGenerator(nn.Module):
    """The paper's generator: an LSTM whose gates also see its previous output, the peephole."""

    def __init__(self, tokens: Sequence[str], length: int, hparams: GanHyperparameters) -> None:
        super().__init__()
        self.tokens, self.length, self.hparams = tokens, length, hparams
        self.size, width = len(tokens) + _RESERVED, hparams.width
        self.from_noise = nn.Linear(hparams.noise, 4 * width)
        self.from_state = nn.Linear(width, 4 * width, bias=False)
        self.peephole = nn.Linear(self.size, 4 * width, bias=False)
        self.output = nn.Linear(width, self.size)
        nn.init.normal_(self.peephole.weight, std=0.5)
        # Outputs that start out sharper, and follow the noise more, become varied sooner.
        self.from_noise.weight.data *= 2
        self.output.weight.data *= 4

    @classmethod
    def fresh(cls, lines: Sequence[Tokens], hparams: GanHyperparameters) -> Self:
        commonest = Counter(chain(*lines)).most_common(hparams.vocabulary)
        return cls([token for token, _ in commonest], max(map(len, lines)), hparams)

    def forward(self, noise: Tensor) -> Tensor:
        """[T, B, Z] -> a distribution for each position, [T, B, V]"""
        h = c = noise.new_zeros(noise.shape[1], self.hparams.width)
        outputs: list[Tensor] = []
        for gates in self.from_noise(noise):
            if outputs:
                gates = gates + self.from_state(h) + self.peephole(outputs[-1])
            h, c = _lstm_step(gates, c)
            outputs.append(self.output(h).softmax(-1))
        return torch.stack(outputs)

    def noise(self, rows: int, source: torch.Generator | None = None) -> Tensor:
        """Draw noise [T, B, Z] on the CPU, whose random state a checkpoint keeps."""
        drawn = torch.randn(self.length, rows, self.hparams.noise, generator=source)
        return drawn.to(self.output.weight)

    @torch.no_grad()
    def sample(self, count: int, seed: int) -> list[Tokens]:
        """Return lines of the likeliest known token at each position, up to the first end."""
        noise = self.noise(count, torch.Generator().manual_seed(seed))
        rows: list[list[int]] = []
        for part in noise.chunk(1 + count * self.length * self.size // _SCORES_AT_ONCE, dim=1):
            outputs = self(part)
            outputs[..., UNKNOWN] = -1
            outputs[0, :, END] = -1  # No line is empty.
            rows += outputs.argmax(-1).T.tolist()
        written = (takewhile(lambda token: token != END, row) for row in rows)
        return [[self.tokens[token - _RESERVED] for token in row] for row in written]

    def encode(self, lines: Sequence[Tokens]) -> Tensor:
        """Return the lines as token ids: [T, lines]."""
        ids = {token: index for index, token in enumerate(self.tokens, _RESERVED)}
        rows = [[ids.get(token, UNKNOWN) for token in line] for line in lines]
        return torch.tensor([row + [END] * (self.length - len(row)) for row in rows]).T

    def save(self) -> Saved:
        config = {"tokens": self.tokens, "length": self.length, "recipe": asdict(self.hparams)}
        return Saved(config, weights_of(self))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        config = saved.config
        generator = cls(config["tokens"], config["length"], GanHyperparameters(**config["recipe"]))
        load_weights(generator, saved.arrays)
        return generator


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
    """Make one LSTM step: gates [B, 4D] and c [B, D] -> the new h and c.

    The gradient penalty needs a second derivative, which some devices' fused kernels lack.
    """
    i, f, o, g = gates.chunk(4, -1)
    c = (f + 2).sigmoid() * c + i.sigmoid() * g.tanh()  # The forget gate starts open.
    return o.sigmoid() * c.tanh(), c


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
    """Return the mean loss on real and fake lines, both [T, B, V], with any gradient penalty."""
    value = loss.discriminator(*discriminator(torch.cat([real, fake], 1)).chunk(2)).mean()
    if not loss.penalty:
        return value
    mixed = fake.lerp(real, torch.rand(real.shape[1], 1).to(real)).requires_grad_()
    (gradient,) = torch.autograd.grad(discriminator(mixed).sum(), mixed, create_graph=True)
    norms: Tensor = torch.linalg.vector_norm(gradient, dim=(0, 2))
    return value + loss.penalty * ((norms - 1) ** 2).mean()


class AdversarialTask:
    def __init__(
        self, generator: GanGenerator, lines: Sequence[Tokens], held_out: Sequence[Tokens]
    ) -> None:
        self.generator, self._hparams = generator, generator.hparams
        self._loss, device = LOSSES[self._hparams.loss], generator.output.weight.device
        self._lines = generator.encode(lines).to(device)
        self._held_out = held_out[:: 1 + (len(held_out) - 1) // _MEASURED_LINES]
        self.discriminator = Discriminator(generator.size, self._hparams.width).to(device)
        self.averaged = AveragedWeights(generator)
        self.model = nn.ModuleList([self.averaged, self.discriminator])
        rate = self._hparams.learning_rate
        self.optimizers = [
            torch.optim.Adam(network.parameters(), factor * rate, (0.5, 0.9), fused=True)
            for network, factor in [(generator, 2), (self.discriminator, 1)]
        ]

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        """Return, for each update, the real lines for all the discriminator's steps."""
        hparams = self._hparams
        shape = hparams.updates_per_epoch, hparams.discriminator_steps, hparams.batch
        return [*rng.integers(self._lines.shape[1], size=shape)]

    def step(self, batch: Ints, rng: np.random.Generator) -> float:
        with torch.no_grad():
            fakes = self.generator(self.generator.noise(batch.size)).chunk(len(batch), dim=1)
        losses = [self._train_discriminator(*pair) for pair in zip(batch, fakes, strict=True)]
        return sum(losses) + self._train_generator()

    def measure(self) -> float:
        """Return how alike samples and real lines are. The losses say nothing of quality."""
        with self.averaged.in_use():
            return ngram_overlap(self.generator.sample(len(self._held_out), seed=0), self._held_out)

    def _train_discriminator(self, rows: Ints, fake: Tensor) -> float:
        real = torch.zeros_like(fake).scatter_(2, self._lines[:, rows, None], 1)
        loss = discriminator_loss(self._loss, self.discriminator, real, fake)
        descend(self.optimizers[1], loss, only=[*self.discriminator.parameters()])
        if clip := self._loss.clip:
            for weight in self.discriminator.parameters():
                weight.detach().clamp_(-clip, clip)
        return loss.item()

    def _train_generator(self) -> float:
        fake = self.generator(self.generator.noise(self._hparams.batch))
        loss = self._loss.generator(self.discriminator(fake)).mean()
        descend(self.optimizers[0], loss, only=[*self.generator.parameters()])
        self.averaged.update()
        return loss.item()


def train(job: TrainJob) -> tuple[Saved, Record]:
    device = loop.device_named(job.options.device)
    hparams = changed(GanHyperparameters(), job.options.settings or {})
    job.progress("Reading", 0)
    lines, valid = _read(split_file(job.data, "train")), split_if_any(job.data, "valid")
    held_out = _read(valid) if valid else lines

    def task() -> AdversarialTask:
        return AdversarialTask(GanGenerator.fresh(lines, hparams).to(device), lines, held_out)

    # It never stops early, since a GAN often gets worse before it gets better.
    checkpoint = job.checkpoints / "gan.safetensors"
    config = loop.LoopConfig.of(job.options, hparams.epochs, hparams.epochs, checkpoint)
    trained = loop.train(task, config, job.progress)
    generator, averaged = trained.task.generator, trained.task.averaged
    averaged.swap()
    return generator.save(), {
        "loss": generator.hparams.loss,
        "lines": len(lines),
        "vocabulary": len(generator.tokens),
        "updates": int(averaged.updates),
        "likeness": trained.measure,
    }


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    if any(line.strip() for line in lines):
        raise InputError("text-gan writes from noise, and takes no input. Give only --count N.")
    return ({"text": _joined(sample)} for sample in _samples(saved, options.count, options))


def show(answer: Record) -> str:
    return str(answer["text"])


def test(saved: Saved, job: TestJob) -> Record:
    if (count := job.cases or _TESTED_SAMPLES) > MAX_SAMPLES:
        raise InputError(f"--cases is {count}; ask for 1 to {MAX_SAMPLES:,} samples.")
    real = _read(split_file(job.data, "test"))
    figures = sample_figures(_samples(saved, count, job.drafting), real)
    return {"samples": count, "references": len(real)} | figures


def _samples(saved: Saved, count: int, options: DraftOptions) -> list[Tokens]:
    if options.decoder != PLAIN_DECODER or options.keyword or options.settings:
        raise InputError("text-gan has no decoder. Leave out --decoder, --keyword and --set.")
    return GanGenerator.load(saved).sample(count, options.seed)


def _read(path: Path) -> list[Tokens]:
    if not (lines := [*filter(None, parsed_lines(path, _tokens))]):
        raise InputError(f"{path} has no text. Give it one sentence on each line.")
    return lines


def _tokens(line: str) -> Tokens:
    if line.lstrip().startswith('{"'):
        raise InputError("This is a JSON record. Give text-gan one plain sentence on each line.")
    if len(tokens := _tokenize(line)) > MAX_TOKENS:
        raise InputError(
            f"The line has {len(tokens):,} tokens, and text-gan takes {MAX_TOKENS}. Split it."
        )
    return tokens


def _joined(tokens: Tokens) -> str:
    gaps = ("" if any(map(is_unspaced, pair)) else " " for pair in pairwise(tokens))
    return tokens[0] + "".join(gap + token for gap, token in zip(gaps, tokens[1:], strict=True))
