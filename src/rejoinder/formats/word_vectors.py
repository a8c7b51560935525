"""Word vectors from GloVe's text files and word2vec's text and binary files, gzipped or not."""

import codecs
import re
from collections.abc import Iterator, Set
from itertools import chain
from typing import BinaryIO

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.errors import InputError
from rejoinder.formats.source import Source

_LONGEST_LINE = 1_000_000
_LONGEST_WORD = 1000
_HEADER = re.compile(rb"\s*(\d{1,10})\s+([1-9]\d{0,4})\s*")
_TEXT_ROW = re.compile(rb"\s*\S+([ \t]+[-+.\w]+)+\s*")


def read_vectors(source: Source, wanted: Set[str]) -> tuple[list[str], Floats]:
    """Return the wanted words that the file has, and their vectors. The rest take no memory."""
    spellings = {word.encode(errors="replace"): word for word in wanted}
    with source.open() as file:
        first = file.readline(_LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
        second = file.readline(_LONGEST_LINE)
    header = _HEADER.fullmatch(first)
    size = int(header[2]) if header else len(first.split()) - 1
    is_binary = header and not (_TEXT_ROW.fullmatch(second) and len(second.split()) == size + 1)
    found: dict[str, Floats] = {}
    count = 0
    with source.open() as file:
        file.readline(_LONGEST_LINE)
        rows = _binary(file, size) if is_binary else _text(b"" if header else first, file, size)
        try:
            for word, numbers in rows:
                if word in spellings or not count:  # The first is checked, wanted or not.
                    vector = _vector(numbers, size, bool(is_binary))
                    if word in spellings:
                        found.setdefault(spellings[word], vector)
                count += 1
            if not count or (header and count != int(header[1])):
                raise ValueError("The file is cut short.")
        except ValueError:
            raise InputError(
                f"{source.name} is no GloVe or word2vec file, or is damaged or cut short at "
                f"word {count + 1:,}. Every word needs as many numbers as the first."
            ) from None
    return list(found), np.array([*found.values()], np.float32).reshape(-1, size)


def _text(first: bytes, file: BinaryIO, size: int) -> Iterator[tuple[bytes, bytes]]:
    for line in chain([first], iter(lambda: file.readline(_LONGEST_LINE), b"")):
        if line := line.strip().replace(b"\t", b" "):
            word, _, numbers = line.partition(b" ")
            if line.count(b" ") != size:  # A few of GloVe's words hold spaces.
                word, *values = line.rsplit(None, size)
                numbers = b" ".join(values)
                _vector(numbers, size, is_binary=False)
            yield word, numbers


def _binary(file: BinaryIO, size: int) -> Iterator[tuple[bytes, bytes]]:
    block, start = b"", 0
    while True:
        if len(block) - start < _LONGEST_WORD + 4 * size:
            block, start = block[start:] + file.read(_LONGEST_LINE), 0
        if block[start : start + 2] in (b"", b"\n"):
            return
        gap = block.index(b" ", start, start + _LONGEST_WORD)
        end = gap + 1 + 4 * size
        if end > len(block):
            raise ValueError("The file is cut short.")
        yield block[start:gap].lstrip(b"\n"), block[gap + 1 : end]
        start = end


def _vector(numbers: bytes, size: int, is_binary: bool) -> Floats:
    vector = np.frombuffer(numbers, "<f4") if is_binary else np.array(numbers.split(), float)
    if not len(vector) == size > 0 or not (abs(vector) < 1e30).all():
        raise ValueError("These are not a vector's numbers.")
    return vector
