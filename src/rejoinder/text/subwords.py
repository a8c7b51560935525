"""A vocabulary of pieces of words, which can spell any text: byte-level BPE."""

import math
import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from rejoinder.core.arrays import Arrays
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES, SLOT

# The first ids stand for no text, so that no text can pose as one of them.
_END = 0
_MARKERS = {"customer": 1, "agent": 2, "nobody": 3}
_RESERVED = 4
_MIN_USES = 3
_MAX_PIECES = 16_000


class Subwords:
    end = _END
    unwritable: Sequence[int] = tuple(_MARKERS.values())

    def __init__(self, pieces: Tokenizer) -> None:
        self._pieces = pieces
        self.size: int = pieces.get_vocab_size() + _RESERVED

    @classmethod
    def learn(cls, texts: Sequence[str], size: int | None = None) -> Self:
        """Learn the pieces. By default their number grows with the text, so most are met often."""
        size = size or min(_MAX_PIECES, 256 + int(2 * math.sqrt(sum(map(len, texts)))))
        pieces = Tokenizer(models.BPE())
        pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        pieces.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=_MIN_USES,
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        pieces.train_from_iterator((spaced(SLOT.sub("", text)) for text in texts), trainer)
        labels = sorted(NAMES | IDENTIFIERS | LEFT_OPEN)
        pieces.add_tokens([f"{space}[{label}]" for label in labels for space in (" ", "")])
        return cls(pieces)

    def marker(self, speaker: str) -> list[int]:
        return [_MARKERS[speaker]]

    def encode(self, text: str) -> list[int]:
        return [i + _RESERVED for i in self._pieces.encode(spaced(text)).ids] if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self._pieces.decode([t - _RESERVED for t in tokens if t >= _RESERVED])
        return text.removeprefix(" ")

    def save(self) -> Arrays:
        return packed(self._pieces)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(unpacked(arrays))


def spaced(text: str) -> str:
    """Put a space first, so that a word is spelled alike wherever it stands.

    A lone surrogate, which has no bytes, becomes a question mark.
    """
    return " " + text.encode(errors="replace").decode()


def packed(tokenizer: Tokenizer) -> Arrays:
    """Return a tokenizer as compressed JSON. A multilingual one is many megabytes."""
    return {"json": np.frombuffer(zlib.compress(tokenizer.to_str().encode()), np.uint8)}


def unpacked(arrays: Arrays) -> Tokenizer:
    return Tokenizer.from_str(zlib.decompress(arrays["json"].tobytes()).decode())
