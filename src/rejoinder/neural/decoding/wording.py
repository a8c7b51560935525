"""Pieces of the search that read the words written so far, and not only their tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from rejoinder.examples.turns import Turns
from rejoinder.neural.decoding.pieces import Piece
from rejoinder.neural.generator import Tokenizer
from rejoinder.text.tokens import is_unspaced

_JOINERS = "-_/.,:@+"
_RUN = re.compile(rf"[A-Za-z0-9]+(?:[{_JOINERS}][A-Za-z0-9]+)*[{_JOINERS}]?")
_LEAD_IN = re.compile("^[A-Za-z]+[.,:]")  # as in "No.48213"
_DIGIT = re.compile("[0-9]")
_MAX_NUMBER_LENGTH = 60
_MAX_SEARCHED_LENGTH = 50_000


class NoRepeatedTrigrams(Piece):
    """Rules out the token that would finish three words in a row for a second time.

    Paulus, Xiong and Socher 2017. Three tokens may be less than one word, so words are counted.
    It gives way where the pieces before it have left nothing else.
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
    """The third word is either one token that is yet to come, or the last word and one token."""
    for place in range(len(words) - 2):
        start, third = words[place : place + 2], words[place + 2]
        if (start == words[-2:] and len(third) == 1) or (
            start == words[-3:-1] and third[:-1] == words[-1]
        ):
            yield third[-1]


class WholeNumbers(Piece):
    """Lets a number, or a code that holds one, be written only as it stands in the context.

    Once one is begun, the choice is among its continuations alone, so that a long one costs no
    more than a short one. This does for pieces of words what copying a whole word does.
    It gives way to a number that the user has typed.
    """

    def __init__(self, tokenizer: Tokenizer, contexts: Sequence[Turns]) -> None:
        self._spelling = _spelling(tokenizer)
        self._rows = [(_Numbers(context, self._spelling), "") for context in contexts]

    def adjust(self, gains: Tensor, position: int) -> Tensor:
        allowed = torch.stack([numbers.after(tail) for numbers, tail in self._rows])
        kept = gains.masked_fill(~allowed, -torch.inf)
        gains = kept.where(kept.amax(1, keepdim=True) > -torch.inf, gains)
        for row, (numbers, tail) in enumerate(self._rows):
            if numbers.is_unfinished(tail) and (total := gains[row].logsumexp(0)) > -torch.inf:
                gains[row] -= total
        return gains

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        steps = zip((self._rows[row] for row in parents.tolist()), tokens.tolist(), strict=True)
        texts = self._spelling.texts
        self._rows = [(numbers, _tail(tail + texts[token])) for (numbers, tail), token in steps]


class _Numbers:
    """Those of one context. A tail is the run of letters and digits that was last written."""

    def __init__(self, context: Turns, spelling: "_Spelling") -> None:
        text = " ".join(turn.text for turn in context)[:_MAX_SEARCHED_LENGTH]
        runs = {run.rstrip(_JOINERS) for run in _RUN.findall(text) if _DIGIT.search(run)}
        runs |= {_LEAD_IN.sub("", run) for run in runs}
        self._whole = {run for run in runs if len(run) <= _MAX_NUMBER_LENGTH}
        self._spelling = spelling
        self._anywhere = ~spelling.has_digit
        self._anywhere[spelling.beginning(f" {number}" for number in self._whole)] = True

    def is_unfinished(self, tail: str) -> bool:
        return bool(_DIGIT.search(tail)) and tail.rstrip(_JOINERS) not in self._whole

    def after(self, tail: str) -> Tensor:
        """Return which tokens may follow: [vocabulary]."""
        rests = [number[len(tail) :] for number in self._whole if number.startswith(tail)]
        if not _DIGIT.search(tail):
            if not rests:
                return self._anywhere
            allowed = self._anywhere.clone()
        elif self.is_unfinished(tail):
            allowed = torch.zeros_like(self._anywhere)
        else:
            allowed = self._anywhere & ~self._spelling.goes_on
        allowed[self._spelling.beginning(rests)] = True
        return allowed


def _tail(text: str) -> str:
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
