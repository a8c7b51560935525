"""A pretrained sentence encoder of the BERT family, cut in two below its top layer.

The lower part never changes, so a text need pass through it only once, however often a copy of
the top layer is then trained on it. A text's vector is the mean of the top layer's outputs.
"""

from collections.abc import Callable, Sequence, Sized
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from rejoinder.core.arrays import Floats
from rejoinder.neural import hub
from rejoinder.neural.weights import load_weights, round_as_saved, to_float16, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.subwords import packed, unpacked

DEFAULT_BASE = "sentence-transformers/all-MiniLM-L6-v2"
_FAMILY = "bert", "roberta", "xlm-roberta", "camembert"
_MAX_TOKENS = 96
_MAX_CHARACTERS = 2000
_BATCH_SIZE = 32
_CACHED_STATES = 256
_CACHED_MEANINGS = 20_000  # The macros come again whenever a lead changes one.
# Encoders differ in how alike they find texts that have nothing in common, as these have.
_UNRELATED = (
    "The river froze early that winter.",
    "Could you pass me the salt?",
    "Our team lost the final on penalties.",
    "Prime numbers have exactly two divisors.",
    "She plays the cello in an orchestra.",
    "When does the next train leave?",
    "I repainted the kitchen yellow.",
    "Parliament passed the budget on Friday.",
)


class SentenceEncoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        """Take over a model from `transformers`, and a tokenizer from `tokenizers`."""
        self._config = hub.config_of(model)
        self._lower = model.eval().requires_grad_(False)
        model.encoder.layer, self.top = model.encoder.layer[:-1], model.encoder.layer[-1]
        self.dimensions: int = model.config.hidden_size
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(_MAX_TOKENS, model.config.max_position_embeddings - 2))
        self.state = lru_cache(_CACHED_STATES)(lambda text: self.states([text])[0])
        self._meaning = lru_cache(_CACHED_MEANINGS)(
            lambda text: pooled(self.top, [self.state(text)])[0].numpy()
        )

    @classmethod
    def fetch(cls, base: str | None) -> Self:
        base = DEFAULT_BASE if base is None else base
        model, tokenizer = hub.fetch(base, "encoder", "AutoModel", _FAMILY, add_pooling_layer=False)
        round_as_saved(model)
        return cls(model, tokenizer)

    @torch.no_grad()
    def states(self, texts: Sequence[str]) -> list[Tensor]:
        """Return the lower part's output for each text: [tokens, dimensions], in 16 bits."""
        tokens = [self._tokenizer.encode(text[:_MAX_CHARACTERS]).ids or [0] for text in texts]
        return _by_length(
            tokens, lambda batch: self._lower(torch.tensor(batch)).last_hidden_state.half()
        )

    def meanings(self, texts: Sequence[str]) -> Floats:
        """Return unit vectors from the encoder as it was published."""
        return np.array([*map(self._meaning, texts)], np.float32).reshape(-1, self.dimensions)

    @cached_property
    def baseline_cosine(self) -> float:
        vectors = self.meanings(_UNRELATED)
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())

    def save(self) -> Saved:
        return Saved.of_parts(
            lower=Saved(self._config, to_float16(weights_of(self._lower))),
            top=Saved({}, to_float16(weights_of(self.top))),
            tokenizer=Saved({}, packed(self._tokenizer)),
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        model = hub.rebuilt("AutoModel", saved.config["lower"], add_pooling_layer=False)
        encoder = cls(model, unpacked(saved.part("tokenizer").arrays))
        load_weights(encoder._lower, saved.part("lower").arrays)
        load_weights(encoder.top, saved.part("top").arrays)
        return encoder


def pooled(top: nn.Module, states: Sequence[Tensor]) -> Tensor:
    """Finish encoding with this top layer: [texts, dimensions], at length one."""
    means = _by_length(states, lambda batch: top(torch.stack(batch).float()).mean(1))
    return normalize(torch.stack(means))


def _by_length(items: Sequence[Sized], run: Callable[[list[Any]], Tensor]) -> list[Tensor]:
    """Run items of one length together, so that none is padded. Return a row for each."""
    by_length: dict[int, list[int]] = {}
    for i, item in enumerate(items):
        by_length.setdefault(len(item), []).append(i)
    rows: dict[int, Tensor] = {}
    for indexes in by_length.values():
        for start in range(0, len(indexes), _BATCH_SIZE):
            batch = indexes[start : start + _BATCH_SIZE]
            rows.update(zip(batch, run([items[i] for i in batch]), strict=True))
    return [rows[i] for i in range(len(items))]
