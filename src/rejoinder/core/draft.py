"""Drafts and summaries, and the options with which drafts are asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

from rejoinder.core.decoders import DEFAULT_DECODER, PLAIN_DECODER, decoder_kind
from rejoinder.core.errors import InputError
from rejoinder.core.options import check_seed

DEFAULT_COUNT = 3
MAX_DRAFTS = 50
MAX_KEYWORD_LENGTH = 60
MAX_TYPED_LENGTH = 1000
MAX_GROUNDED_TYPED_LENGTH = 4000
MAX_INSTRUCTION_LENGTH = 300

GROUNDED = "grounded"  # the drafter that needs no generator
Method = Literal["extractive", "llm", "pointer", "pretrained"]
Rework = Literal["shorter", "warmer", "corrected", "translated"]
REWORKS: tuple[Rework, ...] = get_args(Rework)


@dataclass(frozen=True, slots=True)
class DraftSource:
    """A past answer, an article's passage or a template, on which a draft rests."""

    kind: Literal["ticket", "article", "template"]
    id: str
    title: str  # for a ticket, the other customer's question
    text: str
    confidence: float
    url: str | None = None
    conversation: str | None = None  # for a ticket, its id


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    score: float  # its best source's confidence, or what a generator's decoder ranked it by
    check: bool = False  # it asserts or promises something, and no lead has approved it
    method: Literal["composed", "llm", "generator"] = "generator"
    sources: tuple[DraftSource, ...] = ()  # for llm, all that the model was given
    unsupported: tuple[str, ...] = ()  # its sentences that no source supports


class Drafts(list[Draft]):
    """A request's drafts, best first. `notice` says why there are none, or what went wrong."""

    def __init__(self, drafts: Iterable[Draft] = (), notice: str | None = None) -> None:
        super().__init__(drafts)
        self.notice = notice

    def to_record(self) -> dict[str, Any]:
        return {"drafts": [*map(asdict, self)], "notice": self.notice}


@dataclass(frozen=True, slots=True)
class Summary:
    summary: str  # lines of the form "Label: text", unless a trained model wrote it
    method: Method
    notice: str | None = None  # what its reader should know about how it was made
    unsupported: tuple[str, ...] = ()  # its sentences that the conversation does not support


@dataclass(frozen=True)
class DraftOptions:
    decoder: str = PLAIN_DECODER
    count: int = DEFAULT_COUNT
    keyword: str | None = None  # a word that every draft must hold
    seed: int = 0  # for sampling
    settings: Mapping[str, object] = field(default_factory=dict)  # the decoder's, by name
    max_count: int = MAX_DRAFTS
    instruction: str | None = None  # for a language model, such as "decline politely"
    rework: Rework | None = None  # how it is to change what is typed

    def __post_init__(self) -> None:
        writes_freely = decoder_kind(self.decoder).writes_freely
        if not 1 <= self.count <= self.max_count:
            raise InputError(f"The count is {self.count}; ask for 1 to {self.max_count:,} drafts.")
        check_seed(self.seed)
        if self.keyword is not None and not 0 < len(self.keyword.strip()) <= MAX_KEYWORD_LENGTH:
            raise InputError(f"A keyword has 1 to {MAX_KEYWORD_LENGTH} characters. Give one word.")
        if self.keyword and not writes_freely:
            raise InputError("The pool's replies are fixed. Leave out the keyword, or the decoder.")
        if len(self.instruction or "") > MAX_INSTRUCTION_LENGTH:
            raise InputError(f"An instruction has at most {MAX_INSTRUCTION_LENGTH} characters.")
        if self.rework not in (None, *REWORKS):
            raise InputError(f"The rework is {self.rework!r:.40}; use {', '.join(REWORKS)}.")

    @property
    def needs_generator(self) -> bool:
        return bool(self.keyword or self.settings) or self.decoder != DEFAULT_DECODER

    @property
    def needs_llm(self) -> bool:
        return bool(self.rework or (self.instruction or "").strip())

    def check_typed(self, typed: str | None, model: str | None = None) -> None:
        if self.keyword and (typed or "").strip():
            raise InputError(
                "A draft goes on from what is typed, or holds a keyword. Give only one."
            )
        if self.rework and not (typed or "").strip():
            raise InputError('There is nothing to rework. Give the reply so far as "typed".')
        limit = MAX_GROUNDED_TYPED_LENGTH if model == GROUNDED else MAX_TYPED_LENGTH
        if len(typed or "") > limit:
            raise InputError(f"What is typed is over {limit:,} characters; shorten it.")
