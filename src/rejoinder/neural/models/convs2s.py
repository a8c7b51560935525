"""ConvS2S: gated convolutions on both sides, with attention in every decoder layer.

Gehring et al. 2017, "Convolutional Sequence to Sequence Learning". Beyond the paper, a context's
positions are numbered from its end as well as from its start, since a reply answers the end.
The cache holds each decoder layer's last K - 1 inputs.
Shapes: B rows, S context tokens, T reply tokens, D width, K kernel width.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, pad
from torch.nn.utils.parametrizations import weight_norm

from rejoinder.neural.generator import Tokenizer
from rejoinder.neural.layers.recurrent import positions_from_end
from rejoinder.neural.models.network import (
    MAX_REPLY_TOKENS,
    Hyperparameters,
    Network,
    Segment,
    State,
    TiedVocabulary,
)

KERNEL = 3
_SQRT_HALF = math.sqrt(0.5)  # keeps the variance of a sum of two


class GatedConvolution(nn.Module):
    def __init__(self, width: int, keep: float) -> None:
        super().__init__()
        self.linear = _linear(KERNEL * width, 2 * width, 4 * keep)

    def forward(self, padded: Tensor) -> Tensor:
        """[B, T + K - 1, D] -> [B, T, D]"""
        length = padded.shape[1] - KERNEL + 1
        return glu(self.linear(torch.cat([padded[:, k : k + length] for k in range(KERNEL)], -1)))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, keep: float) -> None:
        super().__init__()
        self.convolution = GatedConvolution(width, keep)
        self.query, self.answer = _linear(width, width), _linear(width, width)

    def forward(self, padded: Tensor, g: Tensor, source: tuple[Tensor, ...]) -> Tensor:
        """[B, T + K - 1, D], and the target's embeddings [B, T, D] -> [B, T, D]"""
        z, values, mask = source
        h = self.convolution(padded)
        energies = ((self.query(h) + g) * _SQRT_HALF) @ z.mT  # [B, T, S]
        attention = energies.masked_fill(~mask[:, None], -torch.inf).softmax(-1)
        attended: Tensor = (h + self.answer(attention @ values)) * _SQRT_HALF
        return attended


class ConvS2S(Network):
    defaults = Hyperparameters(width=192, layers=3, context_tokens=64, dropout=0.1)

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__(tokenizer, hparams)
        width, keep, layers = hparams.width, 1 - hparams.dropout, range(hparams.layers)
        self.vocabulary = TiedVocabulary(tokenizer.size, width)
        self.from_start = _position_embedding(hparams.context_tokens, width)
        self.from_end = _position_embedding(hparams.context_tokens, width)
        self.reply_places = _position_embedding(MAX_REPLY_TOKENS + 1, width)
        self.into_encoder, self.out_of_encoder = _linear(width, width, keep), _linear(width, width)
        self.into_decoder, self.out_of_decoder = _linear(width, width, keep), _linear(width, width)
        self.encoder = nn.ModuleList(GatedConvolution(width, keep) for _ in layers)
        self.decoder = nn.ModuleList(DecoderLayer(width, keep) for _ in layers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Support pickling, which distributed training needs and weight normalisation prevents."""
        weights = self.state_dict(keep_vars=True)
        return _unpickle, (self.tokenizer, self.hparams, weights, self.training)

    def begin(self, contexts: Sequence[Segment]) -> State:
        tokens, mask = self.padded_contexts(contexts)
        from_start = self.from_start.weight[: tokens.shape[1]]
        positions = from_start + self.from_end(positions_from_end(mask))
        e = self.dropout(self.vocabulary(tokens) + positions * _SQRT_HALF)  # [B, S, D]
        h = self.into_encoder(e)
        for convolution in self.encoder:
            h = h * mask[..., None]
            padded = pad(self.dropout(h), (0, 0, KERNEL // 2, KERNEL // 2))
            h = (h + convolution(padded)) * _SQRT_HALF
        z = self.out_of_encoder(h)
        if z.requires_grad:  # Every decoder layer sends the encoder a gradient.
            z.register_hook(lambda gradient: gradient / len(self.decoder))
        values = (z + e) * (_SQRT_HALF * mask.sum(1).sqrt())[:, None, None]
        caches = [z.new_zeros(len(z), KERNEL - 1, self.hparams.width)] * len(self.decoder)
        return State((tokens.new_zeros(len(z)), *caches), (z, values, mask))

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        offset, *caches = state.own  # [B], and for each layer [B, K - 1, D]
        positions = offset[:, None] + torch.arange(tokens.shape[1], device=tokens.device)
        g = self.vocabulary(tokens) + self.reply_places(positions.clamp(max=MAX_REPLY_TOKENS))
        g = self.dropout(g)
        h = self.into_decoder(g)
        for depth, layer in enumerate(self.decoder):
            padded = torch.cat([caches[depth], self.dropout(h)], 1)
            caches[depth] = padded[:, 1 - KERNEL :]
            h = (h + layer(padded, g, state.shared)) * _SQRT_HALF
        return self.out_of_decoder(h), state._replace(own=(offset + tokens.shape[1], *caches))


def _unpickle(
    tokenizer: Tokenizer, hparams: Hyperparameters, weights: dict[str, Tensor], is_training: bool
) -> ConvS2S:
    """Rebuild a network around these very tensors, since an optimizer may hold them too."""
    with torch.random.fork_rng(devices=[]):
        network = ConvS2S(tokenizer, hparams)
    network.load_state_dict(weights, assign=True)
    return network.train(is_training)


def _linear(inputs: int, outputs: int, gain: float = 1) -> nn.Module:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=math.sqrt(gain / inputs))
    nn.init.zeros_(layer.bias)
    weight_norm(layer)
    return layer


def _position_embedding(count: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.1)
    return embedding
