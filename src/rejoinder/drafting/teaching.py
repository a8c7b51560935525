"""Holding what a generator is taught to the pool's rule, sentence by sentence."""

from collections.abc import Iterator
from dataclasses import replace

from rejoinder.examples.context import Context
from rejoinder.examples.dialogues import Dialogues
from rejoinder.examples.history import Example
from rejoinder.replies.build.admission import admit
from rejoinder.replies.build.pooling import witnesses
from rejoinder.text.slots import slotted_words
from rejoinder.text.tokens import sentences


def admitted_only(dialogues: Dialogues, min_customers: int) -> Dialogues:
    """Teach only the sentences that would enter the pool if each were a reply."""
    uses = witnesses([*_sentences(dialogues)])
    admitted = {uses[i][0].wording for i in admit(uses, min_customers)} if uses else set()
    return dialogues.teaching(lambda sentence: tuple(slotted_words(sentence)) in admitted)


def _sentences(dialogues: Dialogues) -> Iterator[Example]:
    blank = Example(Context.of((), None), "", "", (), frozenset(), "", "")
    for turns, customer in zip(dialogues.turns, dialogues.customers, strict=True):
        for sentence in (s.strip() for t in turns if t.is_taught for s in sentences(t.text)):
            if wording := tuple(slotted_words(sentence)):
                yield replace(blank, reply=sentence, wording=wording, customer=customer)
