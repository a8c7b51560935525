"""How the team usually opens a reply, and how each agent closes one."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from rejoinder.answers.index import AnswerIndex, agent_key
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.text.language_id import guess_language
from rejoinder.text.tokens import words

_TEAMS_LATEST, _AGENTS_LATEST = 1000, 50  # answers that are read
_REMEMBERED = _TEAMS_LATEST + 100 * _AGENTS_LATEST  # enough for a hundred agents at work
_READ_LENGTH = 300
_USUAL = 0.4  # the share of answers that have one, of any wording
_NAME = re.compile(r"\[(?:(?:\w+ )?name|handle)\](?: \[(?:\w+ )?name\])*")
_AGENT = "[agent name]"


class Frame(NamedTuple):
    """What stands around an answer, with slots for names. Either part may be empty."""

    greeting: str = ""  # with the space that follows it
    sign_off: str = ""


class _Sent(NamedTuple):
    frame: Frame
    language: str
    is_first: bool  # It was the first answer in its conversation.
    conversation: str


class Voice:
    """Reads the latest past answers on first use. Safe for threads."""

    def __init__(self, index: AnswerIndex) -> None:
        self._index = index
        # A cache of a method would make a cycle, and keep a replaced index in memory.
        self._sent = lru_cache(_REMEMBERED)(partial(_read, index))

    def frame(self, language: str, agent: str | None, is_first: bool) -> Frame:
        """Return the team's greeting, and the agent's sign-off or else the team's."""

        def alike(rows: Sequence[int]) -> list[_Sent]:
            read = map(self._sent, rows)
            return [sent for sent in read if (sent.language, sent.is_first) == (language, is_first)]

        teams = alike(range(len(self._index))[-_TEAMS_LATEST:])
        rows = np.flatnonzero(self._index.facts["agent"] == agent_key(agent)).tolist()
        own = alike(rows[-_AGENTS_LATEST:]) if agent else []
        if len(own) >= MIN_CUSTOMERS:
            sign_offs = [(sent.frame.sign_off, sent) for sent in own]
        else:  # What follows a colleague's name, such as a job title, is not this agent's.
            sign_offs = [("".join(s.frame.sign_off.rpartition(_AGENT)[:2]), s) for s in teams]
        return Frame(_usual([(sent.frame.greeting, sent) for sent in teams]), _usual(sign_offs))


def _read(index: AnswerIndex, row: int) -> _Sent:
    record = index.record(row)
    greeting = re.sub(r"\[(?:name|handle)\]", "[first name]", record.get("greeting", ""))
    frame = Frame(greeting, _NAME.sub(_AGENT, record.get("sign_off", "")))
    language = guess_language(words(record["text"][:_READ_LENGTH]))
    return _Sent(frame, language, not index.facts["stage"][row], record["conversation"])


def _usual(texts: Sequence[tuple[str, _Sent]]) -> str:
    """Return the commonest text, if most answers have one and enough tickets still have this."""
    if sum(bool(text) for text, _ in texts) < _USUAL * len(texts):
        return ""
    uses = dict.fromkeys((text, sent.conversation) for text, sent in reversed(texts) if text)
    commonest = Counter(text for text, _ in uses).most_common(1)
    return next((text for text, count in commonest if count >= MIN_CUSTOMERS), "")
