"""Training a generator's network by maximum likelihood, with or without scheduled sampling.

Scheduled sampling (Bengio et al. 2015, "Scheduled Sampling for Sequence Prediction with Recurrent
Neural Networks") feeds a network its own tokens, more often as training goes on. A schedule gives
the chance of feeding the true token at update i, which is about one half when i is the half-life.
"""

import math
import random
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit, lambertw
from torch import Tensor
from torch.optim import AdamW

from rejoinder.examples.turns import NO_CONTEXT, Turns
from rejoinder.neural.models.network import (
    IGNORE_INDEX,
    Network,
    Segment,
    TensorBatch,
    count_tokens,
)
from rejoinder.neural.training.distributed import SingleProcess
from rejoinder.neural.weights import AveragedWeights

_MIN_LINEAR = 0.25  # the floor of the linear schedule
_WARM_UP_UPDATES = 40
_MAX_ROWS = 96
_MIN_BATCHES = 8  # in an epoch, so that a small history still gets some updates
_HELD_OUT_BATCHES = 24
_WEIGHT_DECAY = 0.02
_DIVERGED = 5  # times the loss of a uniform guess


def linear(update: float, half_life: float) -> float:
    return max(_MIN_LINEAR, 1 - update / (2 * half_life))


def exponential(update: float, half_life: float) -> float:
    return float(0.5 ** (update / half_life))


def inverse_sigmoid(update: float, half_life: float) -> float:
    """k / (k + e^(i/k)), where k log k is the half-life."""
    k = math.exp(lambertw(half_life).real)
    return float(expit(math.log(k) - update / k))


SCHEDULES = {"linear": linear, "exponential": exponential, "inverse-sigmoid": inverse_sigmoid}


def sampled_log_probs(network: Network, tensors: TensorBatch, true_share: float) -> Tensor:
    """Return the targets' log-probabilities [B, T], feeding some sampled tokens for true ones.

    A coin is tossed for each token of a reply. Contexts, markers and ends are always true.
    """
    state, inputs, targets = tensors
    is_drawn = torch.rand(inputs.shape, device=inputs.device) >= true_share
    is_drawn &= (targets != IGNORE_INDEX) & (targets != network.tokenizer.end)
    is_drawn[:, -1] = False
    fed, features, start = inputs.clone(), [], 0
    # The tokens between one draw and the next are known, so they pass through together.
    for position in [*is_drawn.any(0).nonzero()[:, 0].tolist(), inputs.shape[1] - 1]:
        run, state = network.advance(state, fed[:, start : position + 1].clone())
        features.append(run)
        start, rows = position + 1, is_drawn[:, position]
        if rows.any():
            with torch.no_grad():  # A divergence should show in the loss, not raise here.
                probs = network.predict(run[rows, -1]).exp().nan_to_num(1)
                fed[rows, start] = probs.multinomial(1)[:, 0]
    return network.target_log_probs(torch.cat(features, 1), targets)


