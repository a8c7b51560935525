"""What the three-customer rule admits and is still not offered: fragments, and unwarned steps.

Once any agent has sent some steps with a warning, those steps go only with one. Others may have
left it out a hundred times, but a needless warning costs less than lost data.
"""

from collections.abc import Iterable, Sequence

from rejoinder.examples.history import Example
from rejoinder.text.fragments import is_fragment
from rejoinder.text.overlap import f1, numbered, similar_pairs
from rejoinder.text.procedures import has_steps, has_warning, steps_of, whole_paragraphs
from rejoinder.text.sameness import SIMILAR
from rejoinder.text.slots import slotted_words

_MIN_WORDS = 5  # Fewer are no steps, but an "OK" beside a warning.


class Withheld:
    """The steps that came with a warning in a history."""

    def __init__(self, examples: Iterable[Example] = ()) -> None:
        self._warned: set[frozenset[str]] = set()
        self.read(examples)

    def read(self, examples: Iterable[Example]) -> None:
        self._warned |= warned_steps(
            {_with_steps_before(e) for e in examples if not e.is_paragraph}
        )

    def among(self, replies: Sequence[str]) -> set[int]:
        """Return the indexes of the replies that are not to be offered."""
        found = {i for i, reply in enumerate(replies) if is_fragment(reply)}
        if self._warned:
            bare = [i for i, reply in enumerate(replies) if not has_warning(reply)]
            steps = [_words_of_steps(replies[i]) for i in bare]
            same = similar_pairs(steps, [*self._warned], SIMILAR)
            found.update(bare[row] for row in same.nonzero()[0])
        return found


def warned_steps(texts: Iterable[str]) -> set[frozenset[str]]:
    """Return the words of each procedure that has a warning in these texts."""
    parts = (part for text in filter(has_warning, texts) for part in whole_paragraphs(text))
    found = map(_words_of_steps, filter(has_warning, parts))
    return {steps for steps in found if len(steps) >= _MIN_WORDS}


def lacks_warning(reply: str, warned: Iterable[frozenset[str]]) -> bool:
    """Say whether a reply gives any of the `warned_steps` without a warning."""
    own = _words_of_steps(reply)
    return not has_warning(reply) and any(f1(own, steps) >= SIMILAR for steps in warned)


def _with_steps_before(example: Example) -> str:
    """Return a reply with the message before it, since a chat may hold steps and warning apart."""
    before = "".join(example.context.begun[-1:])
    is_apart = before and (has_steps(before) or has_steps(example.reply))
    return f"{before}\n\n{example.reply}" if is_apart else example.reply


def _words_of_steps(text: str) -> frozenset[str]:
    return numbered(slotted_words(steps_of(text)))
