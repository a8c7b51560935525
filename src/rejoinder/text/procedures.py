"""Procedures: a lead-in, its steps and their warning, which are only ever offered together.

Lists, lead-ins and headings are told by form. Unmarked steps and warnings need the word lists.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from rejoinder.text.fragments import (
    ITEM,
    is_bare_link,
    is_fragment,
    is_heading,
    is_lead_in,
    length_of,
)
from rejoinder.text.languages import pattern
from rejoinder.text.meaning import is_pleasantry
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import fold, paragraphs, sentences

_WARNING = pattern(
    r"[⚠❗‼🚨]|\b<procedures.warnings>\b|(?:^|[.!?。\n])\W{0,6}<procedures.warning_labels>\b"
)
_NOTE = pattern(r"^\W*<procedures.notes>\b")
_SEQUEL = pattern(r"\W*<procedures.sequels>\b")
_OPENING = pattern(r"\W*<procedures.openings>\b")
_DELETION = pattern(r"\b<procedures.deletions>\b")
_NO_STEP = pattern(r"\b<procedures.not_steps> (?:\w+ )?$")
_CODE = re.compile(r"```|`[^`]+`$|\$ \w")
_ENDS_SENTENCE = re.compile(r"[.!?؟।。！？,，)…]\W*$")
_MAX_SIGNATURE, _MAX_TITLE, _MAX_INTRODUCTION = 2, 6, 12  # words
_CACHED_TEXTS = 50_000  # A training asks again for each fold.
_REACH = 40  # characters before a verb


def whole_paragraphs(text: str) -> list[str]:
    """Split a text into paragraphs, of which a procedure is one, however it is spaced."""
    parts = paragraphs(text)
    if len(parts) < 2:
        return parts
    first, last = _procedure_in(parts)
    is_joined = [first < i <= last or _belongs_to(parts[i - 1], p) for i, p in enumerate(parts)]
    return joined_up(text, parts, [False, *is_joined[1:]])


def joined_up(text: str, parts: Sequence[str], is_joined: Sequence[bool]) -> list[str]:
    """Join each marked part of a text to the one before it, with the spacing that it had."""
    spans: list[list[int]] = []
    end = 0
    for part, joins in zip(parts, is_joined, strict=True):
        start = text.index(part, end)
        end = start + len(part)
        spans.append([spans.pop()[0] if joins else start, end])
    return [text[start:end] for start, end in spans]


def stands_alone(paragraph: str) -> bool:
    """Say whether a paragraph could be a reply, unlike a fragment, a salutation or a signature."""
    if is_pleasantry(paragraph) or is_fragment(paragraph):
        return False
    is_name = SLOT.search(paragraph) or _is_title(paragraph)
    return not is_name or length_of(SLOT.sub(" ", paragraph)) > _MAX_SIGNATURE


def has_steps(text: str) -> bool:
    """Say whether a text holds a list or code, or tells its reader to delete something."""
    return bool(ITEM.search(text) or _CODE.search(text)) or _tells_to_delete(text)


@lru_cache(_CACHED_TEXTS)
def has_warning(text: str) -> bool:
    """Say whether a text warns, as "This erases all passwords" and "Caution: …" do."""
    return bool(_WARNING.search(fold(text)))


def steps_of(text: str) -> str:
    """Return the paragraphs from a text's first step to its last, less their warnings."""
    parts = paragraphs(text)
    found = [i for i, part in enumerate(parts) if has_steps(part) and _unwarned(part).strip()]
    kept = parts[found[0] : found[-1] + 1] if found else parts
    return "\n".join(map(_unwarned, kept))


def deletes(text: str) -> bool:
    """Say whether a reply's steps delete or overwrite something, or come with a warning."""
    return _tells_to_delete(text) or (has_warning(text) and has_steps(text))


def _unwarned(text: str) -> str:
    return "".join(sentence for sentence in sentences(text) if not has_warning(sentence))


def _tells_to_delete(text: str) -> bool:
    folded = fold(text)
    return any(
        not _NO_STEP.search(folded[max(0, verb.start() - _REACH) : verb.start()])
        for verb in _DELETION.finditer(folded)
    )


def _procedure_in(parts: Sequence[str]) -> tuple[int, int]:
    """Return the first and the last paragraph of the steps and warnings. All between is theirs."""
    said = [i for i, part in enumerate(parts) if not is_pleasantry(part)]
    warnings = [i for i in said if has_warning(parts[i]) or _NOTE.match(fold(parts[i]))]
    steps = [i for i in said if has_steps(parts[i])]
    if steps or warnings:  # By itself, "Then …" is just the next paragraph.
        steps += [i for i in said if _OPENING.match(fold(parts[i]))]
        steps += [i for pair in pairwise(said) if _SEQUEL.match(fold(parts[pair[1]])) for i in pair]
    if warnings and set(steps) <= set(warnings):  # It warns of what stands beside it.
        at = said.index(warnings[0])
        steps += said[max(0, at - 1) : at + 2]
    found = steps + warnings
    return min(found, default=0), max(found, default=0)


def _belongs_to(before: str, part: str) -> bool:
    """Say whether a paragraph goes on from the one before it."""
    if is_lead_in(before) or is_heading(before.rpartition("\n")[2]):
        return True
    if is_pleasantry(before) or is_pleasantry(part):
        return False
    if _is_title(before) or is_bare_link(part):
        return True
    return bool(ITEM.match(part)) and length_of(before) <= _MAX_INTRODUCTION


def _is_title(part: str) -> bool:
    """Say whether a paragraph is a few words with no stop, such as "On the new computer"."""
    is_short = length_of(part) <= _MAX_TITLE and not _ENDS_SENTENCE.search(part[-8:])
    return is_short and not (ITEM.search(part) or SLOT.search(part) or is_bare_link(part))
