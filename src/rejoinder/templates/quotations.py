"""Telling which of the texts that templates took from tickets are still in some conversation."""

import re
from collections.abc import Iterable, Iterator

from rejoinder.core.conversation import Conversation
from rejoinder.core.template import Template
from rejoinder.text.tokens import sentences, words

_GAP = re.compile(r"\[[^\[\]]*\]|[…\n]")  # where a detail or a remark was cut


class Quotations:
    """Is shown the conversations one by one, and notes each text that one of them holds whole."""

    def __init__(self, templates: Iterable[Template]) -> None:
        self._found: set[str] = set()
        self._sought: dict[str, dict[str, list[str]]] = {}  # the runs of each text, by one word
        for text in (text for template in templates for text in _quoted(template)):
            if runs := _runs(text):
                longest = max(" ".join(runs).split(), key=len)
                self._sought.setdefault(longest, {})[text] = runs

    def __contains__(self, text: str) -> bool:
        return text in self._found

    def has_each_sentence(self, answer: str) -> bool:
        """Say whether every sentence of a template's text is in one conversation or another."""
        return all(sentence in self for sentence in sentences(answer) if _runs(sentence))

    def look_in(self, conversation: Conversation) -> None:
        if not self._sought:
            return
        said = words(
            "\n".join([conversation.subject or "", *(m.text for m in conversation.messages)])
        )
        whole = _run(said)
        for sought in map(self._sought.__getitem__, self._sought.keys() & said):
            for text in [text for text, runs in sought.items() if all(r in whole for r in runs)]:
                self._found.add(text)
                del sought[text]


def _quoted(template: Template) -> Iterator[str]:
    if template.problem:
        yield from (*template.problem.questions, *template.wordings, *sentences(template.text))


def _runs(text: str) -> list[str]:
    """Return the runs of words that stood together in the ticket."""
    parts = (words(sentence) for part in _GAP.split(text) for sentence in sentences(part))
    return [_run(part) for part in parts if part]


def _run(found: Iterable[str]) -> str:
    return f" {' '.join(found)} "
