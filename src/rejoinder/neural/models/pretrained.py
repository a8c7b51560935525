"""Two towers over a sentence encoder, blended with the n-gram model.

Each message is encoded alone, so it is encoded once however many contexts it is in. A context's
vector is a learned map of its fields' mean vectors. For a context x and a reply y,

    score = (1 - share) * n-gram score + share * (cos(h_x, h_y) - genericness(y))

with genericness as in `ranking/smart_reply/model.py`.
Shapes: B examples, F fields, D dimensions.
"""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize

from rejoinder.core.arrays import Arrays, Floats, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.neural.models.sentence_encoder import SentenceEncoder, pooled
from rejoinder.neural.weights import load_weights, to_float16, weights_of
from rejoinder.ranking.smart_reply.features import FIELDS, TURN, turn_hashes
from rejoinder.ranking.smart_reply.model import SmartReply, genericness
from rejoinder.store.models import Saved

_TEXT_FIELDS = FIELDS[:TURN]
_TURN_BUCKETS = 256
_DROPOUT = 0.3
_INITIAL_GATE = 0.1
_GENERICNESS_SCALE = 4.0
_CACHED_TEXTS = 8192
_CHUNK = 512  # texts whose states are in memory at once

States = Callable[[Sequence[str]], list[Tensor]]


def texts_of(contexts: Iterable[Context], replies: Iterable[str] = ()) -> list[str]:
    """Return each distinct text that the towers would read."""
    messages = (text for c in contexts for field in _TEXT_FIELDS for text in field.texts(c))
    return list(dict.fromkeys([*messages, *replies]))


class PretrainedNetwork(nn.Module):
    """The towers. Untrained, they score a reply by how close it is in meaning to the context."""

    centre: Tensor

    def __init__(self, encoder: SentenceEncoder) -> None:
        super().__init__()
        size, fields = encoder.dimensions, len(_TEXT_FIELDS)
        self.top = copy.deepcopy(encoder.top)
        self.register_buffer("centre", torch.zeros(size))  # what all of the team's texts share
        self.gates = nn.Parameter(torch.full((fields, size), _INITIAL_GATE))
        self.context_map = nn.Parameter(torch.zeros(fields * size, size))
        self.reply_map = nn.Parameter(torch.zeros(size, size))
        self.turns = nn.Parameter(torch.zeros(_TURN_BUCKETS, size))

    def contexts(self, contexts: Sequence[Context], vectors: Mapping[str, Tensor]) -> Tensor:
        """Return h_x [B, D], given the pooled vector of each of their texts."""
        indexes = {text: i for i, text in enumerate(texts_of(contexts))}
        bags = [[indexes[t] for t in field.texts(c)] for c in contexts for field in _TEXT_FIELDS]
        messages = torch.stack([*(vectors[text] for text in indexes), self.centre])  # never empty
        fields = normalize(_sums(bags, normalize(messages - self.centre)))
        weights = torch.tensor([[field.weight] for field in _TEXT_FIELDS])
        fields = fields.view(len(contexts), len(_TEXT_FIELDS), -1) * weights  # [B, F, D]
        fields = dropout(fields, _DROPOUT, self.training)
        buckets = [[h % _TURN_BUCKETS for h in turn_hashes(c.turn)] for c in contexts]
        mapped = fields.flatten(1) @ self.context_map
        return normalize((fields * self.gates).sum(1) + mapped + _sums(buckets, self.turns) / 2)

    def replies(self, vectors: Tensor) -> Tensor:
        """Return h_y [B, D], given the replies' pooled vectors."""
        vectors = dropout(normalize(vectors - self.centre), _DROPOUT / 3, self.training)
        return normalize(vectors + vectors @ self.reply_map)


@dataclass(frozen=True)
class Pretrained:
    ngrams: SmartReply
    encoder: SentenceEncoder
    network: PretrainedNetwork  # frozen
    sample_contexts: Floats  # [samples, D], from training
    share: float
    states: States | None = None  # While tuning, the learner has most texts' states at hand.

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        if not replies:
            return np.zeros(0, np.float32)
        index = self._index(torch.stack([*map(self._pooled, replies)]))
        return self._blend(self.ngrams.score(context, replies), context, index)

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        replies = [own[0].reply for own in examples_by_wording]
        states = self.states or self.encoder.states
        chunks = (replies[start : start + _CHUNK] for start in range(0, len(replies), _CHUNK))
        if len(replies) > _CHUNK:
            vectors = torch.cat([pooled(self.network.top, states(chunk)) for chunk in chunks])
        else:  # Templates are indexed again whenever a lead changes one.
            vectors = torch.stack([*map(self._pooled, replies)])
        return self.ngrams.index(examples_by_wording) | nest("encoded", self._index(vectors))

    def search(self, context: Context, index: Arrays) -> Floats:
        return self._blend(self.ngrams.search(context, index), context, unnest("encoded", index))

    def _index(self, vectors: Tensor) -> Arrays:
        h_y = self.network.replies(vectors).numpy()
        generic = genericness(h_y, self.sample_contexts, _GENERICNESS_SCALE)
        return {"vectors": h_y, "crowding": generic}

    def _blend(self, by_ngrams: Floats, context: Context, index: Arrays) -> Floats:
        fit = index["vectors"] @ self._encoded(context) - index["crowding"]
        return np.asarray((1 - self.share) * by_ngrams + self.share * fit, np.float32)

    @cached_property
    def _pooled(self) -> Callable[[str], Tensor]:
        """Encode one text. It is cached, since each turn brings the earlier messages again."""
        top, state, states = self.network.top, self.encoder.state, self.states

        @lru_cache(_CACHED_TEXTS)
        def encode(text: str) -> Tensor:
            return pooled(top, states([text]) if states else [state(text)])[0]

        return encode

    @cached_property
    def _encoded(self) -> Callable[[Context], Floats]:
        network, vector = self.network, self._pooled

        @lru_cache(maxsize=64)
        def encode(context: Context) -> Floats:
            vectors = {text: vector(text) for text in texts_of([context])}
            return network.contexts([context], vectors)[0].numpy()

        return encode

    def save(self) -> Saved:
        return Saved.of_parts(
            ngrams=self.ngrams.save(),
            encoder=self.encoder.save(),
            network=Saved({}, to_float16(weights_of(self.network))),
            blend=Saved({"share": self.share}, {"crowd": self.sample_contexts}),
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        encoder, blend = SentenceEncoder.load(saved.part("encoder")), saved.part("blend")
        network = PretrainedNetwork(encoder).eval().requires_grad_(False)
        load_weights(network, saved.part("network").arrays)
        ngrams = SmartReply.load(saved.part("ngrams"))
        return cls(ngrams, encoder, network, blend.arrays["crowd"], blend.config["share"])


def _sums(bags: Sequence[Sequence[int]], table: Tensor) -> Tensor:
    rows = torch.tensor([row for bag in bags for row in bag], dtype=torch.long)
    ends = torch.tensor([0, *map(len, bags)]).cumsum(0)
    return nn.functional.embedding_bag(rows, table, ends, mode="sum", include_last_offset=True)
