"""The ways to split a text for scoring. Scores are comparable only under the same one."""

import unicodedata
from collections.abc import Callable

import regex

from rejoinder.text.tokens import UNSPACED, fold, words

Tokens = list[str]

_TOKEN = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\s\u200b{UNSPACED}]+")


def tokenizer(name: str, lowercase: bool) -> Callable[[str], Tokens]:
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
