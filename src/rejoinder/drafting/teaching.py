"""Holding what a generator is taught to the three-customer rule, sentence by sentence."""

from collections.abc import Iterator
from typing import NamedTuple

from rejoinder.examples.dialogues import Dialogues
from rejoinder.privacy.admission import admitted_wordings
from rejoinder.text.slots import slotted_words
from rejoinder.text.tokens import sentences


class _Sentence(NamedTuple):
    reply: str
    wording: tuple[str, ...]
    customer: str


def admitted_only(dialogues: Dialogues, min_customers: int) -> Dialogues:
    """Teach only the sentences that would enter the pool if each were a reply."""
    admitted = admitted_wordings([*_sentences(dialogues)], min_customers)
    return dialogues.teaching(lambda sentence: tuple(slotted_words(sentence)) in admitted)


def _sentences(dialogues: Dialogues) -> Iterator[_Sentence]:
    for turns, customer in zip(dialogues.turns, dialogues.customers, strict=True):
        for sentence in (s.strip() for t in turns if t.is_taught for s in sentences(t.text)):
            if wording := tuple(slotted_words(sentence)):
                yield _Sentence(sentence, wording, customer)
