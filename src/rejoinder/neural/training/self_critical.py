"""Self-critical training: a sampled summary is made likelier if it beats the greedy one.

Rennie et al. 2017, "Self-critical Sequence Training for Image Captioning", mixed with likelihood
as in Paulus, Xiong and Socher 2017. The reward is ROUGE-L. Shapes: B sources, T tokens.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from rejoinder.examples.turns import Turns
from rejoinder.metrics.word_overlap import longest_common_subsequence
from rejoinder.neural.models.network import EncodedTurn, Network, Segment, State
from rejoinder.neural.training.likelihood import LikelihoodTask
from rejoinder.text.tokens import words

_BATCHES_PER_EPOCH = 100  # Rewards drift quickly, so they are checked often.
_BATCH_GROWTH = 2  # The gradient is noisier than the likelihood's.


class SelfCriticalTask(LikelihoodTask):
    def __init__(
        self,
        network: Network,
        dialogues: Sequence[Turns],
        held_out: Sequence[Turns],
        max_tokens: int,
    ) -> None:
        """A sample ends after `max_tokens` tokens."""
        hparams = network.hparams
        super().__init__(network, dialogues, held_out)
        self._hparams = replace(
            hparams,
            learning_rate=hparams.self_critical.learning_rate,
            batch_tokens=_BATCH_GROWTH * hparams.batch_tokens,
            context_dropout=0,
        )
        self._max_tokens = max_tokens
        for module in network.modules():
            if isinstance(module, nn.RNNBase):
                module.dropout = 0  # as in `loss`; cuDNN cannot train an LSTM in eval mode
        self.initial_reward = self.measure()

    def batches(self, rng: np.random.Generator) -> Sequence[Sequence[Segment]]:
        return super().batches(rng)[:_BATCHES_PER_EPOCH]

    def loss(self, batch: Sequence[Segment]) -> Tensor:
        network, gamma = self.network, self.network.hparams.self_critical.gamma
        network.dropout.eval()  # A sample must be scored by the distribution that it came from.
        state, truths = network.begin([s[:-1] for s in batch]), [s[-1] for s in batch]
        greedy, sampled = self._generate(state), self._generate(state, at_random=True)
        tensors = network.collate_replies(state, truths)
        reinforce = self_critical_loss(
            network.teacher_forced_log_probs(network.collate_replies(state, sampled)).sum(1),
            self._rewards(sampled, truths),
            self._rewards(greedy, truths),
        )
        mixed = gamma * reinforce - (1 - gamma) * network.teacher_forced_log_probs(tensors).sum()
        return self.per_token(mixed, tensors)

    @torch.no_grad()
    def measure(self) -> float | None:
        """Return the mean reward of the greedy summaries of held-out sources."""
        self.network.eval()
        rewards: list[float] = []
        with self.model.in_use():
            for batch in self._held_out:
                outputs = self._generate(self.network.begin([segment[:-1] for segment in batch]))
                rewards += self._rewards(outputs, [segment[-1] for segment in batch])
        return sum(rewards) / len(rewards) if rewards else None

    def likelihood(self) -> float | None:
        """Return the mean log-probability of a held-out token."""
        return super().measure()

    @torch.no_grad()
    def _generate(self, state: State, at_random: bool = False) -> list[EncodedTurn]:
        """Generate a reply for each row, leaving `state` usable. Rows drop out as they end."""
        network, rows = self.network, list(range(len(state.own[0])))
        outputs: list[list[int]] = [[] for _ in rows]
        tokens = torch.full([len(rows)], network.cue)
        while rows and len(outputs[rows[0]]) < self._max_tokens:
            log_probs, state = network.step(state, tokens)
            tokens = _sample(log_probs) if at_random else log_probs.argmax(1)
            for row, token in zip(rows, tokens.tolist(), strict=True):
                outputs[row].append(token)
            if len(live := (tokens != network.tokenizer.end).nonzero()[:, 0]) < len(rows):
                rows, tokens = [rows[i] for i in live.tolist()], tokens[live]
                state = network.reorder(state, live)
        return [EncodedTurn([], output, is_taught=True) for output in outputs]

    def _rewards(
        self, outputs: Sequence[EncodedTurn], truths: Sequence[EncodedTurn]
    ) -> list[float]:
        decode = self.network.tokenizer.decode
        pairs = zip(outputs, truths, strict=True)
        return [reward(decode(output.tokens), decode(truth.tokens)) for output, truth in pairs]


def self_critical_loss(
    log_probs: Tensor, rewards: Sequence[float], baselines: Sequence[float]
) -> Tensor:
    """Sum (r(greedy) - r(sample)) log p(sample) over the B samples."""
    return (log_probs.new_tensor(baselines) - log_probs.new_tensor(rewards)) @ log_probs


def reward(summary: str, truth: str) -> float:
    """Return ROUGE-L's F1, over words."""
    predicted, true = words(summary), words(truth)
    return 2 * longest_common_subsequence(predicted, true) / (len(predicted) + len(true) or 1)


def _sample(log_probs: Tensor) -> Tensor:
    """Draw a token for each row. Unlike `multinomial`, it needs one random number a row."""
    mass = log_probs.exp().cumsum(1)
    return torch.searchsorted(mass, torch.rand(len(mass), 1) * mass[:, -1:])[:, 0]
