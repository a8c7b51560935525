"""The differentiable neural computer: its memory, its controller and its training.

Graves, Wayne et al. 2016, "Hybrid computing using a neural network with dynamic external memory".
The memory has no weights, so a trained controller can be given any number of slots.
Shapes: B rows of a batch, T steps, N slots of width W, R read heads.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from rejoinder.core.arrays import Floats
from rejoinder.core.errors import InputError
from rejoinder.core.settings import Count, Rate
from rejoinder.lab import Record, TrainJob
from rejoinder.lab.dnc_data import Dataset, Episodes
from rejoinder.neural.training.distributed import SingleProcess
from rejoinder.neural.training.loop import LoopConfig, device_named, train
from rejoinder.neural.weights import AveragedWeights

_EPSILON = 1e-4  # inside the norms, so that an empty slot has a cosine and a gradient
_INPUT_SCALE = 0.5  # Inputs are sparse, and PyTorch's default weights would barely move the gates.
_MAX_GIGABYTES = 4

Slots = Annotated[int, Field(ge=1, le=512)]


class Interface(NamedTuple):
    """What the controller asks of the memory in one step."""

    read_keys: Tensor  # [B, R, W]
    read_strengths: Tensor  # [B, R]
    write_key: Tensor  # [B, 1, W]
    write_strength: Tensor  # [B, 1]
    erase: Tensor  # [B, W]
    vector: Tensor  # [B, W]
    free_gates: Tensor  # [B, R]
    allocation_gate: Tensor  # [B, 1]
    write_gate: Tensor  # [B, 1]
    read_modes: Tensor  # [B, R, 3]: backward, content, forward

    @staticmethod
    def size(width: int, heads: int) -> int:
        return width * heads + 3 * width + 5 * heads + 3

    @classmethod
    def of(cls, emitted: Tensor, width: int, heads: int) -> "Interface":
        """Split the controller's output [B, size]. Parts with one activation lie together."""
        read_keys, write_key, vector, strengths, gates, modes = emitted.split_with_sizes(
            [heads * width, width, width, heads + 1, width + heads + 2, 3 * heads], 1
        )
        reading, writing = (1 + functional.softplus(strengths)).split_with_sizes([heads, 1], 1)
        erase, free, allocate, write = gates.sigmoid().split_with_sizes([width, heads, 1, 1], 1)
        return cls(
            read_keys=read_keys.view(-1, heads, width),
            read_strengths=reading,
            write_key=write_key.unsqueeze(1),
            write_strength=writing,
            erase=erase,
            vector=vector,
            free_gates=free,
            allocation_gate=allocate,
            write_gate=write,
            read_modes=modes.view(-1, heads, 3).softmax(2),
        )


class Memory(NamedTuple):
    contents: Tensor  # [B, N, W]
    usage: Tensor  # [B, N]
    links: Tensor  # [B, N, N]: how surely slot i was written right after slot j
    precedence: Tensor  # [B, N]: how surely a slot was the last one written
    write_weighting: Tensor  # [B, N]
    read_weightings: Tensor  # [B, R, N]

    @classmethod
    def empty(cls, like: Tensor, slots: int, width: int, heads: int) -> "Memory":
        """Return a memory of zeros, with the batch size, type and device of `like`."""
        shapes = (slots, width), (slots,), (slots, slots), (slots,), (slots,), (heads, slots)
        return cls(*(like.new_zeros(len(like), *shape) for shape in shapes))

    def step(self, interface: Interface) -> "Memory":
        """Write, looking up the old contents, and then move the read heads over the new."""
        retention = (1 - interface.free_gates.unsqueeze(2) * self.read_weightings).prod(1)
        usage = self.usage.addcmul(self.write_weighting, 1 - self.usage) * retention

        found = lookup(self.contents, interface.write_key, interface.write_strength).squeeze(1)
        write = interface.write_gate * found.lerp(allocation(usage), interface.allocation_gate)
        column = write.unsqueeze(2)
        change = interface.vector.unsqueeze(1) - self.contents * interface.erase.unsqueeze(1)
        contents = self.contents.addcmul(column, change)

        links = (1 - column - write.unsqueeze(1)) * self.links
        links = links.addcmul(column, self.precedence.unsqueeze(1))
        links = links * (1 - torch.eye(links.shape[1], dtype=links.dtype, device=links.device))
        precedence = write.addcmul(1 - write.sum(1, keepdim=True), self.precedence)

        backward, content, forward = interface.read_modes.split_with_sizes([1, 1, 1], 2)
        reads = content * lookup(contents, interface.read_keys, interface.read_strengths)
        reads = reads.addcmul(backward, self.read_weightings.bmm(links))
        reads = reads.addcmul(forward, self.read_weightings.bmm(links.mT))
        return Memory(contents, usage, links, precedence, write, reads)

    def read(self) -> Tensor:
        """Return the read vectors: [B, R * W]."""
        return self.read_weightings.bmm(self.contents).flatten(1)