class LikelihoodTask:
    def __init__(
        self,
        network: Network,
        dialogues: Sequence[Turns],
        held_out: Sequence[Turns],
        schedule: str | None = None,
    ) -> None:
        self.network, self._hparams = network, network.hparams
        self._schedule = SCHEDULES[schedule] if schedule else None
        self.segments = self._to_segments(dialogues)
        self._held_out = self._validation_batches(self._to_segments(held_out))
        self._no_context = network.newest(NO_CONTEXT)
        self._replies = [turn for segment in self.segments for turn in segment if turn.is_taught]
        self._updates_per_epoch = 1
        network.init_output_bias(torch.tensor([t for reply in self._replies for t in reply.tokens]))
        self.model, self.split = AveragedWeights(network), SingleProcess()
        adam = AdamW(self.model.weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
        self.optimizers = [adam]

    def batches(self, rng: np.random.Generator) -> Sequence[Sequence[Segment]]:
        dropped = np.flatnonzero(rng.random(len(self._replies)) < self._hparams.context_dropout)
        segments = self.segments + [[*self._no_context, self._replies[i]] for i in dropped]
        sizes = np.array([*map(count_tokens, segments)])
        max_tokens = min(self._hparams.batch_tokens, int(sizes.sum()) // _MIN_BATCHES)
        # Rows of about one length waste little on padding, and the noise varies the batches.
        order = np.argsort(sizes * rng.uniform(0.95, 1.05, len(sizes)))
        batches = _pack([segments[i] for i in order], max_tokens)
        self._updates_per_epoch = len(batches)
        return [batches[i] for i in rng.permutation(len(batches))]

    def step(self, batch: Sequence[Segment], rng: np.random.Generator) -> float:
        self.network.train()
        optimizer = self.optimizers[0]
        optimizer.zero_grad()
        value = self.backpropagate(batch)
        if not value < _DIVERGED * math.log(self.network.tokenizer.size):
            return math.inf
        warm_up = min(1, (int(self.model.updates) + 1) / _WARM_UP_UPDATES)
        optimizer.param_groups[0]["lr"] = warm_up * self._hparams.learning_rate
        torch.nn.utils.clip_grad_norm_(self.model.weights, 1)
        optimizer.step()
        self.model.update()
        return value

    def backpropagate(self, batch: Sequence[Segment]) -> float:
        """Leave the gradients of the mean loss in the weights, and return that loss."""
        return self.split.backpropagate(lambda rows: self.loss(batch[rows]), len(batch))

    def loss(self, batch: Sequence[Segment]) -> Tensor:
        tensors = self.network.collate(batch)
        if self._schedule:
            half_life = self._hparams.half_life * self._updates_per_epoch
            true_share = self._schedule(int(self.model.updates), half_life)
            log_probs = sampled_log_probs(self.network, tensors, true_share)
        else:
            log_probs = self.network.teacher_forced_log_probs(tensors)
        return self.per_token(-log_probs.sum(), tensors)

    def per_token(self, summed: Tensor, tensors: TensorBatch) -> Tensor:
        """Divide by the scored tokens of the whole batch, of which this may be a shard."""
        count = _count_targets(tensors)
        return self.split.weighted(summed / count, count)

    @torch.no_grad()
    def measure(self) -> float | None:
        """Return the mean log-probability of a held-out token."""
        self.network.eval()
        total = count = 0.0
        with self.model.in_use():
            for tensors in map(self.network.collate, self._held_out):
                total += self.network.teacher_forced_log_probs(tensors).sum().item()
                count += _count_targets(tensors)
        return total / count if count else None

    def finish(self) -> Network:
        """Return the network, on the CPU, with its averaged weights."""
        self.model.swap()
        return self.network.cpu().eval()

    def _to_segments(self, dialogues: Sequence[Turns]) -> list[Segment]:
        encoded = ([*map(self.network.encode_turn, turns)] for turns in dialogues)
        return [segment for dialogue in encoded for segment in self.network.segments(dialogue)]

    def _validation_batches(self, segments: list[Segment]) -> list[list[Segment]]:
        random.Random(0).shuffle(segments)
        max_tokens = _HELD_OUT_BATCHES * self._hparams.batch_tokens
        count = int(np.searchsorted(np.cumsum([*map(count_tokens, segments)]), max_tokens)) + 1
        return _pack(sorted(segments[:count], key=count_tokens), self._hparams.batch_tokens)


def _pack(segments: Sequence[Segment], max_tokens: int) -> list[list[Segment]]:
    batches: list[list[Segment]] = []
    room = 0
    for segment in segments:
        if (room := room - count_tokens(segment)) < 0 or len(batches[-1]) == _MAX_ROWS:
            batches.append([])
            room = max_tokens - count_tokens(segment)
        batches[-1].append(segment)
    return batches


def _count_targets(tensors: TensorBatch) -> int:
    return int((tensors.targets != IGNORE_INDEX).sum())
