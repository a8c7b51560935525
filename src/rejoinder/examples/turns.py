"""What a generator reads and writes: a dialogue as turns."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.08, 1000

Speaker = Literal["customer", "agent", "nobody"]


class Turn(NamedTuple):
    speaker: Speaker
    text: str
    is_taught: bool = False  # Training teaches a generator to write it, and not only to read it.


Turns = tuple[Turn, ...]

NO_CONTEXT: Turns = (Turn("nobody", ""),)
"""Asks how likely a reply is anywhere. An empty context asks how a dialogue opens."""


class Exchange(NamedTuple):
    context: Turns
    reply: str


@dataclass(frozen=True)
class Corpus:
    """All that a generator learns from."""

    dialogues: Sequence[Turns]
    held_out: Sequence[Turns]
    common_text: Sequence[str]  # what a vocabulary may be learned from
    pool: Sequence[str] = ()  # the replies that the `pool` decoder keeps to
    prior: Sequence[str] = ()  # replies from elsewhere, for the `pmi` decoder

    @classmethod
    def of(cls, dialogues: Sequence[Turns], seed: int, held_out: Sequence[Turns] = ()) -> Self:
        """Hold some of the dialogues out, unless others are given for that."""
        if not held_out:
            count = min(_MAX_HELD_OUT, round(_HELD_OUT_SHARE * len(dialogues)))
            dialogues = random.Random(seed).sample(dialogues, len(dialogues))
            dialogues, held_out = dialogues[count:], dialogues[:count]
        return cls(dialogues, held_out, [turn.text for turns in dialogues for turn in turns])


def pair(source: str, target: str) -> Turns:
    return Turn("customer", source), Turn("agent", target, is_taught=True)


def exchanges(dialogues: Iterable[Turns]) -> Iterator[Exchange]:
    """Yield each taught turn with the turns before it."""
    for turns in dialogues:
        yield from (Exchange(turns[:i], t.text) for i, t in enumerate(turns) if t.is_taught)


def prompt(context: Sequence[Turn]) -> str:
    """Return what a reply answers: the customer's last turn, or failing that anyone's."""
    answered = [turn for turn in context if turn.speaker == "customer"] or context
    return answered[-1].text if answered else ""
