"""Training a classifier: by backpropagation, or layer by layer on synthetic gradients."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import changed
from rejoinder.core.torchrun import require_one_process
from rejoinder.lab.networks.classifier import Classifier, ClassifierRecipe
from rejoinder.lab.readers.labelled import Labelled
from rejoinder.neural.layers.decoupled import Cut, DecoupledInterface
from rejoinder.neural.training.device import device_named
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.splitting import Whole

_DEFAULT_MINUTES = 10


class ClassifierTask:
    def __init__(self, network: Classifier, taught: Labelled, held_out: Labelled) -> None:
        self.network, self._held_out = network, held_out
        self._numbers = {label: number for number, label in enumerate(network.classes)}
        self._inputs = network.standardised(taught.rows)
        self._labels = torch.tensor(self._numbered(taught), device=self._inputs.device)
        self.model, self.split = nn.ModuleDict({"network": network}), Whole()
        self.optimizers = [
            Adam(layer.parameters(), network.recipe.learning_rate, fused=True)
            for layer in network.layers
        ]

    def batches(self, rng: np.random.Generator) -> Sequence[Tensor]:
        order = torch.from_numpy(rng.permutation(len(self._labels)))
        return [*torch.split(order, self.network.recipe.batch_size)]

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
    """Each layer is updated before the next one runs."""

    def __init__(self, network: Classifier, taught: Labelled, held_out: Labelled) -> None:
        super().__init__(network, taught, held_out)
        recipe = network.recipe
        classes = len(network.classes) if recipe.gradients == "conditioned" else 0
        self.model["interfaces"] = self.interfaces = nn.ModuleList(
            DecoupledInterface(recipe.width, recipe.synthesiser_width, classes)
            for _ in range(recipe.layers - 1)
        ).to(self._inputs.device)
        self.optimizers += [Adam(self.interfaces.parameters(), recipe.synthesiser_rate, fused=True)]

    def step(self, batch: Tensor, rng: np.random.Generator) -> float:
        inputs, labels = self._inputs[batch], self._labels[batch]
        *lower, top = self.network.layers
        *of_lower, of_top, of_interfaces = self.optimizers
        cuts: list[Cut] = []
        for layer, interface, optimizer in zip(lower, self.interfaces, of_lower, strict=True):
            cuts.append(cut := interface(layer(inputs), labels))
            _descend(cut.stand_in(), optimizer)
            inputs = cut.above
        loss = _loss(top(inputs), labels)
        _descend(loss, of_top)
        _descend(torch.stack([cut.error() for cut in cuts]).sum(), of_interfaces)
        return loss.item()


class ClassifierLearner:
    def __init__(self, options: TrainingOptions) -> None:
        """Faulty options are refused here, before any data is read."""
        self._options, self._device = options, device_named(options.device)
        self._recipe = recipe = changed(ClassifierRecipe(), options.settings or {})
        idle = [name for name in options.settings or {} if name.startswith("synthesiser")]
        if recipe.gradients == "true" and idle:
            raise InputError(f"{idle[0]} needs a synthesiser. Add --set gradients=synthetic.")
        if recipe.gradients != "true" and recipe.layers == 1:
            raise InputError("Synthetic gradients pass between layers. Use 2 layers or more.")
        if recipe.gradients != "true":
            require_one_process("A training on synthetic gradients")

    def learn(
        self, taught: Labelled, held_out: Labelled, checkpoints: Path, progress: Progress
    ) -> tuple[Classifier, int]:
        """Return the network as it was after its best epoch, and that epoch's number."""
        recipe, kind = self._recipe, ClassifierTask
        if recipe.gradients != "true":
            kind = DecoupledTask

        def task() -> ClassifierTask:
            network = Classifier.fresh(recipe, taught.rows, [*taught.labels, *held_out.labels])
            return kind(network.to(self._device), taught, held_out)

        config = LoopConfig(
            recipe.epochs,
            self._options.seed,
            recipe.patience,
            seconds=60 * (self._options.minutes or _DEFAULT_MINUTES),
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
