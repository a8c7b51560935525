"""Drafts and summaries, and the options with which drafts are asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rejoinder.core.decoders import PLAIN_DECODER, decoder_kind
from rejoinder.core.errors import InputError
from rejoinder.core.options import check_seed

DEFAULT_COUNT = 3
MAX_DRAFTS = 50
MAX_KEYWORD_LENGTH = 60
MAX_TYPED_LENGTH = 1000

Method = Literal["extractive", "pointer", "pretrained"]


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    score: float  # what its decoder ranked it by; higher is better
    check: bool = False  # it asserts or promises something, and no lead has approved it


@dataclass(frozen=True, slots=True)
class Summary:
    summary: str
    method: Method
    notice: str | None = None  # what its reader should know about how it was made


@dataclass(frozen=True)
class DraftOptions:
    decoder: str = PLAIN_DECODER
    count: int = DEFAULT_COUNT
    keyword: str | None = None  # a word that every draft must hold
    seed: int = 0  # for sampling
    settings: Mapping[str, object] = field(default_factory=dict)  # the decoder's, by name
    max_count: int = MAX_DRAFTS

    def __post_init__(self) -> None:
        writes_freely = decoder_kind(self.decoder).writes_freely
        if not 1 <= self.count <= self.max_count:
            raise InputError(f"The count is {self.count}; ask for 1 to {self.max_count:,} drafts.")
        check_seed(self.seed)
        if self.keyword is not None and not 0 < len(self.keyword.strip()) <= MAX_KEYWORD_LENGTH:
            raise InputError(f"A keyword has 1 to {MAX_KEYWORD_LENGTH} characters. Give one word.")
        if self.keyword and not writes_freely:
            raise InputError("The pool's replies are fixed. Leave out the keyword, or the decoder.")

    def check_typed(self, typed: str | None) -> None:
        if self.keyword and (typed or "").strip():
            raise InputError(
                "A draft goes on from what is typed, or holds a keyword. Give only one."
            )
        if len(typed or "") > MAX_TYPED_LENGTH:
            raise InputError(f"What is typed is over {MAX_TYPED_LENGTH:,} characters; shorten it.")
