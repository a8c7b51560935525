"""Word vectors from GloVe's text files and word2vec's text and binary files, gzipped or not."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import chain

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import read_lines
from rejoinder.formats.source import Source

_BLOCK_BYTES = 1_000_000
_MAX_WORD_BYTES = 1000
_HEADER = re.compile(r"\s*(\d{1,10})\s+([1-9]\d{0,4})\s*")
_TEXT_ROW = re.compile(r"\s*\S+([ \t]+[-+.\w]+)+\s*", re.ASCII)


def read_vectors(source: Source, wanted: Set[str]) -> tuple[list[str], Floats]:
    """Return the wanted words that the file has, and their vectors. The rest take no memory."""
    # A word that is not UTF-8 matches no token, and is no reason to refuse the file.
    lines = read_lines(source, "utf-8", newline="\n", errors="replace")
    first, second = next(lines, ""), next(lines, "")
    header = _HEADER.fullmatch(first)
    size = int(header[2]) if header else len(_fields(first)) - 1
    is_binary = header and not (_TEXT_ROW.fullmatch(second) and len(_fields(second)) == size + 1)
    found: dict[str, Floats] = {}
    count = 0
    rows: Iterable[tuple[str, str | bytes]]
    if is_binary:
        rows = _binary_rows(source, size, wanted)
    else:
        rows = _text_rows(chain([second] if header else [first, second], lines), size)
    try:
        for word, numbers in rows:
            if word in wanted:
                found.setdefault(word, _vector(numbers, size))
            elif not count:  # The first is checked, wanted or not.
                _vector(numbers, size)
            count += 1
        if not count or (header and count != int(header[1])):
            raise ValueError("The file is cut short.")
    except ValueError:
        raise InputError(
            f"{source.name} is no GloVe or word2vec file, or is damaged or cut short at "
            f"word {count + 1:,}. Every word needs as many numbers as the first."
        ) from None
    return list(found), np.array([*found.values()], np.float32).reshape(-1, size)


def _fields(line: str) -> list[str]:
    """Split at ASCII spaces only, since a word may be a no-break space."""
    return re.findall(r"\S+", line, re.ASCII)


def _text_rows(lines: Iterable[str], size: int) -> Iterator[tuple[str, str]]:
    for line in lines:
        if line := line.strip(" \t\r\n").replace("\t", " "):
            word, _, numbers = line.partition(" ")
            if line.count(" ") != size:  # A few of GloVe's words hold spaces.
                fields = _fields(line)
                word, numbers = " ".join(fields[:-size]), " ".join(fields[1:][-size:])
                _vector(numbers, size)
            yield word, numbers


def _binary_rows(source: Source, size: int, wanted: Set[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each word and the bytes of its vector. A word that is not wanted is blank."""
    spellings = {word.encode(errors="replace"): word for word in wanted}
    block, start = b"", 0
    with source.open() as file:
        file.readline()
        while True:
            if len(block) - start < _MAX_WORD_BYTES + 4 * size:
                block, start = block[start:] + file.read(_BLOCK_BYTES), 0
            if block[start : start + 2] in (b"", b"\n"):
                return
            gap = block.index(b" ", start, start + _MAX_WORD_BYTES)
            end = gap + 1 + 4 * size
            if end > len(block):
                raise ValueError("The file is cut short.")
            yield spellings.get(block[start:gap].lstrip(b"\n"), ""), block[gap + 1 : end]
            start = end


def _vector(numbers: str | bytes, size: int) -> Floats:
    if isinstance(numbers, bytes):
        vector: Floats = np.frombuffer(numbers, "<f4")
    else:
        vector = np.array(numbers.split(), float)
    if not len(vector) == size > 0 or not (abs(vector) < 1e30).all():
        raise ValueError("These are not a vector's numbers.")
    return vector
