"""Self-critical training: a sampled summary is made likelier if it beats the greedy one.

Rennie et al. 2017, "Self-critical Sequence Training for Image Captioning", mixed with likelihood
as in Paulus, Xiong and Socher 2017. The reward is ROUGE-L. Shapes: B sources, T tokens.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rejoinder.core.options import TrainingOptions
from rejoinder.examples.turns import Corpus, Turns
from rejoinder.metrics.rouge import longest_common_subsequence
from rejoinder.neural.models.network import Coded, Network, Passage, State
from rejoinder.neural.models.pointer import Pointer
from rejoinder.neural.training.device import device_named
from rejoinder.neural.training.likelihood import LikelihoodTask
from rejoinder.neural.training.loop import LoopConfig, Trained
from rejoinder.text.tokens import words

_BATCHES_AN_EPOCH = 100  # Rewards drift quickly, so they are checked often.
_PATIENCE = 4
_BATCH_GROWTH = 2  # The gradient is noisier than the likelihood's.


class SelfCriticalTask(LikelihoodTask):
    network: Pointer

    def __init__(
        self, network: Pointer, dialogues: Sequence[Turns], held_out: Sequence[Turns], limit: int
    ) -> None:
        """A sample ends after `limit` tokens."""
        recipe = network.recipe
        super().__init__(network, dialogues, held_out)
        self._recipe = replace(
            recipe,
            learning_rate=recipe.reinforcement_rate,
            batch_tokens=_BATCH_GROWTH * recipe.batch_tokens,
            context_dropout=0,
        )
        self._limit = limit
        network.decoder.cells.dropout = 0  # as in `loss`; cuDNN cannot train an LSTM in eval mode
        self.before = self.measure()

    def batches(self, rng: np.random.Generator) -> Sequence[Sequence[Passage]]:
        return super().batches(rng)[:_BATCHES_AN_EPOCH]

    def loss(self, batch: Sequence[Passage]) -> Tensor:
        network, gamma = self.network, self.network.recipe.gamma
        network.dropout.eval()  # A sample must be scored by the distribution that it came from.
        state, truths = network.begin([p[:-1] for p in batch]), [p[-1] for p in batch]
        greedy, sampled = self._written(state), self._written(state, at_random=True)
        lesson = network.replying(state, truths)
        reinforced = self_critical_loss(
            network.taught_log_probs(network.replying(state, sampled)).sum(1),
            self._rewards(sampled, truths),
            self._rewards(greedy, truths),
        )
        mixed = gamma * reinforced - (1 - gamma) * network.taught_log_probs(lesson).sum()
        return self.per_token(mixed, lesson)

    @torch.no_grad()
    def measure(self) -> float | None:
        """Return the mean reward of the greedy summaries of held-out sources."""
        self.network.eval()
        rewards: list[float] = []
        with self.model.in_use():
            for batch in self._held_out:
                written = self._written(self.network.begin([passage[:-1] for passage in batch]))
                rewards += self._rewards(written, [passage[-1] for passage in batch])
        return sum(rewards) / len(rewards) if rewards else None

    def likelihood(self) -> float | None:
        return super().measure()

    @torch.no_grad()
    def _written(self, state: State, at_random: bool = False) -> list[Coded]:
        """Write on from a state that the loss goes on to use. Rows leave as they end."""
        network, rows = self.network, list(range(len(state.own[0])))
        written: list[list[int]] = [[] for _ in rows]
        tokens = torch.full([len(rows)], network.cue)
        while rows and len(written[rows[0]]) < self._limit:
            log_probs, state = network.step(state, tokens)
            tokens = _drawn(log_probs) if at_random else log_probs.argmax(1)
            for row, token in zip(rows, tokens.tolist(), strict=True):
                written[row].append(token)
            if len(live := (tokens != network.tokenizer.end).nonzero()[:, 0]) < len(rows):
                rows, tokens = [rows[i] for i in live.tolist()], tokens[live]
                state = network.reorder(state, live)
        return [Coded([], own, is_taught=True) for own in written]

    def _rewards(self, written: Sequence[Coded], truths: Sequence[Coded]) -> list[float]:
        decode = self.network.tokenizer.decode
        pairs = zip(written, truths, strict=True)
        return [reward(decode(own.tokens), decode(truth.tokens)) for own, truth in pairs]


def reinforced(
    start: Pointer,
    corpus: Corpus,
    limit: int,
    options: TrainingOptions,
    train: Callable[[Callable[[], SelfCriticalTask], LoopConfig], Trained[SelfCriticalTask]],
) -> tuple[Network, float] | None:
    """Return the network and its held-out log-likelihood, or None if its reward did not rise."""

    def task() -> SelfCriticalTask:
        network = copy.deepcopy(start).to(device_named(options.device))
        return SelfCriticalTask(network, corpus.dialogues, corpus.held_out, limit)

    trained = train(task, LoopConfig(start.recipe.epochs, options.seed, _PATIENCE))
    if trained.task.before is not None and trained.measure <= trained.task.before:
        return None
    likelihood = trained.task.likelihood()
    return trained.task.finish(), -math.inf if likelihood is None else likelihood


def self_critical_loss(
    log_probs: Tensor, rewards: Sequence[float], baselines: Sequence[float]
) -> Tensor:
    """Sum (r(greedy) - r(sample)) log p(sample) over the B samples."""
    return (log_probs.new_tensor(baselines) - log_probs.new_tensor(rewards)) @ log_probs


def reward(summary: str, truth: str) -> float:
    """ROUGE-L's F1, over words."""
    ours, theirs = words(summary), words(truth)
    return 2 * longest_common_subsequence(ours, theirs) / (len(ours) + len(theirs) or 1)


def _drawn(log_probs: Tensor) -> Tensor:
    """One draw for each row, where `multinomial` makes one for each token."""
    mass = log_probs.exp().cumsum(1)
    return torch.searchsorted(mass, torch.rand(len(mass), 1) * mass[:, -1:])[:, 0]
