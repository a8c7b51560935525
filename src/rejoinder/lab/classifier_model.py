"""A feed-forward classifier, trained by backpropagation or layer by layer on synthetic gradients.

It is the network on which Jaderberg et al. 2017 show synthetic gradients, with layer normalisation
in place of batch normalisation. Shapes: B rows, F features, C classes.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import Count, Depth, Rate, Size, changed
from rejoinder.core.torchrun import require_one_process
from rejoinder.lab.readers.labelled import Labelled
from rejoinder.neural.layers.decoupled import (
    Cut,
    DecoupledInterface,
    Gradients,
    check_synthesiser_settings,
)
from rejoinder.neural.training.distributed import SingleProcess
from rejoinder.neural.training.loop import LoopConfig, device_named, time_limit, train
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved

_MAX_DEVIATIONS = 10
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class ClassifierHyperparameters:
    gradients: Gradients = "true"
    layers: Depth = 3  # the output layer included
    width: Size = 256
    learning_rate: Rate = 0.001
    synthesiser_width: Size = 256
    synthesiser_rate: Annotated[float, Field(ge=0, le=1)] = 0.001
    batch_size: Count = 64
    epochs: Count = 100
    patience: Count = 10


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
        inputs = (
            ((rows - means) / deviations).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS).astype(np.float32)
        )
        return torch.from_numpy(inputs).to(next(self.parameters()).device)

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
        self.model["interfaces"] = self.interfaces = nn.ModuleList(
            DecoupledInterface(hparams.width, hparams.synthesiser_width, classes)
            for _ in range(hparams.layers - 1)
        ).to(self._inputs.device)
        self.optimizers += [
            Adam(self.interfaces.parameters(), hparams.synthesiser_rate, fused=True)
        ]

    def step(self, batch: Tensor, rng: np.random.Generator) -> float:
        inputs, labels = self._inputs[batch], self._labels[batch]
        *lower, top = self.network.layers
        *lower_optimizers, top_optimizer, interface_optimizer = self.optimizers
        cuts: list[Cut] = []
        for layer, interface, optimizer in zip(
            lower, self.interfaces, lower_optimizers, strict=True
        ):
            cuts.append(cut := interface(layer(inputs), labels))
            _descend(cut.stand_in(), optimizer)
            inputs = cut.above
        loss = _loss(top(inputs), labels)
        _descend(loss, top_optimizer)
        _descend(torch.stack([cut.error() for cut in cuts]).sum(), interface_optimizer)
        return loss.item()


class ClassifierLearner:
    def __init__(self, options: TrainingOptions) -> None:
        """Check the options, so that a fault shows before any data is read."""
        self._options, self._device = options, device_named(options.device)
        self._hparams = hparams = changed(ClassifierHyperparameters(), options.settings or {})
        check_synthesiser_settings(hparams.gradients, options.settings or {})
        if hparams.gradients != "true" and hparams.layers == 1:
            raise InputError("Synthetic gradients pass between layers. Use 2 layers or more.")
        if hparams.gradients != "true":
            require_one_process("A training on synthetic gradients")

    def learn(
        self, training: Labelled, held_out: Labelled, checkpoints: Path, progress: Progress
    ) -> tuple[Classifier, int]:
        """Return the network as it was after its best epoch, and that epoch's number."""
        hparams = self._hparams
        task_class = ClassifierTask if hparams.gradients == "true" else DecoupledTask

        def task() -> ClassifierTask:
            network = Classifier.fresh(hparams, training.rows, [*training.labels, *held_out.labels])
            return task_class(network.to(self._device), training, held_out)

        config = LoopConfig(
            hparams.epochs,
            self._options.seed,
            hparams.patience,
            seconds=time_limit(self._options),
            checkpoint=checkpoints / "classifier.safetensors",
        )
        trained = train(task, config, progress)
        return trained.task.network.cpu(), trained.epochs


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, labels, reduction="sum")


def _descend(loss: Tensor, optimizer: Optimizer) -> None:
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
