"""A feed-forward classifier, trained by backpropagation or layer by layer on synthetic gradients.

It is the network on which Jaderberg et al. 2017 show synthetic gradients, with layer normalisation
in place of batch normalisation. It runs on a CSV file or on the digits.
Shapes: B rows, F features, C classes.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.optim import Adam

from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.settings import Count, Depth, Rate, Size, changed
from rejoinder.core.torchrun import require_one_process
from rejoinder.formats.files import split_file, split_if_any
from rejoinder.formats.source import parse_each
from rejoinder.lab import Record, TestJob, TrainJob, is_built_in
from rejoinder.lab.readers.labelled import (
    Labelled,
    digits,
    is_header_line,
    read_features,
    read_labelled,
)
from rejoinder.neural.layers.decoupled import DecoupledInterface, Gradients, check_synthesiser
from rejoinder.neural.training import loop
from rejoinder.neural.training.distributed import SingleProcess
from rejoinder.neural.weights import descend, load_weights, weights_of
from rejoinder.store.models import Saved

_MAX_DEVIATIONS = 10
_ROWS_AT_ONCE = 4096
_HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class ClassifierHyperparameters:
    gradients: Gradients = (
        "true"  # "synthetic" predicts them, and "conditioned" uses the label too.
    )
    layers: Depth = 3  # the output layer included
    width: Size = 256
    learning_rate: Rate = 0.001
    synthesiser_width: Size = 256
    synthesiser_rate: Annotated[float, Field(ge=0, le=1)] = 0.001  # At 0, only the top learns.
    batch_size: Count = 64
    epochs: Count = 100
    patience: Count = 10  # epochs without a gain before stopping


class Classifier(nn.Module):
    def __init__(
        self,
        hparams: ClassifierHyperparameters,
        classes: Sequence[str],
        scaling: NDArray[np.float64],
    ) -> None:
        """`scaling` holds each feature's mean and standard deviation: [2, F]."""
        super().__init__()
        self.hparams, self.classes, self._scaling = hparams, list(classes), scaling
        widths = [self.features, *[hparams.width] * (hparams.layers - 1)]
        hidden = (
            nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU())
            for inputs, outputs in pairwise(widths)
        )
        self.layers = nn.Sequential(*hidden, nn.Linear(widths[-1], len(classes)))

    @classmethod
    def fresh(
        cls, hparams: ClassifierHyperparameters, rows: NDArray[np.float64], labels: Sequence[str]
    ) -> Self:
        """Return an untrained network that suits these examples."""
        deviations = np.where(np.ptp(rows, axis=0) > 0, rows.std(0).clip(min=1e-150), 1)
        return cls(hparams, sorted({*labels}), np.stack([rows.mean(0), deviations]))

    @property
    def features(self) -> int:
        return int(self._scaling.shape[1])

    def standardised(self, rows: NDArray[np.float64]) -> Tensor:
        """Standardise [B, F] in 64 bits, since in 32 large values would lose their last digits."""
        means, deviations = self._scaling
        inputs = ((rows - means) / deviations).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        return torch.from_numpy(inputs.astype(np.float32)).to(next(self.parameters()).device)

    @torch.no_grad()
    def log_probs(self, rows: NDArray[np.float64]) -> NDArray[np.float32]:
        """[B, F] -> [B, C]"""
        parts = torch.split(self.standardised(rows), _ROWS_AT_ONCE)
        return torch.cat([*map(self.layers, parts)]).log_softmax(1).cpu().numpy()

    def save(self) -> Saved:
        inputs = Saved({"classes": self.classes}, {"scaling": self._scaling})
        return Saved.of_parts(network=Saved(asdict(self.hparams), weights_of(self)), data=inputs)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        part, data = saved.part("network"), saved.part("data")
        hparams = ClassifierHyperparameters(**part.config)
        with torch.random.fork_rng(devices=[]):
            network = cls(hparams, data.config["classes"], data.arrays["scaling"])
        load_weights(network, part.arrays)
        return network.eval()


class ClassifierTask:
    def __init__(self, network: Classifier, training: Labelled, held_out: Labelled) -> None:
        self.network, self._held_out = network, held_out
        self._numbers = {label: number for number, label in enumerate(network.classes)}
        self._inputs = network.standardised(training.rows)
        self._labels = torch.tensor(self._numbered(training), device=self._inputs.device)
        self.model, self.split = nn.ModuleDict({"network": network}), SingleProcess()
        self.optimizers = [
            Adam(layer.parameters(), network.hparams.learning_rate, fused=True)
            for layer in network.layers
        ]

    def batches(self, rng: np.random.Generator) -> Sequence[Tensor]:
        order = torch.from_numpy(rng.permutation(len(self._labels)))
        return [*torch.split(order, self.network.hparams.batch_size)]

    def step(self, batch: Tensor, rng: np.random.Generator) -> float:
        def loss_of(rows: slice) -> Tensor:
            return _loss(self.network.layers(self._inputs[batch[rows]]), self._labels[batch[rows]])

        self.network.zero_grad()
        loss = self.split.backpropagate(loss_of, len(batch))
        for optimizer in self.optimizers:
            optimizer.step()
        return loss

    def measure(self) -> float | None:
        """Return the mean log-probability of a held-out label."""
        if not (labels := self._numbered(self._held_out)):
            return None
        log_probs = self.network.log_probs(self._held_out.rows)
        return float(log_probs[np.arange(len(labels)), labels].mean())

    def _numbered(self, examples: Labelled) -> list[int]:
        return [self._numbers[label] for label in examples.labels]


