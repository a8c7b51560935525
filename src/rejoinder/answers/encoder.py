"""The sentence encoder: an ONNX model and its tokenizer, run without PyTorch."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.errors import InputError, first_line
from rejoinder.store.models import Saved

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128

_DEFAULT_SHA256 = "6ea94d8f890e7e0ec326cd8e75eacdcbed9611a0c3d7cbff4e5eac08969213a8"
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_MODEL_FILES = (  # the smallest first
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_UNRELATED = (
    ("The invoice is due on Friday.", "How do I repot a cactus?"),
    ("My printer will not connect.", "Who won the match last night?"),
)
_SWITCH_SECONDS = 0.0002  # Encoding threads wait this long whenever Python produces a text.
_MAX_CHARACTERS = 16 * MAX_TOKENS  # The tokenizer would read all of a text before cutting it.


class Encoder:
    """Turns a text into a unit vector. Safe for threads.

    Each text is encoded alone. In an int8 model, a vector would otherwise depend on its batch.
    """

    def __init__(self, name: str, model: bytes, tokenizer: str, pooling: str) -> None:
        self.name, self._model, self._tokenizer_json = name, model, tokenizer
        self._pooling = pooling
        self.digest = hashlib.sha256(model + tokenizer.encode()).hexdigest()

    @classmethod
    def fetch(cls, name: str) -> Self:
        """Read an encoder from a folder or the Hugging Face hub, and check that it works."""
        try:
            folder, model = _locate(name)
            tokenizer, config = (folder / _TOKENIZER).read_bytes().decode(), folder / _POOLING
            pooling = json.loads(config.read_bytes()) if config.is_file() else {}
            first_token = pooling.get("pooling_mode_cls_token")
            encoder = cls(name, model.read_bytes(), tokenizer, "cls" if first_token else "mean")
            if name == DEFAULT_ENCODER and encoder.digest != _DEFAULT_SHA256:
                raise ValueError("its checksum is wrong; delete it from the hub's cache")
            encoder.encode("word " * MAX_TOKENS)
        except Exception as error:  # The libraries raise many kinds, a bare Exception among them.
            cause = first_line(error)
            raise InputError(
                f"Cannot use {name!r} as the encoder: {cause}. Give --encoder a folder or a name "
                "on the hub, with tokenizer.json and onnx/model.onnx in it; or `none`."
            ) from error
        return encoder

    def encode(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text[:_MAX_CHARACTERS]).ids or [0]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        tokens = np.atleast_2d(self._session.run(None, inputs)[0][0])  # [tokens, width]
        vector = tokens[0] if self._pooling == "cls" else tokens.mean(0)
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)

    def knows(self, texts: Sequence[str]) -> bool:
        """Say whether it may know these texts' language. The default knows only English."""
        if self.name != DEFAULT_ENCODER:
            return True
        from py3langid import classify

        sample = texts[:: len(texts) // 100 + 1]
        return 2 * sum(classify(text[:600])[0] == "en" for text in sample) >= len(sample)

    def likeness(self, cosines: Floats) -> Floats:
        """Rescale cosines so that, whatever the encoder, unrelated texts get about 0."""
        return (cosines - self._unrelated) / max(1 - self._unrelated, 0.01)

    @cached_property
    def _unrelated(self) -> float:
        one, other = (np.array([*map(self.encode, texts)]) for texts in _UNRELATED)
        return float((one @ other.T).mean())

    def encode_all(self, texts: Iterable[str]) -> Iterator[Floats]:
        """Encode on every core, beginning while `texts` is still being produced."""
        pool, interval = ThreadPoolExecutor(os.cpu_count()), sys.getswitchinterval()
        sys.setswitchinterval(min(interval, _SWITCH_SECONDS))
        try:
            yield from pool.map(self.encode, texts)
        finally:
            sys.setswitchinterval(interval)
            pool.shutdown(cancel_futures=True)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime  # Slow to import, and suggesting never needs it.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores stay free for suggestions.
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self._model, options, ["CPUExecutionProvider"])

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self._tokenizer_json)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer

    def save(self) -> Saved:
        config = {"name": self.name, "tokenizer": self._tokenizer_json, "pooling": self._pooling}
        return Saved(config, {"model": np.frombuffer(self._model, np.uint8)})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(model=saved.arrays["model"].tobytes(), **saved.config)


def _locate(name: str) -> tuple[Path, Path]:
    """Return a model's folder and its smallest ONNX file, downloading them if need be."""
    for file in _MODEL_FILES:
        if not (folder := Path(name).expanduser()).is_dir():
            folder = _download(name, [file, _TOKENIZER, _POOLING])
        if (folder / file).is_file():
            return folder, folder / file
    raise ValueError("no ONNX model was found")


def _download(name: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():  # They would break into ours.
            return Path(snapshot_download(name, allow_patterns=files))
    except LocalEntryNotFoundError as error:
        raise ValueError("the Hugging Face hub did not deliver it") from error
