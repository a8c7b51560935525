"""A reply that a generator wrote, and how to ask for one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rejoinder.core.errors import InputError

DECODERS = (
    *("greedy", "sample", "beam", "diverse", "diverse-learned"),
    *("mmi-antilm", "mmi-bidi", "mmi-rerank", "pmi", "pool"),
)
PLAIN_DECODER = "beam"  # the lab's default
DEFAULT_DECODER = "mmi-antilm"  # for agents, to whom plain beam offers mostly stock phrases
DEFAULT_COUNT = 3
MAX_DRAFTS = 50
MAX_KEYWORD_LENGTH = 60
MAX_TYPED_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    score: float  # what its decoder ranked it by; higher is better
    check: bool = False  # it asserts or promises something, and no lead has approved it


@dataclass(frozen=True)
class DraftOptions:
    decoder: str = PLAIN_DECODER
    count: int = DEFAULT_COUNT
    keyword: str | None = None  # for seq2bf: a word that every draft must hold
    seed: int = 0  # for sampling
    settings: Mapping[str, object] = field(default_factory=dict)  # the decoder's, by name
    most_count: int = MAX_DRAFTS

    def __post_init__(self) -> None:
        check_decoder(self.decoder)
        if not 1 <= self.count <= self.most_count:
            raise InputError(f"The count is {self.count}; ask for 1 to {self.most_count:,} drafts.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed is {self.seed}; use a number from 0 to {2**32 - 1}.")
        if self.keyword is not None and not 0 < len(self.keyword.strip()) <= MAX_KEYWORD_LENGTH:
            raise InputError(f"A keyword has 1 to {MAX_KEYWORD_LENGTH} characters. Give one word.")
        if self.keyword and self.decoder == "pool":
            raise InputError("The pool's replies are fixed. Leave out the keyword, or the decoder.")

    def check_typed(self, typed: str | None) -> None:
        if self.keyword and (typed or "").strip():
            raise InputError(
                "A draft goes on from what is typed, or holds a keyword. Give only one."
            )
        if len(typed or "") > MAX_TYPED_LENGTH:
            raise InputError(f"What is typed is over {MAX_TYPED_LENGTH:,} characters; shorten it.")


def check_decoder(name: str) -> None:
    if name not in DECODERS:
        raise InputError(
            f"There is no decoder called {name!r:.40}. Use one of: {', '.join(DECODERS)}."
        )


Method = Literal["extractive", "pointer", "pretrained"]


@dataclass(frozen=True, slots=True)
class Summary:
    summary: str
    method: Method
    notice: str | None = None  # what its reader should know about how it was made
