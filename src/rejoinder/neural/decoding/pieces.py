"""What can be plugged into the search. A piece serves one search, and follows its rows."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from rejoinder.examples.turns import NO_CONTEXT
from rejoinder.neural.generator import Generator, Tokenizer

Trie = dict[int, "Trie"]

_MIN_LOG_PROB = -50  # keeps a term finite where the language model rules a token out


class Piece:
    def adjust(self, gains: Tensor, position: int) -> Tensor:
        """Change what each next token would add to each row's score: [rows, vocabulary].

        At position 0 there is a row for each context.
        """
        return gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        """Take note that each new row is this old row, followed by this token."""

    def most_gain(self, position: int, limit: int) -> float:
        """Bound what this piece may yet add to a score, so that the search can stop in time."""
        return 0


class Writable(Piece):
    def __init__(self, tokenizer: Tokenizer, least_tokens: int) -> None:
        self._banned = torch.tensor(tokenizer.unwritable, dtype=torch.long)
        self._end, self._least_tokens = tokenizer.end, least_tokens

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        if position < self._least_tokens:
            gains[:, self._end] = -torch.inf
        return gains.index_fill_(1, self._banned, -torch.inf)


class Forced(Piece):
    def __init__(self, prefixes: Sequence[Sequence[int]]) -> None:
        self._prefixes = prefixes

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        forced = {row: [p[position]] for row, p in enumerate(self._prefixes) if position < len(p)}
        return _only(gains, forced) if forced else gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        self._prefixes = [self._prefixes[parent] for parent in parents.tolist()]


class LengthBonus(Piece):
    """Adds the same for every token but the end."""

    def __init__(self, bonus: float, end: int) -> None:
        self._bonus, self._end = bonus, end

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        if self._bonus:
            gains += self._bonus
            gains[:, self._end] -= self._bonus
        return gains

    def most_gain(self, position: int, limit: int) -> float:
        return max(0, self._bonus) * (limit - position)


class AntiLm(Piece):
    """Marks down first tokens that are likely in any reply.

    Li et al. 2016, "A Diversity-Promoting Objective Function for Neural Conversation Models".
    The language model is the generator itself, given no context.
    """

    def __init__(self, generator: Generator, contexts: int, weight: float, horizon: int) -> None:
        self._generator, self._weight, self._horizon = generator, weight, horizon
        log_probs, state = generator.start([NO_CONTEXT])
        rows = torch.zeros(contexts, dtype=torch.long)
        self._log_probs, self._state = log_probs[rows], generator.reorder(state, rows)
        self._position = 0

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        if position >= self._horizon:
            return gains
        terms = self._log_probs.clamp(min=_MIN_LOG_PROB)
        terms[:, self._generator.tokenizer.end] = 0
        return gains.sub_(terms, alpha=self._weight)

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        self._position += 1
        if self._position < self._horizon:
            state = self._generator.reorder(self._state, parents)
            self._log_probs, self._state = self._generator.step(state, tokens)

    def most_gain(self, position: int, limit: int) -> float:
        tokens = max(0, min(self._horizon, limit) - position)
        return max(0, self._weight) * -_MIN_LOG_PROB * tokens


class Confined(Piece):
    """Keeps each context to a set of replies.

    Kannan et al. 2016, "Smart Reply: Automated Response Suggestion for Email".
    """

    def __init__(self, tries: Sequence[Trie]) -> None:
        self._nodes = tries

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        return _only(gains, dict(enumerate(self._nodes)))

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        steps = zip(parents.tolist(), tokens.tolist(), strict=True)
        self._nodes = [self._nodes[parent].get(token, {}) for parent, token in steps]


class Sampling(Piece):
    """Draws one token for each row, from the likeliest that together have `nucleus` of the mass.

    Each row has a seed of its own, so that its batch changes nothing. It comes last of the pieces.
    """

    def __init__(self, seeds: Iterable[Sequence[int]], temperature: float, nucleus: float) -> None:
        self._streams = [np.random.default_rng(seed) for seed in seeds]
        self._temperature, self._nucleus = temperature, nucleus

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        ordered, tokens = gains.sort(descending=True)
        chances = ((ordered - ordered[:, :1]).double() / self._temperature).softmax(1)
        mass = (chances * (chances.cumsum(1) - chances < self._nucleus)).cumsum(1)
        draws = torch.tensor([[stream.random()] for stream in self._streams], dtype=mass.dtype)
        drawn = tokens.gather(1, (mass < draws * mass[:, -1:]).sum(1, keepdim=True))
        return torch.full_like(gains, -torch.inf).scatter(1, drawn, gains.gather(1, drawn))

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        self._streams = [self._streams[parent] for parent in parents.tolist()]


def trie_of(sequences: Iterable[Sequence[int]]) -> Trie:
    root: Trie = {}
    for sequence in sequences:
        node = root
        for token in sequence:
            node = node.setdefault(token, {})
    return root


def _only(gains: Tensor, allowed: Mapping[int, Iterable[int]]) -> Tensor:
    """In these rows, rule out every token but those given."""
    size = gains.shape[1]
    cells = [row * size + token for row, tokens in allowed.items() for token in tokens]
    places = torch.tensor(cells, dtype=torch.long)
    kept = gains.take(places)
    return gains.index_fill_(0, torch.tensor([*allowed]), -torch.inf).put_(places, kept)
