"""The base class of the generators' networks: from turns to tensors, and the Generator contract.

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
from rejoinder.examples.turns import Corpus, Turn, Turns
from rejoinder.neural.generator import Generator, Part, Tokenizer
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved
from rejoinder.text.subwords import Subwords

IGNORE_INDEX = -100  # the target of a position that adds no loss
MAX_REPLY_TOKENS = 400
_MAX_CHARACTERS_PER_TOKEN = 16
_MAX_TENSOR_SIZE = 2**24  # values, when replies are scored
_STATE_PER_WIDTH = 16  # values that a token needs besides its distribution, for each unit of D


class SelfCritical(NamedTuple):
    """The settings of self-critical training, which follows training by likelihood."""

    time_share: float  # of the generator's time; 0 leaves the stage out
    gamma: float  # the weight of its loss, against the likelihood's
    learning_rate: float


@dataclass(frozen=True)
class Hyperparameters:
    """How large a network is, and how it is trained.

    Each architecture changes some of these defaults. `lstm-lm`, `attention-lm` and `hred` read 200
    tokens, `pretrained-lm` 160 and `convs2s` 64. For `pretrained-lm`, `layers` are those at the top
    that learn. Only `learning_rate` and `epochs` may change when a training is resumed.
    """

    width: Size = 256
    layers: Depth = 1
    context_tokens: Size = 80  # A longer context is cut from its oldest end.
    vocabulary: Annotated[int, Field(ge=256, le=64_000)] | None = None  # None suits it to the text
    dropout: Share = 0.2
    context_dropout: Share = 0.15  # the share of replies that are also taught with no context
    learning_rate: Rate = 0.006
    batch_tokens: Count = 2500
    epochs: Count = 60  # at most
    half_life: Rate = 20  # epochs until scheduled sampling feeds half of the true tokens

    @property
    def self_critical(self) -> SelfCritical:
        return SelfCritical(time_share=0, gamma=0, learning_rate=self.learning_rate)


class EncodedTurn(NamedTuple):
    """A turn as tokens."""

    marker: list[int]  # names the speaker
    tokens: list[int]  # the end token included
    is_taught: bool


Segment = Sequence[EncodedTurn]  # consecutive turns of a dialogue


class State(NamedTuple):
    """A decoder's state. Every tensor has a row for each hypothesis."""

    own: tuple[Tensor, ...]  # differs among hypotheses
    shared: tuple[Tensor, ...] = ()  # alike for all the hypotheses of one context
    origins: Tensor | None = None  # each row's context, once rows have been reordered


class TensorBatch(NamedTuple):
    """A batch as tensors, with the state from which its inputs are read."""

    state: Any
    inputs: Tensor  # [B, T]
    targets: Tensor  # [B, T], the token that follows each input, or IGNORE_INDEX


