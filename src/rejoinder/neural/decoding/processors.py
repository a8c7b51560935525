"""Logits processors, which steer the beam search. Each serves one search, and follows its rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from rejoinder.examples.turns import NO_CONTEXT, Turns
from rejoinder.neural.generator import Generator, Tokenizer
from rejoinder.text.tokens import is_unspaced

Trie = dict[int, "Trie"]

_MIN_LOG_PROB = -50  # keeps a term finite where the language model rules a token out
_JOINERS = "-_/.,:@+"
_RUN = re.compile(rf"[A-Za-z0-9]+(?:[{_JOINERS}][A-Za-z0-9]+)*[{_JOINERS}]?")
_LEAD_IN = re.compile("^[A-Za-z]+[.,:]")  # as in "No.48213"
_DIGIT = re.compile("[0-9]")
_MAX_NUMBER_LENGTH = 60
_MAX_SEARCHED_LENGTH = 50_000


class LogitsProcessor:
    def adjust(self, gains: Tensor, position: int) -> Tensor:
        """Change the gains: what each next token would add to each row's score [rows, vocabulary].

        At position 0 there is a row for each context.
        """
        return gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        """Take note that each new row is this old row, followed by this token."""

    def max_gain(self, position: int, limit: int) -> float:
        """Bound what this may yet add to a score, so that the search can stop in time."""
        return 0


class Writable(LogitsProcessor):
    """Rules out the tokens that no reply may hold, and an end that comes too soon."""

    def __init__(self, tokenizer: Tokenizer, min_tokens: int) -> None:
        self._banned = torch.tensor(tokenizer.unwritable, dtype=torch.long)
        self._end, self._min_tokens = tokenizer.end, min_tokens

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        if position < self._min_tokens:
            gains[:, self._end] = -torch.inf
        return gains.index_fill_(1, self._banned, -torch.inf)


class ForcedPrefix(LogitsProcessor):
    """Makes each context's hypotheses begin with its prefix."""

    def __init__(self, prefixes: Sequence[Sequence[int]]) -> None:
        self._prefixes = prefixes

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        forced = {row: [p[position]] for row, p in enumerate(self._prefixes) if position < len(p)}
        return _only(gains, forced) if forced else gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        self._prefixes = [self._prefixes[parent] for parent in parents.tolist()]


class LengthBonus(LogitsProcessor):
    """Adds a bonus for every token but the end."""

    def __init__(self, bonus: float, end: int) -> None:
        self._bonus, self._end = bonus, end

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        if self._bonus:
            gains += self._bonus
            gains[:, self._end] -= self._bonus
        return gains

    def max_gain(self, position: int, limit: int) -> float:
        return max(0, self._bonus) * (limit - position)


class AntiLm(LogitsProcessor):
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

    def max_gain(self, position: int, limit: int) -> float:
        tokens = max(0, min(self._horizon, limit) - position)
        return max(0, self._weight) * -_MIN_LOG_PROB * tokens


class Confined(LogitsProcessor):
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


class Sampling(LogitsProcessor):
    """Draws one token for each row, from the likeliest that together have `nucleus` of the mass.

    Each row has a seed of its own, so that its batch changes nothing. It must come last.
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
    indexes = torch.tensor(cells, dtype=torch.long)
    kept = gains.take(indexes)
    return gains.index_fill_(0, torch.tensor([*allowed]), -torch.inf).put_(indexes, kept)


class NoRepeatedTrigrams(LogitsProcessor):
    """Rules out the token that would finish three words in a row for a second time.

    Paulus, Xiong and Socher 2017. Three tokens may be less than one word, so words are counted.
    It gives way where the processors before it have left nothing else.
    """

    def __init__(self, tokenizer: Tokenizer, contexts: int) -> None:
        self._opens_word = _spelling(tokenizer).opens_word
        self._rows: list[tuple[tuple[int, ...], ...]] = [()] * contexts  # words, as their tokens

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        for row, written in enumerate(self._rows):
            if banned := [*_finishers(written)]:
                before = gains[row, banned]
                gains[row, banned] = -torch.inf
                if gains[row].amax() == -torch.inf:
                    gains[row, banned] = before
        return gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        steps = zip((self._rows[row] for row in parents.tolist()), tokens.tolist(), strict=True)
        self._rows = [
            (*own, (token,))
            if self._opens_word[token] or not own
            else (*own[:-1], (*own[-1], token))
            for own, token in steps
        ]


def _finishers(words: Sequence[tuple[int, ...]]) -> Iterator[int]:
    """Yield the tokens that would repeat a trigram, as a word of their own or a word's end."""
    for i in range(len(words) - 2):
        start, third = words[i : i + 2], words[i + 2]
        if (start == words[-2:] and len(third) == 1) or (
            start == words[-3:-1] and third[:-1] == words[-1]
        ):
            yield third[-1]


