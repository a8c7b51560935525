"""Remove earlier messages, but keep the quotes that a reply answers point by point."""

import re

from rejoinder.text.cleaning.attributions import attribution_end, next_text
from rejoinder.text.cleaning.headers import header_end, is_field
from rejoinder.text.cleaning.signatures import starts_footer

# Outlook marks no quotes, so its users type their answers into the earlier message, and say so.
_ANSWERED_INSIDE = re.compile(
    r"""\b(?:answers|replies|responses|comments|answered|antworten|réponses|respuestas|respostas)
    (?:\ \w+){0,5}?\ (?:below|in-?line|in\ (?:red|blue|green|bold|caps|rot|blau)|unten|ci-dessous
    |en\ (?:rouge|bleu|rojo|azul)|abajo|abaixo)\b""",
    re.I | re.X,
)


def without_history(lines: list[str]) -> list[str]:
    kept: list[str] = []
    written = in_code = False  # whether the author has said anything yet; inside ``` fences
    position = 0
    while position < len(lines):
        line = lines[position]
        in_code ^= line.count("```") % 2 == 1
        own = bool(line.strip()) and not _is_quote(line)
        end = None
        if own and not in_code:
            end = header_end(lines, position) or attribution_end(lines, position)
        if end and written and is_field(line) and _introduces(kept):
            kept += lines[position:end]
            position = end
            continue
        if end is None:
            kept.append(line)
            written |= own
            position += 1
            continue
        answer = _quote_end(lines, end)
        quoted = answer > next_text(lines, end)
        if written and not quoted and _ANSWERED_INSIDE.search("\n".join(kept)):
            return kept + lines[position:]
        # Without quote marks, nothing shows where the earlier message stops.
        if written and (not quoted or answer == len(lines) or starts_footer(lines[answer])):
            return kept
        position = end if written else answer
    return kept if in_code else _without_last_quote(kept)


def _introduces(lines: list[str]) -> bool:
    """Whether the author's last words, such as "I get this:", present what follows."""
    return next(filter(str.strip, reversed(lines))).rstrip().endswith((":", "："))


def _is_quote(line: str) -> bool:
    return line.lstrip().startswith(">")


def _quote_end(lines: list[str], position: int) -> int:
    while position < len(lines) and (_is_quote(lines[position]) or not lines[position].strip()):
        position += 1
    return position


def _without_last_quote(lines: list[str]) -> list[str]:
    """Drop a quote that nothing answers, unless it was introduced, as in "I get this:"."""
    end = len(lines) - _quote_end(lines[::-1], 0)
    tail = lines[end:]
    if not end or _introduces(lines[:end]):
        return lines
    # A lone ">" line is as likely to be a comparison or a smiley.
    if len(tail) == 1 or not any(line.lstrip().startswith(("> ", ">>")) for line in tail):
        return lines
    return lines[:end]
