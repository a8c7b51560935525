"""An extractive hand-over summary: the sentences and details that a colleague needs, in any script.

A sentence matters when the rest of the conversation comes back to its words. Lists of polite
words and of promises sharpen the choice in the languages that they cover.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rejoinder.core.conversation import Message, Role
from rejoinder.privacy.details import find_details
from rejoinder.privacy.ownership import typed_details
from rejoinder.text.guard_rails import commits
from rejoinder.text.language_id import guess_language
from rejoinder.text.languages import pattern
from rejoinder.text.lexicon import terms
from rejoinder.text.meaning import is_pleasantry
from rejoinder.text.stems import stems
from rejoinder.text.tokens import sentences, words

_TITLE = pattern(r"\b<handover.titles>\.$")
_QUESTION = re.compile(r"[?？؟]\W*$")
_MAX_SENTENCE_LENGTH = 240
_MAX_SENTENCES = 40  # of one message
_MAX_DETAILS = 8
_IN_PASSING = "number", "time", "date", "link", "handle"  # They mean little out of their sentence.


class _Sentence(NamedTuple):
    turn: int
    role: Role
    text: str
    stems: frozenset[str]


def extract(messages: Sequence[Message], subject: str | None = None) -> str:
    """Return labelled lines: the request, its details, what the team did, and where it stands."""
    language = guess_language([word for message in messages for word in words(message.text)])
    every = _sentences(messages, language)
    turns_with = Counter(stem for _, stem in {(s.turn, stem) for s in every for stem in s.stems})
    turns_with.update(_stems(subject or "", language))
    told = [s for s in every if s.stems and not is_pleasantry(s.text)] or every

    def weight(sentence: _Sentence) -> float:
        echoes = sum(1 + math.log(turns_with[stem]) for stem in sorted(sentence.stems))
        return echoes / math.sqrt(len(sentence.stems) + 3)

    asked, answered, noted = (
        [s for s in told if s.role == r] for r in ("customer", "agent", "note")
    )
    earliness = {turn: 1 / (1 + rank) for rank, turn in enumerate(sorted({s.turn for s in asked}))}
    wanted = _best(asked, lambda s: weight(s) ** 2 * earliness[s.turn], 2)
    done = _best([s for s in answered if commits(s.text)], weight, 3)
    stated = [s for s in answered if not _QUESTION.search(s.text)]
    said = [] if done else _best(stated or answered, weight, 2)
    notes = _best([s for s in noted if s.turn == noted[-1].turn], weight, 2)
    latest = [s for s in told if s.role != "note" and len(s.stems) > 2]
    ending = [s for s in latest if s.turn == latest[-1].turn]
    is_told = any(s in ending for s in [*wanted, *done, *said])
    last = [] if is_told else _best(ending, weight, 1)
    lines = {
        "Subject": _shortened(" ".join((subject or "").split())),
        "Customer": _joined(wanted),
        "Details": "; ".join(_details(messages)),
        "Agent did or promised": _joined(done),
        "Agent": _joined(said),
        "Note": _joined(notes),
        f"Last from the {last[0].role if last else ''}": _joined(last),
        "Status": _status(messages),
    }
    return "\n".join(f"{label}: {text}" for label, text in lines.items() if text)


def _sentences(messages: Sequence[Message], language: str) -> list[_Sentence]:
    return [
        _Sentence(turn, message.role, text, _stems(text, language))
        for turn, message in enumerate(messages)
        if message.role in ("customer", "agent", "note")
        for text in _split(message.text)
    ]


def _split(text: str) -> list[str]:
    """Split a text into sentences, but not after a title such as "Mr." or before a number."""
    found: list[list[str]] = []
    for line in text.split("\n"):
        for i, piece in enumerate(filter(str.strip, sentences(line))):
            if i and (_TITLE.search(found[-1][-1]) or piece[0].isdigit()):
                found[-1] += piece.split()
            else:
                found.append(piece.split())
    return [_shortened(" ".join(parts)) for parts in found[:_MAX_SENTENCES]]


def _stems(text: str, language: str) -> frozenset[str]:
    """Return the stems of a text's terms, without its details, which have a line of their own."""
    for detail in reversed(find_details(text)):
        text = f"{text[: detail.start]} {text[detail.end :]}"
    return frozenset(stems(terms(text), language))


def _best(
    candidates: Sequence[_Sentence], weight: Callable[[_Sentence], float], count: int
) -> list[_Sentence]:
    """Return the top sentences in their order, without those that weigh little or repeat."""
    ranked = sorted(candidates, key=weight, reverse=True)
    chosen, covered = ranked[:1], set(ranked[0].stems if ranked else ())
    for sentence in ranked[1:]:
        if len(chosen) == count or weight(sentence) < weight(ranked[0]) / 3:
            break
        if len(sentence.stems - covered) > len(sentence.stems) / 3:
            chosen.append(sentence)
            covered |= sentence.stems
    return sorted(chosen, key=candidates.index)


def _details(messages: Sequence[Message]) -> list[str]:
    """Return the details, the customer's first, each once however it was punctuated."""
    teams = (d for m in messages if m.role != "customer" for d in find_details(m.text))
    found: dict[str, str] = {}
    for detail in (*typed_details(messages), *teams):
        if detail.kind not in _IN_PASSING:
            found.setdefault(detail.value, f"{detail.kind} {' '.join(detail.text.split())}")
    return [*found.values()][:_MAX_DETAILS]


def _status(messages: Sequence[Message]) -> str:
    spoken = [m for m in messages if m.role in ("customer", "agent")]
    if not any(message.role == "agent" for message in spoken):
        return "no agent has replied yet."
    last = spoken[-1]
    if last.role == "customer":
        return "the customer wrote last." if is_pleasantry(last.text) else "awaiting our reply."
    asks = any(_QUESTION.search(text) and not is_pleasantry(text) for text in _split(last.text))
    return "awaiting the customer's answer." if asks else "the agent wrote last."


def _joined(chosen: Sequence[_Sentence]) -> str:
    """Join sentences, with an ellipsis after one that has no full stop."""
    texts = [sentence.text for sentence in chosen]
    return " ".join([text + " …" * text[-1].isalnum() for text in texts[:-1]] + texts[-1:])


def _shortened(text: str) -> str:
    if len(text) <= _MAX_SENTENCE_LENGTH:
        return text
    start = text[:_MAX_SENTENCE_LENGTH]
    return (start.rpartition(" ")[0] if " " in start[-40:] else start) + "…"
