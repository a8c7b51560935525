"""Drawings of where the DNC's heads looked at each step, as SVG and as text.

Time runs down, so that the steps' labels can be read, and each head has a panel of slots.
Weightings are [heads, steps, slots], with the write head first.
"""

from collections.abc import Sequence

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.evaluation.page.charts import element

_SHADES = "·░▒▓█"
_CELL, _GAP, _TOP, _LETTER = 14, 16, 36, 7.3  # pixels
_MIN_DRAWN_WEIGHT = 0.02
_MAX_LETTERS = 40
# The light theme's colours, written out because the file is opened outside our pages.
_SURFACE, _SUNKEN, _INK, _MUTED = "#ffffff", "#efefeb", "#1c2024", "#5d646b"
_WRITING, _READING = "#c98a1b", "#0e6b62"


def as_text(labels: Sequence[str], weightings: Floats) -> str:
    titles = _titles(weightings)
    width = max(weightings.shape[2], len(titles[-1]))
    shades = np.rint(_in_order_written(weightings) * (len(_SHADES) - 1)).astype(int)
    rows = [[title.ljust(width) for title in titles]]
    for label, heads in zip(labels, shades.swapaxes(0, 1), strict=True):
        rows.append([*("".join(_SHADES[s] for s in head).ljust(width) for head in heads), label])
    return "\n".join("  ".join(row).rstrip() for row in rows)


def as_svg(labels: Sequence[str], weightings: Floats) -> str:
    heads, steps, slots = weightings.shape
    labels = ["".join(filter(str.isprintable, label))[:_MAX_LETTERS] for label in labels]
    left, pitch = 2 * _GAP + round(_LETTER * max(map(len, labels))), max(slots, 4) * _CELL + _GAP
    width, height = max(left + heads * pitch, 520), _TOP + steps * _CELL + _TOP
    named = (
        element("text", label, x=left - _GAP // 2, y=_TOP + step * _CELL + 11)
        for step, label in enumerate(labels)
    )
    drawn = [
        element("rect", width=width, height=height, fill=_SURFACE),
        element("g", *named, text_anchor="end", font_family="monospace"),
    ]
    titles = _titles(weightings)
    for head, weights in enumerate(_in_order_written(weightings)):
        panel = _panel(titles[head], weights, _READING if head else _WRITING)
        drawn.append(element("g", *panel, transform=f"translate({left + head * pitch} {_TOP})"))
    caption = "Time runs down. Slots run across, in the order in which they were written."
    drawn.append(element("text", caption, x=_GAP, y=height - 13))
    return element(
        "svg",
        *drawn,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        fill=_MUTED,
        font_family="Inter, system-ui, sans-serif",
        font_size=12,
        role="img",
        aria_label=f"The write and read weightings of {slots} memory slots over {steps} steps",
    )


def _panel(title: str, weights: Floats, colour: str) -> list[str]:
    steps, slots = weights.shape
    box = {"width": _CELL, "height": _CELL}
    cells = (
        element("rect", x=slot * _CELL, y=step * _CELL, opacity=f"{weights[step, slot]:.2f}", **box)
        for step, slot in np.argwhere(weights >= _MIN_DRAWN_WEIGHT)
    )
    return [
        element("text", title, y=-10, fill=_INK, font_size=14),
        element("rect", width=slots * _CELL, height=steps * _CELL, fill=_SUNKEN),
        element("g", *cells, fill=colour),
    ]


def _titles(weightings: Floats) -> list[str]:
    return ["Write", *(f"Read {head}" for head in range(1, len(weightings)))]


def _in_order_written(weightings: Floats) -> Floats:
    """Sort slots by when their write weight first reached half its peak, with idle ones last."""
    writes = weightings[0]
    first = (writes >= writes.max(0) / 2).argmax(0)
    is_idle = writes.max(0) < writes.max() / 4
    return weightings[:, :, np.lexsort((first, is_idle))]
