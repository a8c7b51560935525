"""The choices that change a score, such as how texts are split into tokens.

Each shows in the signature of the metrics that it changes.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import regex

from rejoinder.core.errors import InputError
from rejoinder.text.tokens import UNSPACED, fold, words

TOKENIZERS = ("spaces", "words", "none", "13a", "intl", "zh", "char")
SMOOTHINGS = ("epsilon", "exp", "floor", "add-k", "none")
ALIGNMENTS = ("chunks", "nltk")

Tokens = list[str]

_TOKEN = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\s\u200b{UNSPACED}]+")


@dataclass(frozen=True)
class Settings:
    """With the defaults, BLEU and ROUGE-L are nlg-eval's."""

    tokenizer: str = "spaces"
    lowercase: bool = False
    smoothing: str = "epsilon"  # of a single reply's BLEU
    rouge_beta: float = 1.2  # how much more ROUGE-L weighs recall than precision
    stemmer: str = "english"  # METEOR's
    alignment: str = "chunks"  # METEOR's

    def __post_init__(self) -> None:
        import Stemmer

        for setting, known in (
            ("tokenizer", TOKENIZERS),
            ("smoothing", SMOOTHINGS),
            ("stemmer", Stemmer.algorithms()),
            ("alignment", ALIGNMENTS),
        ):
            if (name := getattr(self, setting)) not in known:
                raise InputError(f"There is no {setting} {name!r}. Use one of {', '.join(known)}.")
        if not 0 <= self.rouge_beta <= 1000:
            raise InputError(f"ROUGE's beta is {self.rouge_beta}. Give one from 0 to 1000.")


def tokenizer(name: str, lowercase: bool) -> Callable[[str], Tokens]:
    """Return one of `TOKENIZERS` as a function."""
    split = _splitter(name)
    return (lambda text: split(fold(text))) if lowercase else split


def _splitter(name: str) -> Callable[[str], Tokens]:
    if name == "spaces":
        return _at_spaces
    if name == "words":
        return words
    from sacrebleu.metrics.bleu import BLEU

    spaced = BLEU(tokenize=name).tokenizer
    return lambda text: spaced(text.rstrip()).split()


def _at_spaces(text: str) -> Tokens:
    """Split as nlg-eval does, but take each character of an unspaced script as a token."""
    return text.split() if text.isascii() else _TOKEN.findall(unicodedata.normalize("NFC", text))