def lookup(contents: Tensor, keys: Tensor, strengths: Tensor) -> Tensor:
    """Weigh slots by their cosine with each key: [B, N, W], [B, K, W], [B, K] -> [B, K, N]"""
    scales = (strengths * _inverse_norms(keys)).unsqueeze(2) * _inverse_norms(contents).unsqueeze(1)
    return (scales * keys.bmm(contents.mT)).softmax(2)


def allocation(usage: Tensor) -> Tensor:
    """Weigh the least used slots first: [B, N] -> [B, N]"""
    ascending, order = usage.sort(dim=1, stable=True)
    # A product, as a sum of logarithms has no gradient at a usage of 0.
    freer_ones_used = functional.pad(ascending, (1, -1), value=1.0).cumprod(1)
    return torch.zeros_like(usage).scatter(1, order, (1 - ascending) * freer_ones_used)


def _inverse_norms(vectors: Tensor) -> Tensor:
    return ((vectors * vectors).sum(2) + _EPSILON).rsqrt()


@dataclass(frozen=True)
class Sizes:
    hidden: Annotated[int, Field(ge=4, le=1024)] = 64  # the LSTM's units
    slots: Slots = 32  # Time and memory grow with their square.
    width: Annotated[int, Field(ge=1, le=256)] = 16  # of a slot
    read_heads: Annotated[int, Field(ge=1, le=16)] = 2
    memory: bool = True  # False gives a plain LSTM, widened to as many weights.


class SequenceNetwork(nn.Module):
    """[B, T, inputs] -> logits [B, T, outputs]"""

    @torch.no_grad()
    def logits(self, inputs: Floats) -> Floats:
        logits: Tensor = self(torch.from_numpy(inputs).to(next(self.parameters()).device))
        return logits.cpu().numpy()


class Dnc(SequenceNetwork):
    def __init__(self, inputs: int, outputs: int, sizes: Sizes) -> None:
        super().__init__()
        self.sizes, read = sizes, sizes.read_heads * sizes.width
        self.controller = nn.LSTMCell(inputs + read, sizes.hidden)
        self.interface = nn.Linear(sizes.hidden, Interface.size(sizes.width, sizes.read_heads))
        self.output = nn.Linear(sizes.hidden + read, outputs)
        nn.init.uniform_(self.controller.weight_ih[:, :inputs], -_INPUT_SCALE, _INPUT_SCALE)

    def forward(self, inputs: Tensor) -> Tensor:
        steps = [torch.cat([hidden, read], 1) for hidden, read, _ in self._steps(inputs)]
        logits: Tensor = self.output(torch.stack(steps, 1))
        return logits

    @torch.no_grad()
    def weightings(self, inputs: Floats) -> Floats:
        """Return where the write head and then each read head looked: [B, 1 + R, T, N]"""
        steps = self._steps(torch.from_numpy(inputs))
        heads = [torch.cat([m.write_weighting[:, None], m.read_weightings], 1) for *_, m in steps]
        return torch.stack(heads, 2).numpy()

    def _steps(self, inputs: Tensor) -> Iterator[tuple[Tensor, Tensor, Memory]]:
        width, heads = self.sizes.width, self.sizes.read_heads
        memory = Memory.empty(inputs, self.sizes.slots, width, heads)
        read, state = memory.read(), None
        for given in inputs.unbind(1):
            state = self.controller(torch.cat([given, read], 1), state)
            memory = memory.step(Interface.of(self.interface(state[0]), width, heads))
            read = memory.read()
            yield state[0], read, memory


class PlainLstm(SequenceNetwork):
    """The baseline: an LSTM with no external memory, and at least `min_weights` weights."""

    def __init__(self, inputs: int, outputs: int, min_weights: int) -> None:
        super().__init__()
        # h units have 4h(h + inputs + 2) + (h + 1)outputs weights.
        linear = 4 * (inputs + 2) + outputs
        hidden = math.ceil((math.sqrt(linear**2 + 16 * (min_weights - outputs)) - linear) / 8)
        self.lstm = nn.LSTM(inputs, hidden, batch_first=True)
        self.output = nn.Linear(hidden, outputs)
        nn.init.uniform_(self.lstm.get_parameter("weight_ih_l0"), -_INPUT_SCALE, _INPUT_SCALE)

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.output(self.lstm(inputs)[0])
        return logits


