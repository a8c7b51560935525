"""What every generator offers. The search and the decoders know nothing more of a model."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, Self

from torch import Tensor

from rejoinder.core.arrays import Arrays
from rejoinder.examples.turns import Turns
from rejoinder.store.models import Saved


class Tokenizer(Hashable, Protocol):
    @property
    def size(self) -> int: ...

    @property
    def end(self) -> int:
        """The token that closes a turn."""

    @property
    def unwritable(self) -> Sequence[int]:
        """The tokens that have no place within a reply."""

    def marker(self, speaker: str) -> list[int]:
        """Return the tokens that open a turn."""

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def save(self) -> Arrays: ...

    @classmethod
    def load(cls, arrays: Arrays) -> Self: ...


class Generator(Protocol):
    """Writes a reply token by token. A state has a row for each hypothesis, and serves once."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    def start(self, contexts: Sequence[Turns]) -> tuple[Tensor, Any]:
        """Return log p(first token) [contexts, vocabulary], and the state.

        A context that is too long is cut from its oldest end.
        """

    def step(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        """Take a token for each row. Return log p(next token) [rows, vocabulary], and the state."""

    def reorder(self, state: Any, rows: Tensor) -> Any:
        """Keep these rows, in this order. They may repeat."""

    def log_prob(self, contexts: Sequence[Turns], replies: Sequence[str]) -> Tensor:
        """Return log p(reply | context), its end included: [replies]."""

    def openings(self, contexts: Sequence[Turns], keyword: str | None = None) -> list[list[int]]:
        """Return the tokens with which each reply must begin. Most generators leave that open."""

    def save(self) -> Saved: ...

    @classmethod
    def load(cls, saved: Saved) -> Self: ...
