"""Teaching a generator's network by maximum likelihood."""

import math
import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rejoinder.examples.turns import NO_CONTEXT, Turns
from rejoinder.neural.layers.vocabulary import TiedVocabulary
from rejoinder.neural.models.network import UNSCORED, Lesson, Network, Passage, size
from rejoinder.neural.training.averaging import Averaged
from rejoinder.neural.training.scheduled_sampling import SCHEDULES, sampled_log_probs
from rejoinder.neural.training.splitting import Whole

_WARM_UP = 40  # updates
_MAX_ROWS = 96
_MIN_BATCHES = 8  # in an epoch, so that a small history still gets some updates
_HELD_OUT_BATCHES = 24
_WEIGHT_DECAY = 0.02
_DIVERGED = 5  # times the loss of guessing evenly


class LikelihoodTask:
    def __init__(
        self,
        network: Network,
        dialogues: Sequence[Turns],
        held_out: Sequence[Turns],
        schedule: str | None = None,
    ) -> None:
        self.network, self._recipe = network, network.recipe
        self._schedule = SCHEDULES[schedule] if schedule else None
        self._passages, self._held_out = self._cut(dialogues), self._sample(self._cut(held_out))
        self._no_context = network.newest(NO_CONTEXT)
        self._replies = [turn for passage in self._passages for turn in passage if turn.is_taught]
        self._updates_an_epoch = 1
        for layer in network.modules():
            if isinstance(layer, TiedVocabulary):
                layer.expect(torch.tensor([token for r in self._replies for token in r.tokens]))
        self.model, self.split = Averaged(network), Whole()
        self.optimizers = [
            torch.optim.AdamW(
                self.model.weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
            )
        ]

    def batches(self, rng: np.random.Generator) -> Sequence[Sequence[Passage]]:
        is_dropped = rng.random(len(self._replies)) < self._recipe.context_dropout
        bare = [[*self._no_context, self._replies[i]] for i in np.flatnonzero(is_dropped)]
        passages = self._passages + bare
        sizes = np.array([*map(size, passages)])
        most_tokens = min(self._recipe.batch_tokens, int(sizes.sum()) // _MIN_BATCHES)
        # Rows of about one length waste little on padding, and the noise varies their company.
        order = np.argsort(sizes * rng.uniform(0.95, 1.05, len(sizes)))
        batches = _packed([passages[i] for i in order], most_tokens)
        self._updates_an_epoch = len(batches)
        return [batches[i] for i in rng.permutation(len(batches))]

    def step(self, batch: Sequence[Passage], rng: np.random.Generator) -> float:
        self.network.train()
        optimizer = self.optimizers[0]
        optimizer.zero_grad()
        value = self.backpropagate(batch)
        if not value < _DIVERGED * math.log(self.network.tokenizer.size):
            return math.inf
        warmth = min(1, (int(self.model.updates) + 1) / _WARM_UP)
        optimizer.param_groups[0]["lr"] = warmth * self._recipe.learning_rate
        torch.nn.utils.clip_grad_norm_(self.model.weights, 1)
        optimizer.step()
        self.model.update()
        return value

    def backpropagate(self, batch: Sequence[Passage]) -> float:
        """Leave the gradients of the mean loss in the weights, and return that loss."""
        return self.split.backpropagate(lambda rows: self.loss(batch[rows]), len(batch))

    def loss(self, batch: Sequence[Passage]) -> Tensor:
        lesson = self.network.lesson(batch)
        if self._schedule:
            half_life = self._recipe.half_life * self._updates_an_epoch
            true_share = self._schedule(int(self.model.updates), half_life)
            return self.per_token(
                -sampled_log_probs(self.network, lesson, true_share).sum(), lesson
            )
        return self.per_token(-self.network.taught_log_probs(lesson).sum(), lesson)

    def per_token(self, summed: Tensor, lesson: Lesson) -> Tensor:
        """Divide by the scored tokens of the whole batch, of which the lesson may be a part."""
        count = _scored(lesson)
        return self.split.weighted(summed / count, count)

    @torch.no_grad()
    def measure(self) -> float | None:
        """Return the mean log-probability of a held-out token."""
        self.network.eval()
        total = count = 0.0
        with self.model.in_use():
            for lesson in map(self.network.lesson, self._held_out):
                total += self.network.taught_log_probs(lesson).sum().item()
                count += _scored(lesson)
        return total / count if count else None

    def finish(self) -> Network:
        """Return the network, on the CPU, with its averaged weights."""
        self.model.swap()
        return self.network.cpu().eval()

    def _cut(self, dialogues: Sequence[Turns]) -> list[Passage]:
        coded = ([*map(self.network.coded, turns)] for turns in dialogues)
        return [passage for dialogue in coded for passage in self.network.passages(dialogue)]

    def _sample(self, passages: list[Passage]) -> list[list[Passage]]:
        random.Random(0).shuffle(passages)
        most = _HELD_OUT_BATCHES * self._recipe.batch_tokens
        count = int(np.searchsorted(np.cumsum([*map(size, passages)]), most)) + 1
        return _packed(sorted(passages[:count], key=size), self._recipe.batch_tokens)


def _packed(passages: Sequence[Passage], most_tokens: int) -> list[list[Passage]]:
    batches: list[list[Passage]] = []
    room = 0
    for passage in passages:
        if (room := room - size(passage)) < 0 or len(batches[-1]) == _MAX_ROWS:
            batches.append([])
            room = most_tokens - size(passage)
        batches[-1].append(passage)
    return batches


def _scored(lesson: Lesson) -> int:
    return int((lesson.targets != UNSCORED).sum())
