"""The contract of a generator. The search, the decoders and the learner rely on nothing else."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from torch import Tensor

from rejoinder.core.arrays import Arrays
from rejoinder.examples.turns import Corpus, Turns
from rejoinder.store.models import Saved

if TYPE_CHECKING:
    from rejoinder.neural.models.network import Network


class Tokenizer(Hashable, Protocol):
    @property
    def size(self) -> int: ...

    @property
    def end(self) -> int:
        """The token that closes a turn."""

    @property
    def unwritable(self) -> Sequence[int]:
        """The tokens that must not appear within a reply."""

    def marker(self, speaker: str) -> list[int]:
        """Return the tokens that open a turn."""

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def save(self) -> Arrays: ...

    @classmethod
    def load(cls, arrays: Arrays) -> Self: ...


class Part(NamedTuple):
    """A network of a generator, and the stage of training that fits it."""

    network_class: "type[Network]"
    stage: str
    time_share: float  # relative to the other stages
    overrides: Mapping[str, Any] = {}  # hyperparameters that differ from the first part's


class Generator(Protocol):
    """Writes a reply token by token. A state has a row for each hypothesis, and is used once."""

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
        """Return the tokens with which each reply must begin; for most generators, none."""

    @classmethod
    def parts(cls) -> Sequence[Part]:
        """Return the networks to train. The first gives the hyperparameters and the perplexity."""

    @classmethod
    def assemble(cls, networks: "Sequence[Network]", corpus: Corpus) -> "Generator":
        """Build the generator from its trained parts."""

    def save(self) -> Saved: ...

    @classmethod
    def load(cls, saved: Saved) -> Self: ...
