"""A pretrained sentence encoder of the BERT family, cut in two below its top layer.

The lower part never changes, so a text need pass through it only once, however often a copy of
the top layer is then trained on it. A text's vector is the mean of the top layer's outputs.
"""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from rejoinder.arrays import Arrays, Floats
from rejoinder.errors import InputError
from rejoinder.store.models import Saved

try:
    from tokenizers import Tokenizer
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.utils import logging
except ImportError as error:
    raise InputError(
        "The pretrained model needs an extra. In the clone, run: pip install '.[pretrained]'"
    ) from error

DEFAULT_BASE = "sentence-transformers/all-MiniLM-L6-v2"
_FAMILY = "bert", "roberta", "xlm-roberta", "camembert"
_MOST_TOKENS = 96
_MOST_CHARACTERS = 2000
_BATCH = 32
_STATES_REMEMBERED = 256
_MEANINGS_REMEMBERED = 20_000  # The macros come again whenever a lead changes one.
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
        self._config = model.config.to_dict() | {"_name_or_path": ""}
        self._lower = model.eval().requires_grad_(False)
        model.encoder.layer, self.top = model.encoder.layer[:-1], model.encoder.layer[-1]
        self.dimensions: int = model.config.hidden_size
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(_MOST_TOKENS, model.config.max_position_embeddings - 2))
        self.state = lru_cache(_STATES_REMEMBERED)(lambda text: self.states([text])[0])
        self._meaning = lru_cache(_MEANINGS_REMEMBERED)(
            lambda text: pooled(self.top, [self.state(text)])[0].numpy()
        )

    @classmethod
    def fetch(cls, base: str | None) -> Self:
        """Read a folder, or download from the Hugging Face hub. Neither may bring code."""
        base = DEFAULT_BASE if base is None else base
        source = str(folder) if (folder := Path(base).expanduser()).is_dir() else base
        try:
            with _quietly():
                config = AutoConfig.from_pretrained(source, trust_remote_code=False)
                if config.model_type not in _FAMILY:
                    raise ValueError(f"its type is {config.model_type}")
                tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
                if len(tokenizer) <= len(tokenizer.all_special_ids):
                    raise ValueError("it has no tokenizer")
                model, report = AutoModel.from_pretrained(
                    source,
                    trust_remote_code=False,
                    use_safetensors=True,
                    dtype=torch.float32,
                    add_pooling_layer=False,
                    output_loading_info=True,
                )
                if report["missing_keys"]:
                    raise ValueError("some of its weights are missing")
        except Exception as error:  # The libraries raise many kinds, a bare Exception among them.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"Cannot use {base!r} as the encoder: {cause}. Give --base a folder, or a name on "
                "the Hugging Face hub if that can be reached. It must hold a tokenizer and "
                f"safetensors weights, of one of the types {', '.join(_FAMILY)}."
            ) from error
        round_as_saved(model)
        return cls(model, tokenizer.backend_tokenizer)

    @torch.no_grad()
    def states(self, texts: Sequence[str]) -> list[Tensor]:
        """Return the lower part's output for each text: [tokens, dimensions], in 16 bits."""
        tokens = [self._tokenizer.encode(text[:_MOST_CHARACTERS]).ids or [0] for text in texts]
        return _by_length(
            tokens, lambda batch: self._lower(torch.tensor(batch)).last_hidden_state.half()
        )

    def meanings(self, texts: Sequence[str]) -> Floats:
        """Return unit vectors from the encoder as it was published."""
        return np.array([*map(self._meaning, texts)], np.float32).reshape(-1, self.dimensions)

    @cached_property
    def usual_cosine(self) -> float:
        vectors = self.meanings(_UNRELATED)
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())

    def save(self) -> Saved:
        # Packed, since a multilingual vocabulary is many megabytes of JSON.
        tokenizer = np.frombuffer(zlib.compress(self._tokenizer.to_str().encode()), np.uint8)
        return Saved.of_parts(
            lower=Saved(json.loads(json.dumps(self._config)), weights_of(self._lower)),
            top=Saved({}, weights_of(self.top)),
            tokenizer=Saved({}, {"json": tokenizer}),
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        config = AutoConfig.for_model(**saved.config["lower"])
        with torch.random.fork_rng(devices=[]):
            model = AutoModel.from_config(  # type: ignore[no-untyped-call]
                config, dtype=torch.float32, add_pooling_layer=False
            )
        tokenizer = zlib.decompress(saved.part("tokenizer").arrays["json"].tobytes())
        encoder = cls(model, Tokenizer.from_str(tokenizer.decode()))
        load_weights(encoder._lower, saved.part("lower").arrays)
        load_weights(encoder.top, saved.part("top").arrays)
        return encoder


def pooled(top: nn.Module, states: Sequence[Tensor]) -> Tensor:
    """Finish encoding with this top layer: [texts, dimensions], at length one."""
    means = _by_length(states, lambda batch: top(torch.stack(batch).float()).mean(1))
    return normalize(torch.stack(means))


def weights_of(module: nn.Module) -> Arrays:
    return {name: tensor.half().numpy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def round_as_saved(module: nn.Module) -> None:
    """Weights are saved in 16 bits, and a model must score the same before and after."""
    module.half().float()


def _by_length(items: Sequence[Sized], run: Callable[[list[Any]], Tensor]) -> list[Tensor]:
    """Run items of one length together, so that none is padded. Return a row for each."""
    places: dict[int, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(len(item), []).append(place)
    rows: dict[int, Tensor] = {}
    for alike in places.values():
        for batch in (alike[start : start + _BATCH] for start in range(0, len(alike), _BATCH)):
            rows.update(zip(batch, run([items[place] for place in batch]), strict=True))
    return [rows[place] for place in range(len(items))]


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the library's progress bars and loading report from breaking into ours."""
    log: Any = logging
    level, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if had_bars:
            log.enable_progress_bar()