class WholeNumbers(LogitsProcessor):
    """Lets a number, or a code that holds one, be written only as it stands in the context.

    Once one is begun, the choice is among its continuations alone, so that a long one costs no
    more than a short one. This does for pieces of words what copying a whole word does.
    It gives way to a number that the user has typed.
    """

    def __init__(self, tokenizer: Tokenizer, contexts: Sequence[Turns]) -> None:
        self._spelling = _spelling(tokenizer)
        self._rows = [(_Numbers(context, self._spelling), "") for context in contexts]

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        allowed = torch.stack([numbers.after(run) for numbers, run in self._rows])
        kept = gains.masked_fill(~allowed, -torch.inf)
        gains = kept.where(kept.amax(1, keepdim=True) > -torch.inf, gains)
        for row, (numbers, run) in enumerate(self._rows):
            if numbers.is_unfinished(run) and (total := gains[row].logsumexp(0)) > -torch.inf:
                gains[row] -= total
        return gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        steps = zip((self._rows[row] for row in parents.tolist()), tokens.tolist(), strict=True)
        texts = self._spelling.texts
        self._rows = [(numbers, _last_run(run + texts[t])) for (numbers, run), t in steps]


class _Numbers:
    """The numbers of one context. A `run` is the letters and digits that were last written."""

    def __init__(self, context: Turns, spelling: "_Spelling") -> None:
        text = " ".join(turn.text for turn in context)[:_MAX_SEARCHED_LENGTH]
        runs = {run.rstrip(_JOINERS) for run in _RUN.findall(text) if _DIGIT.search(run)}
        runs |= {_LEAD_IN.sub("", run) for run in runs}
        self._whole = {run for run in runs if len(run) <= _MAX_NUMBER_LENGTH}
        self._spelling = spelling
        self._anywhere = ~spelling.has_digit
        self._anywhere[spelling.beginning(f" {number}" for number in self._whole)] = True

    def is_unfinished(self, run: str) -> bool:
        return bool(_DIGIT.search(run)) and run.rstrip(_JOINERS) not in self._whole

    def after(self, run: str) -> Tensor:
        """Return which tokens may follow: [vocabulary]."""
        rests = [number[len(run) :] for number in self._whole if number.startswith(run)]
        if not _DIGIT.search(run):
            if not rests:
                return self._anywhere
            allowed = self._anywhere.clone()
        elif self.is_unfinished(run):
            allowed = torch.zeros_like(self._anywhere)
        else:
            allowed = self._anywhere & ~self._spelling.goes_on
        allowed[self._spelling.beginning(rests)] = True
        return allowed


def _last_run(text: str) -> str:
    last = _RUN.findall(text)[-1:]
    return last[0] if last and text.endswith(last[0]) else ""


class _Spelling:
    """What each token of a vocabulary adds to a text."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        start = tokenizer.encode("a")  # A text's first space would be dropped.
        self.texts = [tokenizer.decode([*start, token])[1:] for token in range(tokenizer.size)]
        self.opens_word = [text[:1].isspace() or is_unspaced(text) for text in self.texts]
        self.has_digit = torch.tensor([bool(_DIGIT.search(text)) for text in self.texts])
        self.goes_on = torch.tensor([bool(_RUN.match(text)) for text in self.texts])
        self._tokens = {text: token for token, text in enumerate(self.texts) if text}

    def beginning(self, texts: Iterable[str]) -> list[int]:
        """Return the tokens with which one of these texts can begin."""
        starts = (text[:length] for text in texts for length in range(1, len(text) + 1))
        return [self._tokens[start] for start in starts if start in self._tokens]


_spelling = lru_cache(maxsize=2)(_Spelling)
