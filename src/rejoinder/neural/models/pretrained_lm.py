"""A published causal language model, such as SmolLM2 or GPT-2, as a generator.

Radford et al. 2019, "Language Models are Unsupervised Multitask Learners"; Ben Allal et al. 2025,
"SmolLM2". A dialogue is a transcript with a line for each turn. Fine-tuning changes only the top
`layers`, which halves its cost. Shapes: B rows, T new tokens, M tokens read, D width.
"""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple, Self

import tokenizers
import torch
from torch import Tensor, nn

from rejoinder.core.arrays import Arrays
from rejoinder.core.errors import InputError
from rejoinder.neural import hub
from rejoinder.neural.generator import Tokenizer
from rejoinder.neural.models.language_model import LanguageModel
from rejoinder.neural.models.network import Hyperparameters, Segment
from rejoinder.neural.weights import load_weights, round_as_saved, to_float16, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.subwords import packed, spaced, unpacked

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-135M"
FAMILY = "gpt2", "gpt_neox", "llama", "qwen2"
_LOADER = "AutoModelForCausalLM"
_LABELS = {"customer": "Customer:", "agent": "Agent:", "nobody": "Elsewhere:"}
_LINE_BREAK = " ¶"  # A real one would end the turn.


class TranscriptTokenizer:
    """A published byte-level tokenizer, which ends a turn with a line break."""

    def __init__(self, pieces: tokenizers.Tokenizer) -> None:
        pieces.no_padding()
        pieces.no_truncation()
        pieces.encode_special_tokens = True  # A customer's "<|endoftext|>" is only text.
        self._pieces = pieces
        self.size: int = pieces.get_vocab_size()
        self.end, *more = self._ids("\n") or [0, 0]
        if more or pieces.decode([self.end]) != "\n":
            raise InputError("The model has no token for a line break. Give --base another one.")

    @cached_property
    def unwritable(self) -> Sequence[int]:
        """The special tokens, which decode to nothing, and the others that break a line."""
        texts = self._pieces.decode_batch([[token] for token in range(self.size)])
        return [i for i, text in enumerate(texts) if i != self.end and (not text or "\n" in text)]

    def marker(self, speaker: str) -> list[int]:
        return self._ids(_LABELS[speaker])

    def encode(self, text: str) -> list[int]:
        return self._ids(spaced(text.replace("\n", _LINE_BREAK))) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._pieces.decode(tokens)).replace(_LINE_BREAK, "\n").removeprefix(" ")

    def save(self) -> Arrays:
        return packed(self._pieces)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(unpacked(arrays))

    def _ids(self, text: str) -> list[int]:
        return list(self._pieces.encode(text, add_special_tokens=False).ids)


class Past(NamedTuple):
    cache: Any  # each layer's keys and values, or None before anything is read
    mask: Tensor  # [B, M]; padding is on the left


class PretrainedLm(LanguageModel):
    defaults = Hyperparameters(
        layers=8,
        context_tokens=160,
        dropout=0,
        context_dropout=0.1,
        learning_rate=0.001,
        batch_tokens=400,
        epochs=3,
    )

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters, model: Any) -> None:
        super().__init__(tokenizer, hparams)
        self.model = model.requires_grad_(False)
        (layers,) = (
            part for part in model.base_model.children() if isinstance(part, nn.ModuleList)
        )
        layers[-hparams.layers :].requires_grad_(True)

    @classmethod
    def fresh(cls, tokenizer: Tokenizer, hparams: Hyperparameters, base: str | None = None) -> Self:
        """Fetch the published model. Its own tokenizer replaces the given one."""
        base = DEFAULT_BASE if base is None else base
        model, pieces = hub.fetch(base, "language model", _LOADER, FAMILY)
        round_as_saved(model)
        return cls(TranscriptTokenizer(pieces), hparams, model).eval()

    def init_output_bias(self, tokens: Tensor) -> None:
        """Leave the published output layer as it is."""

    def initial_state(self, rows: int) -> Past:
        return Past(None, torch.ones(rows, 0, dtype=torch.bool, device=self.device))

    def begin(self, contexts: Sequence[Segment]) -> Past:
        tokens, mask = self.padded([self.stream(context)[::-1] for context in contexts])
        return self._read(None, tokens.flip(1), mask.flip(1))[1]

    def advance(self, state: Past, tokens: Tensor) -> tuple[Tensor, Past]:
        mask = torch.cat([state.mask, torch.ones_like(tokens, dtype=torch.bool)], 1)
        return self._read(state.cache, tokens, mask)

    def predict(self, features: Tensor) -> Tensor:
        logits: Tensor = self.model.get_output_embeddings()(features)
        return logits[..., : self.tokenizer.size].log_softmax(-1)  # Any further rows are padding.

    def reorder(self, state: Past, rows: Tensor) -> Past:
        rows = rows.to(self.device)
        state.cache.reorder_cache(rows)
        return Past(state.cache, state.mask[rows])

    def _read(self, cache: Any, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Past]:
        positions = (mask.cumsum(1) - 1).clamp(0, self.model.config.max_position_embeddings - 1)
        output = self.model.base_model(
            input_ids=tokens,
            attention_mask=mask.long(),
            position_ids=positions[:, -tokens.shape[1] :],
            cache=cache,
            use_cache=True,
        )
        return output.last_hidden_state, Past(output.cache, mask)  # [B, T, D]

    def save(self) -> Saved:
        return Saved.of_parts(
            recipe=Saved(asdict(self.hparams), {}),
            model=Saved(hub.config_of(self.model), to_float16(weights_of(self.model))),
            tokenizer=Saved({}, self.tokenizer.save()),
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        model = hub.rebuilt(_LOADER, saved.config["model"])
        load_weights(model, saved.part("model").arrays)
        tokenizer = TranscriptTokenizer.load(saved.part("tokenizer").arrays)
        return cls(tokenizer, Hyperparameters(**saved.config["recipe"]), model).eval()