class TiedVocabulary(nn.Module):
    """Token embeddings, which also serve as the output layer (Press and Wolf 2017)."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.1 * torch.randn(size, width))
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, tokens: Tensor) -> Tensor:
        """[...] -> [..., width]"""
        return nn.functional.embedding(tokens, self.weight)

    def predict(self, features: Tensor) -> Tensor:
        """[..., width] -> log-probabilities [..., size]"""
        return nn.functional.linear(features, self.weight, self.bias).log_softmax(-1)


class Network(nn.Module):
    defaults: ClassVar[Hyperparameters] = Hyperparameters()
    # Truncated backpropagation needs a state that is only an LSTM's h and c.
    can_truncate: ClassVar[bool] = False
    vocabulary: TiedVocabulary

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__()
        self.tokenizer, self.hparams = tokenizer, hparams
        self.dropout = nn.Dropout(hparams.dropout)

    @classmethod
    def fresh(cls, tokenizer: Tokenizer, hparams: Hyperparameters, base: str | None = None) -> Self:
        """Return the network that training starts from. Only some classes can use a `base`."""
        return cls(tokenizer, hparams)

    @classmethod
    def parts(cls) -> Sequence[Part]:
        return [Part(cls, "Training the generator", time_share=12)]

    @classmethod
    def assemble(cls, networks: "Sequence[Network]", corpus: Corpus) -> Generator:
        return networks[0]

    @torch.no_grad()
    def init_output_bias(self, tokens: Tensor) -> None:
        """Set the bias to these tokens' log frequencies. Learning them saturates the network."""
        if not (bias := self.vocabulary.bias).any():  # Otherwise it has been trained already.
            counts = tokens.bincount(minlength=len(bias)) + 0.1
            bias.copy_((counts / counts.sum()).log())

    def begin(self, contexts: Sequence[Segment]) -> Any:
        """Read the contexts, and return the state."""
        raise NotImplementedError

    def advance(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        """Read [B, T] tokens. Return the features after each, [B, T, D], and the state."""
        raise NotImplementedError

    def predict(self, features: Tensor) -> Tensor:
        """[..., D] -> log-probabilities [..., V]"""
        return self.vocabulary.predict(self.dropout(features))

    @torch.no_grad()
    def start(self, contexts: Sequence[Turns]) -> tuple[Tensor, Any]:
        return self.step(self._read_contexts(contexts), torch.full([len(contexts)], self.cue))

    @torch.no_grad()
    def step(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        features, state = self.advance(state, tokens.to(self.device)[:, None])
        return self.predict(features[:, 0]).cpu(), state

    def reorder(self, state: Any, rows: Tensor) -> Any:
        rows = rows.to(self.device)
        own, shared, previous = state
        origins = rows if previous is None else previous[rows]
        if previous is None or not torch.equal(origins, previous):
            shared = tuple(tensor.index_select(0, rows) for tensor in shared)
        return State(tuple(tensor.index_select(0, rows) for tensor in own), shared, origins)

    @torch.no_grad()
    def log_prob(
        self,
        contexts: Sequence[Turns],
        replies: Sequence[str],
        max_tensor_size: int = _MAX_TENSOR_SIZE,
    ) -> Tensor:
        encoded = [self.encode_turn(Turn("agent", reply, is_taught=True)) for reply in replies]
        totals = torch.zeros(len(replies))
        for indexes in self._chunks([len(reply.tokens) for reply in encoded], max_tensor_size):
            state = self._read_contexts([contexts[i] for i in indexes])
            tensors = self.collate_replies(state, [encoded[i] for i in indexes])
            totals[indexes] = self.teacher_forced_log_probs(tensors).sum(1).cpu()
        return totals

    def openings(self, contexts: Sequence[Turns], keyword: str | None = None) -> list[list[int]]:
        if keyword is not None:
            raise InputError("Only seq2bf writes around a keyword. Use --model seq2bf.")
        return [[] for _ in contexts]

    def save(self) -> Saved:
        return Saved.of_parts(
            network=Saved(asdict(self.hparams), weights_of(self)),
            tokenizer=Saved({}, self.tokenizer.save()),
        )

    @classmethod
    def load(cls, saved: Saved) -> Self:
        part, tokenizer = saved.part("network"), Subwords.load(saved.part("tokenizer").arrays)
        with torch.random.fork_rng(devices=[]):
            network = cls(tokenizer, replace(cls.defaults, **part.config))
        load_weights(network, part.arrays)
        return network.eval()

    def segments(self, dialogue: Segment) -> Iterator[Segment]:
        """Cut a dialogue into training examples: here each taught turn, after its context."""
        for index, turn in enumerate(dialogue):
            if turn.is_taught:
                yield [*truncate_context(dialogue[:index], self.hparams.context_tokens), turn]

    def collate(self, segments: Sequence[Segment]) -> TensorBatch:
        """Turn training examples into tensors."""
        state = self.begin([segment[:-1] for segment in segments])
        return self.collate_replies(state, [segment[-1] for segment in segments])

    def collate_replies(self, state: Any, replies: Sequence[EncodedTurn]) -> TensorBatch:
        """Turn replies into tensors, given the state after their contexts."""
        inputs, _ = self.padded([[self.cue, *reply.tokens[:-1]] for reply in replies])
        targets, _ = self.padded([reply.tokens for reply in replies], IGNORE_INDEX)
        return TensorBatch(state, inputs, targets)

    def teacher_forced_log_probs(self, tensors: TensorBatch) -> Tensor:
        """Return each target's log-probability under teacher forcing, else 0: [B, T]."""
        features, _ = self.advance(tensors.state, tensors.inputs)
        return self.target_log_probs(features, tensors.targets)

    def target_log_probs(self, features: Tensor, targets: Tensor) -> Tensor:
        is_scored = targets != IGNORE_INDEX
        log_probs = self.predict(features[is_scored])
        chosen = -nn.functional.nll_loss(log_probs, targets[is_scored], reduction="none")
        return chosen.new_zeros(is_scored.shape).masked_scatter(is_scored, chosen)

    def encode_turn(self, turn: Turn) -> EncodedTurn:
        """Tokenize a turn. If too long, a context's turn keeps its end, and a reply its start."""
        max_tokens = max(MAX_REPLY_TOKENS, self.hparams.context_tokens)
        length = max_tokens * _MAX_CHARACTERS_PER_TOKEN
        if turn.is_taught:
            tokens = self.tokenizer.encode(turn.text[:length])[:MAX_REPLY_TOKENS]
        else:
            tokens = self.tokenizer.encode(turn.text[-length:])[-max_tokens:]
        marker = self.tokenizer.marker(turn.speaker)
        return EncodedTurn(marker, [*tokens, self.tokenizer.end], turn.is_taught)

    def newest(self, context: Turns) -> Segment:
        """Encode the end of a context, and no more of it than the network reads."""
        turns: list[EncodedTurn] = []
        room = self.hparams.context_tokens
        for turn in reversed(context):
            turns.append(self.encode_turn(turn._replace(is_taught=False)))
            if (room := room - count_tokens(turns[-1:])) <= 0:
                break
        return truncate_context(turns[::-1], self.hparams.context_tokens)

    def padded(self, rows: Sequence[Sequence[int]], padding: int = 0) -> tuple[Tensor, Tensor]:
        """Return the rows, padded on the right, and a mask of their tokens: both [B, longest]."""
        longest = max(map(len, rows))
        tokens = torch.tensor([[*row, *[padding] * (longest - len(row))] for row in rows])
        mask = torch.arange(longest) < torch.tensor([*map(len, rows)])[:, None]
        return tokens.to(self.device), mask.to(self.device)

    def padded_contexts(self, contexts: Sequence[Segment]) -> tuple[Tensor, Tensor]:
        """Return an encoder's input and its mask. An empty context is read as one end token."""
        return self.padded([flatten(context) or [self.tokenizer.end] for context in contexts])

    @property
    def cue(self) -> int:
        """The token that a reply follows."""
        return self.tokenizer.marker("agent")[-1]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _read_contexts(self, contexts: Sequence[Turns]) -> Any:
        """Return the state after each context. Equal contexts are read once."""
        distinct: dict[Turns, int] = {}
        rows = [distinct.setdefault(tuple(context), len(distinct)) for context in contexts]
        state = self.begin([self.newest(context) for context in distinct])
        return state if len(distinct) == len(rows) else self.reorder(state, torch.tensor(rows))

    def _chunks(self, lengths: Sequence[int], max_tensor_size: int) -> Iterator[list[int]]:
        """Group replies of similar length into chunks that fit in memory. Yield their indexes."""
        per_token = max(self.tokenizer.size, _STATE_PER_WIDTH * self.hparams.width)
        indexes: list[int] = []
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            row = lengths[index] + self.hparams.context_tokens // 8
            if indexes and (len(indexes) + 1) * row > max_tensor_size // per_token:
                yield indexes
                indexes = []
            indexes.append(index)
        if indexes:
            yield indexes


def count_tokens(segment: Segment) -> int:
    return sum(len(turn.marker) + len(turn.tokens) for turn in segment)


def truncate_context(context: Segment, max_tokens: int) -> Segment:
    """Keep a context's last tokens, none as a target. A turn that is cut keeps its marker."""
    kept: list[EncodedTurn] = []
    for turn in reversed(context):
        if (max_tokens := max_tokens - len(turn.marker)) <= 0:
            break
        kept.append(EncodedTurn(turn.marker, turn.tokens[-max_tokens:], is_taught=False))
        max_tokens -= len(turn.tokens)
    return kept[::-1]


def flatten(segment: Segment) -> list[int]:
    return [token for turn in segment for token in (*turn.marker, *turn.tokens)]
