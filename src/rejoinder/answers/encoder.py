"""Comparing texts by their meaning: the sentence encoder, and its vectors in 8 bits."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Flags, Floats, Ints, unit
from rejoinder.core.errors import InputError, first_line
from rejoinder.core.progress import Progress
from rejoinder.core.template import CACHED_TEMPLATES
from rejoinder.store.models import Saved
from rejoinder.text.language_id import identify

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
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
_DIRECTIONS = 48  # principal components, in which all vectors are first compared roughly
_SAMPLE_SIZE = 4096
_PSEUDO_COUNT = 20  # The mean of a few vectors would hold the very topics that tell them apart.


class OnnxEncoder:
    """Turns a text into a unit vector, without PyTorch. Safe for threads.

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
        return unit(np.asarray(vector, np.float32))

    @cached_property
    def encode_cached(self) -> Callable[[str], Floats]:
        """`encode` for templates, which are all indexed again if one changes."""
        return lru_cache(CACHED_TEMPLATES)(self.encode)

    def knows(self, texts: Sequence[str]) -> bool:
        """Say whether it may know these texts' language. The default knows only English."""
        if self.name != DEFAULT_ENCODER:
            return True
        sample = texts[:: len(texts) // 100 + 1]
        return 2 * sum(identify(text) == "en" for text in sample) >= len(sample)

    def rescaled(self, cosines: Floats) -> Floats:
        """Rescale cosines so that, whatever the encoder, unrelated texts get about 0."""
        return (cosines - self._unrelated_cosine) / max(1 - self._unrelated_cosine, 0.01)

    @cached_property
    def _unrelated_cosine(self) -> float:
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

    def encode_new(
        self, texts: Iterable[str], known: Mapping[int, Ints], progress: Progress
    ) -> dict[int, Ints]:
        """Return each text's 8-bit vector by its digest, encoding those that are not `known`."""
        vectors: dict[int, Ints] = {}
        new: dict[int, None] = {}

        def is_new(text: str) -> bool:
            if (key := digest(text)) in known:
                vectors[key] = known[key]
            elif key not in new:
                new[key] = None
                return True
            return False

        encoded = []
        for vector in self.encode_all(filter(is_new, texts)):
            encoded.append(_quantise(vector))
            if len(encoded) % 100 == 0:
                progress("Encoding", len(encoded) / len(new))
        return vectors | dict(zip(new, encoded, strict=True))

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
    def load(cls, saved: Saved) -> Self | None:
        """Return a saved encoder, or None if what was saved is the choice to have none."""
        return cls(model=saved.arrays["model"].tobytes(), **saved.config) if saved.arrays else None


@dataclass(frozen=True)
class Vectors:
    """The vectors of some texts, each under its text's digest so that it is encoded once."""

    digests: Ints  # [texts]
    rows: Ints  # [texts, width]; the width is 0 without an encoder

    @classmethod
    def of(cls, texts: Sequence[str], by_digest: Mapping[int, Ints]) -> Self:
        keys = [*map(digest, texts)]
        rows = np.array(
            [by_digest[key] for key in keys] if by_digest else [()] * len(keys), np.int8
        )
        return cls(np.array(keys, np.int64), rows if keys else np.zeros((0, 0), np.int8))

    def by_digest(self) -> dict[int, Ints]:
        return dict(zip(self.digests.tolist(), self.rows, strict=True)) if self.rows.size else {}

    def keeping(self, kept: Flags) -> "Vectors":
        return Vectors(self.digests[kept], self.rows[kept])

    def followed_by(self, other: "Vectors") -> "Vectors":
        return Vectors(np.append(self.digests, other.digests), np.vstack([self.rows, other.rows]))

    def unit(self, which: Ints | slice) -> Floats:
        return unit(self.rows[which].astype(np.float32))

    @cached_property
    def mean(self) -> Floats:
        sample = self._sample()
        return np.asarray(sample.sum(0) / (len(sample) + _PSEUDO_COUNT))

    def cosines(self, vector: Floats, centred: Floats, which: Ints) -> tuple[Floats, Floats]:
        """Return these rows' cosines with a vector, and, without their mean, with a centred one.

        Centring takes out what all of a team's texts share, such as the product's name.
        """
        rows = self.unit(which)
        along_mean = rows @ self.mean
        lengths = np.sqrt(1 - 2 * along_mean + self.mean @ self.mean)
        return rows @ vector, (rows @ centred - self.mean @ centred) / lengths

    def approximate(self, centred: Floats) -> Floats:
        """Return roughly the centred cosine of every row."""
        basis, reduced = self._reduced
        return (centred @ basis) @ reduced

    @cached_property
    def _reduced(self) -> tuple[Floats, Floats]:
        """The principal directions [width, few], and the rows along them [few, texts]."""
        sample = self._sample() - self.mean
        basis = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -_DIRECTIONS:].copy()
        reduced = np.empty((basis.shape[1], len(self.rows)), np.float32)
        for block in (slice(i, i + _SAMPLE_SIZE) for i in range(0, len(self.rows), _SAMPLE_SIZE)):
            reduced[:, block] = (unit(self.unit(block) - self.mean) @ basis).T
        return basis, reduced

    def _sample(self) -> Floats:
        return self.unit(slice(None, None, len(self.rows) // _SAMPLE_SIZE + 1))


def digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def _quantise(vector: Floats) -> Ints:
    return np.asarray(np.rint(vector * 127 / (np.abs(vector).max() or 1)), np.int8)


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

    revision = _DEFAULT_REVISION if name == DEFAULT_ENCODER else None
    try:
        with disable_progress_bars():  # They would break into ours.
            return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except LocalEntryNotFoundError as error:
        raise ValueError("the Hugging Face hub did not deliver it") from error