class DecoupledTask(ClassifierTask):
    """Trains on synthetic gradients: each layer is updated before the next one runs."""

    def __init__(self, network: Classifier, training: Labelled, held_out: Labelled) -> None:
        super().__init__(network, training, held_out)
        hparams = network.hparams
        classes = len(network.classes) if hparams.gradients == "conditioned" else 0
        interfaces = nn.ModuleList(
            DecoupledInterface(hparams.width, hparams.synthesiser_width, classes)
            for _ in range(hparams.layers - 1)
        )
        self.model["interfaces"] = self.interfaces = interfaces.to(self._inputs.device)
        self.optimizers += [Adam(interfaces.parameters(), hparams.synthesiser_rate, fused=True)]

    def step(self, batch: Tensor, rng: np.random.Generator) -> float:
        inputs, labels = self._inputs[batch], self._labels[batch]
        *lower, top = self.network.layers
        *optimizers, top_optimizer, interface_optimizer = self.optimizers
        cuts = []
        for layer, interface, optimizer in zip(lower, self.interfaces, optimizers, strict=True):
            cuts.append(cut := interface(layer(inputs), labels))
            descend(optimizer, cut.stand_in())
            inputs = cut.above
        loss = descend(top_optimizer, _loss(top(inputs), labels))
        descend(interface_optimizer, torch.stack([cut.error() for cut in cuts]).sum())
        return loss


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, labels, reduction="sum")


def train(job: TrainJob) -> tuple[Saved, Record]:
    device, hparams = loop.device_named(job.options.device), _hyperparameters(job.options)
    job.progress("Reading", 0)
    taught = _examples(job.data, "train")
    if len({*taught.labels}) < 2:
        raise InputError(f"Every example in {job.data} has the same label. Put the class last.")
    if valid := split_if_any(job.data, "valid"):
        held_out = read_labelled(valid, taught.rows.shape[1])
    else:
        taught, held_out = _split(taught, job.options.seed)

    def task() -> ClassifierTask:
        network = Classifier.fresh(hparams, taught.rows, [*taught.labels, *held_out.labels])
        task_class = ClassifierTask if hparams.gradients == "true" else DecoupledTask
        return task_class(network.to(device), taught, held_out)

    checkpoint = job.checkpoints / "classifier.safetensors"
    config = loop.LoopConfig.of(job.options, hparams.epochs, hparams.patience, checkpoint)
    trained = loop.train(task, config, job.progress)
    network, epochs = trained.task.network.cpu(), trained.epochs
    figures = {"taught": len(taught.labels), "classes": len(network.classes), "epochs": epochs}
    accuracy = _accuracy(network, held_out) if held_out.labels else None
    return network.save(), figures | {"held_out_accuracy": accuracy}


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    network = _load(saved, options)
    filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip())
    numbered = ((n, line) for n, line in filled if n > 1 or not is_header_line(line))
    rows = [*parse_each(numbered, lambda line: read_features(line, network.features), "Line")]
    if not rows:
        raise InputError("There is nothing to classify. Give a row of numbers, or --batch FILE.")
    for chances in np.exp(network.log_probs(np.stack(rows))):
        best = np.argsort(-chances, kind="stable")[: options.count]
        likeliest = {network.classes[i]: round(float(chances[i]), 4) for i in best}
        yield {"label": network.classes[best[0]], "probabilities": likeliest}


def show(answer: Record) -> str:
    return "\n".join(f"{chance:6.1%}  {label}" for label, chance in answer["probabilities"].items())


def test(saved: Saved, job: TestJob) -> Record:
    network = _load(saved, job.drafting)
    examples = _examples(job.data, "test", network.features)
    tested = examples.at(job.sample(range(len(examples.labels))))
    return {"cases": len(tested.labels), "accuracy": _accuracy(network, tested)}


def _hyperparameters(options: TrainingOptions) -> ClassifierHyperparameters:
    hparams = changed(ClassifierHyperparameters(), options.settings or {})
    check_synthesiser(hparams.gradients, options.settings or {})
    if hparams.gradients != "true":
        if hparams.layers == 1:
            raise InputError("Synthetic gradients pass between layers. Use 2 layers or more.")
        require_one_process("A training on synthetic gradients")
    return hparams


def _examples(data: Path, split: str, features: int | None = None) -> Labelled:
    if not is_built_in(data, ["digits"]):
        return read_labelled(split_file(data, split), features)
    examples = digits(split)
    if features not in (None, examples.rows.shape[1]):
        raise InputError(f"The model takes {features} features, and so no digits. Name a file.")
    return examples


def _split(examples: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """Hold out a share of each class, so that a rare one is still taught."""
    indexes, seen = range(len(examples.labels)), Counter[str]()
    taught: list[int] = []
    held_out: list[int] = []
    for i in random.Random(seed).sample(indexes, len(indexes)):
        seen[label := examples.labels[i]] += 1
        (taught if seen[label] % _HELD_OUT_ONE_IN else held_out).append(i)
    return examples.at(taught), examples.at(held_out)


def _accuracy(network: Classifier, examples: Labelled) -> float:
    """Return a percentage. A label that the network does not know counts as a miss."""
    chosen = (network.classes[i] for i in network.log_probs(examples.rows).argmax(1))
    hits = sum(own == label for own, label in zip(chosen, examples.labels, strict=True))
    return 100 * hits / len(examples.labels)


def _load(saved: Saved, options: DraftOptions) -> Classifier:
    if options.decoder != PLAIN_DECODER or options.keyword or options.settings:
        raise InputError("A classifier takes no --decoder, --keyword or --set here. Leave it out.")
    return Classifier.load(saved)