def network_of(inputs: int, outputs: int, sizes: Sizes) -> SequenceNetwork:
    dnc = Dnc(inputs, outputs, sizes)
    return dnc if sizes.memory else PlainLstm(inputs, outputs, count_weights(dnc))


def count_weights(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())


@dataclass(frozen=True)
class DncHyperparameters(Sizes):
    """These defaults are for `recall`, whose `length` is 6.

    `copy` has a `length` of 10, 16 `slots` and 20 `epochs`. Stories have 16 `slots`, a `batch` of
    32, a `learning_rate` of 0.006, and 60 `epochs` that are all `curriculum`.
    """

    batch: Annotated[int, Field(ge=1, le=1024)] = 16
    learning_rate: Rate = 0.004
    epochs: Count = 40
    updates_per_epoch: Count = 100  # between two validations
    curriculum: Annotated[int, Field(ge=0, le=1_000_000)] = 10  # epochs until the longest are drawn


class EpisodeTask:
    def __init__(
        self, network: SequenceNetwork, dataset: Dataset, hparams: DncHyperparameters
    ) -> None:
        self.network, self._dataset, self._hparams = network, dataset, hparams
        self.model, self.split = AveragedWeights(network), SingleProcess()
        self.optimizers = [
            torch.optim.Adam(self.model.weights, hparams.learning_rate, (0.9, 0.99), fused=True)
        ]

    def batches(self, rng: np.random.Generator) -> Sequence[int]:
        """Return the numbers of the steps, each of which draws its own episodes."""
        return range(self._hparams.updates_per_epoch)

    def step(self, batch: int, rng: np.random.Generator) -> float:
        ramp = max(1, self._hparams.updates_per_epoch * self._hparams.curriculum)
        length_share = min(1, (int(self.model.updates) + 1) / ramp)
        episodes = self._dataset.draw(rng, self._hparams.batch, length_share)

        def loss_of(rows: slice) -> Tensor:
            shard = episodes.take(rows)
            return self.split.weighted(self.loss(shard), len(shard.targets))

        (optimizer,) = self.optimizers
        optimizer.zero_grad()
        loss = self.split.backpropagate(loss_of, len(episodes.inputs))
        torch.nn.utils.clip_grad_norm_(self.model.weights, 1, foreach=True)
        optimizer.step()
        self.model.update()
        return loss

    def loss(self, episodes: Episodes) -> Tensor:
        device = self.model.weights[0].device
        inputs, is_scored, targets = (torch.from_numpy(part).to(device) for part in episodes)
        logits = self.network(inputs)[is_scored]
        if targets.ndim == 2:
            return functional.binary_cross_entropy_with_logits(logits, targets.float())
        summed = functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")
        return summed / len(targets)

    @torch.no_grad()
    def measure(self) -> float | None:
        rows = 4 * self._hparams.batch  # Without gradients there is room for more.
        with self.model.in_use():
            losses = [self.loss(batch).item() for batch in self._dataset.held_out(rows)]
        return -float(np.mean(losses)) if losses else None


def learn(
    dataset: Dataset, hparams: DncHyperparameters, job: TrainJob
) -> tuple[SequenceNetwork, Record]:
    """Return the network of the best epoch, on the CPU, and figures that tell how it went."""
    _check_memory_use(dataset, hparams)
    device, checkpoint = device_named(job.options.device), job.checkpoints / "dnc.safetensors"
    # It never stops early, since the loss may stand still for long before the memory is used.
    config = LoopConfig.of(job.options, hparams.epochs, hparams.epochs, checkpoint)

    def make_task() -> EpisodeTask:
        return EpisodeTask(network_of(*dataset.widths, hparams).to(device), dataset, hparams)

    task = train(make_task, config, job.progress).task
    task.model.swap()
    network = task.network.cpu()
    figures: Record = {"weights": count_weights(network), "updates": int(task.model.updates)}
    if wrong := [b.mistakes(network.logits(b.inputs)) for b in dataset.held_out(hparams.batch)]:
        figures["held_out_error"] = round(100 * float(np.concatenate(wrong).mean()), 3)
    return network, figures


def _check_memory_use(dataset: Dataset, hparams: DncHyperparameters) -> None:
    """Refuse sizes at which one training step would need too much memory.

    Backpropagation keeps about three copies of each step's links and contents.
    """
    kept = hparams.memory * hparams.slots * (hparams.slots + hparams.width) + 4 * hparams.hidden
    numbers = hparams.batch * dataset.max_steps * (3 * kept + 2 * dataset.widths[0])
    if (gigabytes := 4 * numbers / 1e9) > _MAX_GIGABYTES:
        raise InputError(
            f"A training step would need about {gigabytes:.0f} GB, and the limit is "
            f"{_MAX_GIGABYTES}. Use a lower --set batch=N or --set slots=N."
        )
