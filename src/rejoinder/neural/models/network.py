"""What the generators' networks share: from turns to tensors, and the Generator contract.

An architecture supplies `begin`, which reads contexts, and `advance`, which reads any number of
further tokens. Training, scoring and stepping all go through those two.

Shapes: B rows, S context tokens, T reply tokens, D width, V vocabulary.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from rejoinder.core.errors import InputError
from rejoinder.core.settings import Count, Depth, Rate, Share, Size
from rejoinder.examples.turns import Turn, Turns
from rejoinder.neural.generator import Tokenizer
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.subwords import Subwords

UNSCORED = -100
MAX_REPLY_TOKENS = 400
_MAX_CHARACTERS_A_TOKEN = 16
_SCORED_AT_ONCE = 2**24  # numbers in one tensor
_STATE_PER_WIDTH = 16  # the numbers that a token costs besides its distribution, for each of D


@dataclass(frozen=True)
class Recipe:
    """How large a network is, and how it is trained."""

    width: Size = 256
    layers: Depth = 1
    context_tokens: Size = 80
    vocabulary: Annotated[int, Field(ge=256, le=64_000)] | None = None  # None suits it to the text
    dropout: Share = 0.2
    context_dropout: Share = 0.15  # the share of replies that are also taught with no context
    learning_rate: Rate = 0.006
    batch_tokens: Count = 2500
    epochs: Count = 60
    half_life: Rate = 20  # epochs until scheduled sampling feeds half of the true tokens


class Coded(NamedTuple):
    """A turn as tokens."""

    marker: list[int]
    tokens: list[int]  # with the end
    is_taught: bool


Passage = Sequence[Coded]


class State(NamedTuple):
    """Every tensor has a row for each hypothesis."""

    own: tuple[Tensor, ...]
    shared: tuple[Tensor, ...] = ()  # alike for all the hypotheses of one context
    origins: Tensor | None = None  # each row's context, once rows have been reordered


class Lesson(NamedTuple):
    state: Any
    inputs: Tensor  # [B, T]
    targets: Tensor  # [B, T], the token that follows each input, or UNSCORED


class Network(nn.Module):
    usual: ClassVar[Recipe] = Recipe()

    def __init__(self, tokenizer: Tokenizer, recipe: Recipe) -> None:
        super().__init__()
        self.tokenizer, self.recipe = tokenizer, recipe
        self.dropout = nn.Dropout(recipe.dropout)

    @classmethod
    def fresh(cls, tokenizer: Tokenizer, recipe: Recipe, base: str | None = None) -> Self:
        """Return the network that training starts from. Only a pretrained one has a `base`."""
        return cls(tokenizer, recipe)

    def begin(self, contexts: Sequence[Passage]) -> Any:
        """Read the contexts, and return the state."""
        raise NotImplementedError

    def advance(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        """Read [B, T] tokens. Return the features after each, [B, T, D], and the state."""
        raise NotImplementedError

    def predict(self, features: Tensor) -> Tensor:
        """[..., D] -> log-probabilities [..., V]"""
        raise NotImplementedError

    @torch.no_grad()
    def start(self, contexts: Sequence[Turns]) -> tuple[Tensor, Any]:
        return self.step(self._begun(contexts), torch.full([len(contexts)], self.cue))

    @torch.no_grad()
    def step(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        features, state = self.advance(state, tokens.to(self.device)[:, None])
        return self.predict(features[:, 0]).cpu(), state

    def reorder(self, state: Any, rows: Tensor) -> Any:
        rows = rows.to(self.device)
        own, shared, before = state
        origins = rows if before is None else before[rows]
        if before is None or not torch.equal(origins, before):
            shared = tuple(tensor.index_select(0, rows) for tensor in shared)
        return State(tuple(tensor.index_select(0, rows) for tensor in own), shared, origins)

    @torch.no_grad()
    def log_prob(self, contexts: Sequence[Turns], replies: Sequence[str]) -> Tensor:
        coded = [self.coded(Turn("agent", reply, is_taught=True)) for reply in replies]
        totals = torch.zeros(len(replies))
        for places in self._affordable([len(reply.tokens) for reply in coded]):
            state = self._begun([contexts[i] for i in places])
            lesson = self.replying(state, [coded[i] for i in places])
            totals[places] = self.taught_log_probs(lesson).sum(1).cpu()
        return totals

    def openings(self, contexts: Sequence[Turns], keyword: str | None = None) -> list[list[int]]:
        if keyword is not None:
            raise InputError("Only seq2bf writes around a keyword. Use --model seq2bf.")
        return [[] for _ in contexts]

    def save(self) -> Saved:
        return Saved.of_parts(
            network=Saved(asdict(self.recipe), weights_of(self)),
            tokenizer=Saved({}, self.tokenizer.save()),
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        own, tokenizer = saved.part("network"), Subwords.load(saved.part("tokenizer").arrays)
        with torch.random.fork_rng(devices=[]):
            network = cls(tokenizer, replace(cls.usual, **own.config))
        load_weights(network, own.arrays)
        return network.eval()

    def passages(self, dialogue: Passage) -> Iterator[Passage]:
        """Cut a dialogue into what `lesson` takes: here each taught turn, after its context."""
        for place, turn in enumerate(dialogue):
            if turn.is_taught:
                yield [*within(dialogue[:place], self.recipe.context_tokens), turn]

    def lesson(self, passages: Sequence[Passage]) -> Lesson:
        state = self.begin([passage[:-1] for passage in passages])
        return self.replying(state, [passage[-1] for passage in passages])

    def replying(self, state: Any, replies: Sequence[Coded]) -> Lesson:
        inputs, _ = self.padded([[self.cue, *reply.tokens[:-1]] for reply in replies])
        return Lesson(state, inputs, self.padded([reply.tokens for reply in replies], UNSCORED)[0])

    def taught_log_probs(self, lesson: Lesson) -> Tensor:
        """Return each target's log-probability under teacher forcing, else 0: [B, T]."""
        return self.target_log_probs(self.advance(lesson.state, lesson.inputs)[0], lesson.targets)

    def target_log_probs(self, features: Tensor, targets: Tensor) -> Tensor:
        is_scored = targets != UNSCORED
        log_probs = self.predict(features[is_scored])
        chosen = -nn.functional.nll_loss(log_probs, targets[is_scored], reduction="none")
        return chosen.new_zeros(is_scored.shape).masked_scatter(is_scored, chosen)

    def coded(self, turn: Turn) -> Coded:
        """A turn to be read keeps its newest tokens, and a reply its first."""
        most = max(MAX_REPLY_TOKENS, self.recipe.context_tokens)
        length = most * _MAX_CHARACTERS_A_TOKEN
        if turn.is_taught:
            tokens = self.tokenizer.encode(turn.text[:length])[:MAX_REPLY_TOKENS]
        else:
            tokens = self.tokenizer.encode(turn.text[-length:])[-most:]
        marker = self.tokenizer.marker(turn.speaker)
        return Coded(marker, [*tokens, self.tokenizer.end], turn.is_taught)

    def newest(self, context: Turns) -> Passage:
        """Encode no more of a context than the network reads."""
        turns: list[Coded] = []
        room = self.recipe.context_tokens
        for turn in reversed(context):
            turns.append(self.coded(turn._replace(is_taught=False)))
            if (room := room - size(turns[-1:])) <= 0:
                break
        return within(turns[::-1], self.recipe.context_tokens)

    def padded(self, rows: Sequence[Sequence[int]], filler: int = 0) -> tuple[Tensor, Tensor]:
        """Return the rows, filled on the right, and where they are real: both [B, longest]."""
        longest = max(map(len, rows))
        tokens = torch.tensor([[*row, *[filler] * (longest - len(row))] for row in rows])
        is_real = torch.arange(longest) < torch.tensor([*map(len, rows)])[:, None]
        return tokens.to(self.device), is_real.to(self.device)

    @property
    def cue(self) -> int:
        """The token that a reply follows."""
        return self.tokenizer.marker("agent")[-1]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _begun(self, contexts: Sequence[Turns]) -> Any:
        """Read a context once, however many rows have it."""
        distinct: dict[Turns, int] = {}
        rows = [distinct.setdefault(tuple(context), len(distinct)) for context in contexts]
        state = self.begin([self.newest(context) for context in distinct])
        return state if len(distinct) == len(rows) else self.reorder(state, torch.tensor(rows))

    def _affordable(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Split replies into runs of about one length, which fit in memory together."""
        most = _SCORED_AT_ONCE // max(self.tokenizer.size, _STATE_PER_WIDTH * self.recipe.width)
        places: list[int] = []
        for place in sorted(range(len(lengths)), key=lengths.__getitem__):
            row = lengths[place] + self.recipe.context_tokens // 8
            if places and (len(places) + 1) * row > most:
                yield places
                places = []
            places.append(place)
        yield from [places] if places else []


def size(passage: Passage) -> int:
    return sum(len(turn.marker) + len(turn.tokens) for turn in passage)


def within(context: Passage, most: int) -> Passage:
    """Keep the newest tokens of a context, to be read only. A turn that is cut keeps its marker."""
    kept: list[Coded] = []
    for turn in reversed(context):
        if (most := most - len(turn.marker)) <= 0:
            break
        kept.append(Coded(turn.marker, turn.tokens[-most:], is_taught=False))
        most -= len(turn.tokens)
    return kept[::-1]


def joined(passage: Passage) -> list[int]:
    return [token for turn in passage for token in (*turn.marker, *turn.tokens)]
