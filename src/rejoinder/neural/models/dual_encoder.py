"""The dual encoder of Lowe et al. 2015, "The Ubuntu Dialogue Corpus".

One LSTM reads the context into q and the reply into a. The chance that the reply is the true one
is sigmoid(q'Ma + b). The paper starts from GloVe; here word vectors come from the team's own text.

Shapes: B examples, T steps, N negatives, V tokens, H dimensions of an embedding and of a state.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, softplus

from rejoinder.ranking.dual_encoder import Lstm, Sequences

DIMENSIONS = 96
_LONGEST_MEMORY = 60  # steps


class DualEncoderNetwork(nn.Module):
    word_dropout = 0.15

    def __init__(self, word_vectors: Tensor, negatives: int) -> None:
        """`word_vectors` [V, H] are the embeddings to start from."""
        super().__init__()
        self.embeddings = nn.Parameter(word_vectors.clone())
        self.lstm = nn.LSTM(DIMENSIONS, DIMENSIONS, batch_first=True)
        self.matrix = nn.Parameter(torch.eye(DIMENSIONS))
        self.bias = nn.Parameter(torch.tensor([-math.log(negatives)]))
        self._start_as_running_means()

    @torch.no_grad()
    def _start_as_running_means(self) -> None:
        """Make each cell a fading sum of its input, with a memory of its own length.

        The untrained network then already compares bags of words, which saves most of the epochs.
        """
        weights = dict(self.lstm.named_parameters())
        for weight in weights.values():
            weight.mul_(0.3)
        memory = torch.empty(DIMENSIONS).uniform_(2, _LONGEST_MEMORY).log()
        enter, keep, _, leave = weights["bias_ih_l0"].view(4, DIMENSIONS)
        enter -= memory / 2
        keep += memory
        leave += 1
        weights["weight_ih_l0"].view(4, DIMENSIONS, -1)[2] += torch.eye(DIMENSIONS)

    def encode(self, texts: Sequences) -> Tensor:
        """[B, T] -> [B, H], the state at the last real token. Padding only comes after it."""
        embedded = embedding(torch.from_numpy(texts.ids), self.embeddings)
        if self.training:  # Whole words are dropped, so that no single word identifies a pair.
            embedded = embedded * dropout(torch.ones(*texts.ids.shape, 1), self.word_dropout)
        states: Tensor = self.lstm(embedded)[0]  # [B, T, H]; packing would be far slower on a CPU
        return states[torch.arange(len(states)), torch.from_numpy(texts.lengths - 1)]

    def forward(self, contexts: Sequences, replies: Sequences) -> Tensor:
        """Return the logits [contexts, replies]."""
        q, a = self.encode(contexts), self.encode(replies)
        logits: Tensor = q @ self.matrix @ a.T + self.bias
        return logits

    def export(self) -> Lstm:
        weights = {name: w.detach().numpy() for name, w in self.lstm.named_parameters()}
        return Lstm(
            self.embeddings.detach().numpy(),
            weights["weight_ih_l0"].T.copy(),
            weights["weight_hh_l0"].T.copy(),
            weights["bias_ih_l0"] + weights["bias_hh_l0"],
        )


def sampled_loss(logits: Tensor, negatives: Tensor) -> Tensor:
    """Return the binary cross-entropy of each true pair and its false ones, summed, per example.

    `logits` [B, B] has the true pairs on its diagonal. `negatives` [B, B] counts how often each
    reply was drawn as a false one for each context.
    """
    return (softplus(-logits.diagonal()) + (negatives * softplus(logits)).sum(1)).mean()
