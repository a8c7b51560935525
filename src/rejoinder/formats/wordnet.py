"""Synonyms from WordNet's standard database files. Nothing is ever downloaded."""

import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import DecodingError, read_text
from rejoinder.formats.source import Source

_ENDINGS = {  # WordNet's rules of detachment, as inflected:base
    "noun": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
_VERSION = re.compile(r"WordNet (\d[\d.+]*) Copyright")


class WordNet:
    def __init__(self, path: Path) -> None:
        """Read a folder that holds index.noun and the rest, or NLTK's wordnet.zip."""
        self._path = path
        try:
            if path.is_file():
                with zipfile.ZipFile(path) as archive:
                    self._parts = _read_parts(lambda name: archive.read(f"{path.stem}/{name}"))
            else:
                folder = path / "dict" if (path / "dict").is_dir() else path
                self._parts = _read_parts(lambda name: (folder / name).read_bytes())
        except (OSError, KeyError, ValueError, DecodingError, zipfile.BadZipFile):
            raise self._unusable() from None
        found = _VERSION.search(_text(self._parts[0].data[:4096].rpartition(b"\n")[0]))
        self.version = found[1] if found else "yes"

    @classmethod
    def find(cls) -> "WordNet | None":
        if named := os.environ.get("WNSEARCHDIR"):
            return cls(Path(named))
        return next((cls(path) for path in _default_paths() if _holds_wordnet(path)), None)

    def base_forms(self, word: str) -> frozenset[str]:
        return frozenset(base for part in self._parts for base in part.base_forms(word))

    def synonyms(self, word: str) -> frozenset[str]:
        try:
            return frozenset(other for part in self._parts for other in part.synonyms(word))
        except (ValueError, IndexError, DecodingError):
            raise self._unusable() from None

    def _unusable(self) -> InputError:
        return InputError(
            f"{self._path} holds no sound WordNet database. Name the folder with index.noun and "
            "data.noun in it, or use --no-wordnet."
        )


class _PartOfSpeech:
    def __init__(self, name: str, read: Callable[[str], bytes]) -> None:
        self.data = read(f"data.{name}")
        self._index = dict(line.partition(" ")[::2] for line in _lines(read(f"index.{name}")))
        self._irregular = {
            form: bases for form, *bases in map(str.split, _lines(read(f"{name}.exc")))
        }
        self._endings = [rule.split(":") for rule in _ENDINGS[name].split()]

    def base_forms(self, word: str) -> list[str]:
        forms = self._irregular.get(word) or [
            word.removesuffix(ending) + base
            for ending, base in self._endings
            if word.endswith(ending)
        ]
        return [form for form in (word, *forms) if form in self._index]

    def synonyms(self, word: str) -> Iterator[str]:
        """Yield synonyms with their capitals, so that "Maine" finds "ME" and not "me"."""
        for base in self.base_forms(word):
            _, senses, *rest = self._index[base].split()
            for offset in map(int, rest[-int(senses) :]):
                line = _text(self.data[offset : self.data.index(b"|", offset)])
                stated, _, _, size, *fields = line.split()
                if int(stated) != offset:
                    raise ValueError("The index does not fit the data.")
                yield from (name.partition("(")[0] for name in fields[: 2 * int(size, 16) : 2])


def _read_parts(read: Callable[[str], bytes]) -> list[_PartOfSpeech]:
    return [_PartOfSpeech(name, read) for name in _ENDINGS]


def _text(content: bytes) -> str:
    return read_text(Source.of("WordNet", content), "utf-8")


def _lines(content: bytes) -> Iterator[str]:
    """Yield a file's lines, less the licence, which is indented."""
    return (line for line in _text(content).splitlines() if line and line[0] != " ")


def _default_paths() -> Iterator[Path]:
    """Yield where Debian's wordnet-base and NLTK put it."""
    yield Path("/usr/share/wordnet")
    homes = "~", os.environ.get("APPDATA", "~"), sys.prefix, "/usr/share", "/usr/local/share"
    named = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    for root in [*named, *(f"{home}/nltk_data" for home in homes)]:
        corpora = Path(os.path.expanduser(root), "corpora")  # noqa: PTH111  (there may be no home)
        yield from (corpora / "wordnet", corpora / "wordnet.zip")


def _holds_wordnet(path: Path) -> bool:
    return os.access(path if path.suffix == ".zip" else path / "index.noun", os.R_OK)
