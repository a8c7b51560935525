"""A policy that chooses the sibling penalty for each input.

Li, Monroe and Jurafsky 2016, "A Simple, Fast Diverse Decoding Algorithm for Neural Generation".
The input is encoded as the mean embedding of the turn to be answered.
It is trained by REINFORCE, and the generator stays as it is. Shapes: B inputs, D width, R rates.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from rejoinder.examples.turns import Exchange, Turns, prompt
from rejoinder.neural.weights import descend, load_weights, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.subwords import Subwords

RATES = tuple(step / 20 for step in range(21))
_WIDTH = 32
_MAX_CHARACTERS = 1000
_LEARNING_RATE = 0.01

Reward = Callable[[Sequence[Exchange], Sequence[float]], Sequence[float]]
"""Decodes each case at the rate given for it, and scores the reply."""


class RatePolicy(nn.Module):
    def __init__(self, tokenizer: Subwords) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self.encoder = nn.EmbeddingBag(tokenizer.size, _WIDTH)
        self.choice, self.baseline = nn.Linear(_WIDTH, len(RATES)), nn.Linear(_WIDTH, 1)
        for weight in (*self.choice.parameters(), *self.baseline.parameters()):
            nn.init.zeros_(weight)

    def forward(self, contexts: Sequence[Turns]) -> tuple[Tensor, Tensor]:
        """Return log pi(rate | x) [B, R], and the expected reward [B]."""
        texts = (prompt(context)[-_MAX_CHARACTERS:] for context in contexts)
        bags = [self._tokenizer.encode(text) for text in texts]
        tokens = torch.tensor([token for bag in bags for token in bag], dtype=torch.long)
        h = self.encoder(tokens, torch.tensor([0, *accumulate(map(len, bags[:-1]))]))  # [B, D]
        return self.choice(h).log_softmax(1), self.baseline(h.detach())[:, 0]

    @torch.no_grad()
    def rates(self, contexts: Sequence[Turns]) -> list[float]:
        return [RATES[index] for index in self(contexts)[0].argmax(1).tolist()]

    def save(self) -> Saved:
        return Saved.of_parts(
            network=Saved({}, weights_of(self)), tokenizer=Saved({}, self._tokenizer.save())
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        with torch.random.fork_rng(devices=[]):
            policy = cls(Subwords.load(saved.part("tokenizer").arrays))
        load_weights(policy, saved.part("network").arrays)
        return policy


def policy_loss(log_probs: Tensor, baselines: Tensor, rewards: Tensor) -> Tensor:
    """Return the REINFORCE loss plus the baseline's squared error. All arguments are [B]."""
    advantages = rewards - baselines
    return (advantages.square() - advantages.detach() * log_probs).mean()


class PolicyTask:
    def __init__(
        self, policy: RatePolicy, cases: Sequence[Exchange], reward: Reward, batch: int
    ) -> None:
        self.model, self._cases, self._reward, self._batch = policy, cases, reward, batch
        self.optimizers = [torch.optim.Adam(policy.parameters(), _LEARNING_RATE)]

    def batches(self, rng: np.random.Generator) -> Sequence[Sequence[Exchange]]:
        cases = [self._cases[index] for index in rng.permutation(len(self._cases))]
        return [cases[start : start + self._batch] for start in range(0, len(cases), self._batch)]

    def step(self, batch: Sequence[Exchange], rng: np.random.Generator) -> float:
        log_probs, baselines = self.model([case.context for case in batch])
        drawn = log_probs.exp().multinomial(1)
        rewards = self._reward(batch, [RATES[index] for index in drawn[:, 0].tolist()])
        loss = policy_loss(log_probs.gather(1, drawn)[:, 0], baselines, torch.tensor(rewards))
        return descend(self.optimizers[0], loss)

    def measure(self) -> None:
        """Return no measure: these are the generator's held-out cases, too few to split again."""
