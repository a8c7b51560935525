"""Short titles: the stretch of a template's own words that best tells it from the others."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import regex

from rejoinder.text.meaning import is_pleasantry
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, is_unspaced, words

MAX_TITLE_LENGTH = 48
_CLAUSE_END = regex.compile(r"(?<=[.!?؟।,;:،])\s+|(?<=[。！？，、；])|\n")
_PIECE = regex.compile(rf"\[[^\[\]]{{1,20}}\]\S*\s*|[{UNSPACED}]\p{{M}}*\s*|[^\s{UNSPACED}]+\s*")
_EDGES = " \t\r\n.!,;:،।。！，、；"
_WIDE = 2.5  # A character of an unspaced script says as much as this many letters.
_MID_CLAUSE = 0.7  # what a stretch keeps of its score if it starts in the middle of a clause
_SEARCHED_LENGTH = 1000


def titles(texts: Sequence[str]) -> list[str]:
    counts = Counter(word for text in texts for word in set(words(text)))
    rarity = {word: math.log((len(texts) + 1) / count) for word, count in counts.items()}
    return [_capitalized(_title(text, rarity)) for text in texts]


def is_excerpt(title: str, text: str) -> bool:
    """Say whether a title is one that `titles` could have given the text."""
    return title in map(_capitalized, _candidates(text))


def _title(text: str, rarity: Mapping[str, float]) -> str:
    def score(stretch: str) -> float:
        own = dict.fromkeys(words(SLOT.sub(" ", stretch)))
        return sum(rarity.get(word, 0) for word in own) * (_MID_CLAUSE if stretch[0] == "…" else 1)

    return max(_candidates(text), key=score, default="")


def _candidates(text: str) -> list[str]:
    text = text[:_SEARCHED_LENGTH]
    if len(whole := _stretches(" ".join(text.split()))) == 1:
        return whole
    clauses = [clause for clause in _CLAUSE_END.split(text) if words(SLOT.sub(" ", clause))]
    informative = [clause for clause in clauses if not is_pleasantry(clause)] or clauses or [text]
    return [stretch for clause in informative for stretch in _stretches(clause)]


def _capitalized(title: str) -> str:
    return title[:1].upper() + title[1:]


def _stretches(clause: str) -> list[str]:
    """Return the clause if it is short enough, or else each longest run of its words that is."""
    pieces = [piece[: MAX_TITLE_LENGTH - 2] for piece in _PIECE.findall(clause.strip(_EDGES))]
    widths = [_WIDE if is_unspaced(piece) else len(piece) for piece in pieces]
    stretches = []
    for start in range(len(pieces)):
        end = start + 1
        while end < len(pieces) and sum(widths[start : end + 1]) <= MAX_TITLE_LENGTH - 2:
            end += 1
        run = "".join(pieces[start:end]).strip()
        stretches.append("…" * (start > 0) + run + "…" * (end < len(pieces)))
        if end == len(pieces):
            break
    return stretches
