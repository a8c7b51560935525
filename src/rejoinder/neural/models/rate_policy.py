"""A policy that chooses the sibling penalty for each input.

Li, Monroe and Jurafsky 2016, "A Simple, Fast Diverse Decoding Algorithm for Neural Generation".
The input is encoded as the mean embedding of the turn to be answered.
Shapes: B inputs, D width, R rates.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self

import torch
from torch import Tensor, nn

from rejoinder.examples.turns import Turns, prompt
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.subwords import Subwords

RATES = tuple(step / 20 for step in range(21))
_WIDTH = 32
_MAX_CHARACTERS = 1000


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
        return [RATES[place] for place in self(contexts)[0].argmax(1).tolist()]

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


def policy_loss(log_chances: Tensor, baselines: Tensor, rewards: Tensor) -> Tensor:
    """REINFORCE on the sampled rates' log-chances, and the baseline's squared error. All [B]."""
    advantages = rewards - baselines
    return (advantages.square() - advantages.detach() * log_chances).mean()
