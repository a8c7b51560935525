"""Small SVG charts, coloured by class in report.css.

Positions are percentages and there is no viewBox, so a chart fits any width while its text keeps
its size. Each takes a `description`, which is its text alternative. All text is escaped.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from rejoinder.evaluation.suggestions import Interval

Point = tuple[float, float]

_PLOT_HEIGHT = 190
_SPARK_HEIGHT, _SPARK_SCALE = 24, 5  # One or two tickets must not look like a peak.
_BAR_PITCH, _BAR_TOP, _BAR_HEIGHT = 52, 22, 16


class Axis(NamedTuple):
    """An axis from 0 to `end`."""

    end: float
    ticks: Mapping[float, str] | Mapping[int, str]
    title: str = ""

    def share(self, value: float) -> float:
        return 100 * value / self.end


class Bar(NamedTuple):
    label: str
    share: float
    interval: Interval
    kind: str


class Column(NamedTuple):
    label: str
    tooltip: str
    behind: float  # drawn behind the stack, and no part of it
    stack: Mapping[str, float]  # by kind, from the bottom


def share_axis(title: str = "") -> Axis:
    return Axis(1, {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)}, title)


def count_axis(largest: float, title: str = "") -> Axis:
    """Return an axis that reaches `largest` in at most four round steps."""
    steps = (factor * 10**power for power in range(19) for factor in (1, 2, 5))
    step = next(step for step in steps if 4 * step >= largest)
    ticks = range(0, max(1, math.ceil(largest / step)) * step + 1, step)
    labels = {n: f"{n // 1000}k" if n and step >= 1000 else f"{n}" for n in ticks}
    return Axis(ticks[-1], labels, title)


def element(name: str, /, *children: str, **attributes: object) -> Markup:
    """Return an element. In an attribute's name `_` stands for `-`, and a last one is dropped."""
    pairs = (
        Markup(' {}="{}"').format(key.rstrip("_").replace("_", "-"), value)
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), Markup().join(children))


def bars(
    description: str,
    rows: Sequence[Bar],
    number: Callable[[float], str] = lambda share: f"{100 * share:.0f}",
    unit: str = "%",
) -> Markup:
    """Draw shares from 0 to 1 as bars, each with a whisker for its interval."""
    drawn = []
    for i, (label, share, interval, kind) in enumerate(rows):
        top = i * _BAR_PITCH + _BAR_TOP
        box, middle = {"y": top, "height": _BAR_HEIGHT, "rx": 3}, top + _BAR_HEIGHT // 2
        low, high = _percent(100 * interval.low), _percent(100 * interval.high)
        figure = element("tspan", number(share) + unit, class_="strong")
        reach = f" ({number(interval.low)}–{number(interval.high)}{unit})"
        drawn += [
            element("text", label, y=top - 7, class_="name"),
            element("text", figure, reach, x="100%", y=top - 7, text_anchor="end"),
            element("rect", width="100%", class_="track", **box),
            element("rect", width=_percent(100 * share), class_=kind, **box),
            element("line", x1=low, x2=high, y1=middle, y2=middle, class_="whisker"),
            *(
                element("line", x1=x, x2=x, y1=middle - 4, y2=middle + 4, class_="whisker")
                for x in (low, high)
            ),
        ]
    return _drawing(description, len(rows) * _BAR_PITCH - 8, *drawn)


def lines(
    description: str, curves: Mapping[str, Sequence[Point]], x: Axis, y: Axis, *marks: Markup
) -> Markup:
    """Draw a curve for each kind."""

    def curve(kind: str, points: Sequence[Point]) -> Markup:
        path = " ".join(f"{x.share(a):.1f},{100 - y.share(b):.1f}" for a, b in points)
        return element("polyline", points=path, class_=f"curve {kind}")

    drawn = (curve(kind, points) for kind, points in curves.items())
    stretched = element("svg", *drawn, viewBox="0 0 100 100", preserveAspectRatio="none")
    return _plot(description, x, y, [stretched, *marks])


def upright(value: float, x: Axis, kind: str) -> Markup:
    at = _percent(x.share(value))
    return element("line", x1=at, x2=at, y2="100%", class_=kind)


def sparkline(description: str, counts: Sequence[int]) -> Markup:
    """Draw counts as small columns with no axes."""
    top, pitch = max(*counts, _SPARK_SCALE), 100 / len(counts)
    heights = (1 + round((_SPARK_HEIGHT - 1) * count / top) for count in counts)
    drawn = (
        element(
            "rect",
            x=_percent(i * pitch),
            width=_percent(0.75 * pitch),
            y=_SPARK_HEIGHT - h,
            height=h,
        )
        for i, h in enumerate(heights)
    )
    return element(
        "svg",
        element("title", description),
        *drawn,
        class_="spark",
        height=_SPARK_HEIGHT,
        role="img",
    )


def position(point: Point, x: Axis, y: Axis) -> dict[str, str]:
    return {"cx": _percent(x.share(point[0])), "cy": _percent(100 - y.share(point[1]))}


def dot(point: Point, x: Axis, y: Axis, kind: str, radius: int = 5) -> Markup:
    return element("circle", r=radius, class_=kind, **position(point, x, y))


def columns(description: str, listed: Sequence[Column], title: str = "") -> Markup:
    count = len(listed)
    y = count_axis(max(max(column.behind, sum(column.stack.values())) for column in listed))
    labelled = range(0, count, math.ceil(count / 4))
    x = Axis(count, {i + 0.5: listed[i].label for i in labelled}, title)

    def block(i: int, bottom: float, size: float, kind: str) -> Markup:
        width = min(x.share(0.84), 10) * (1 if kind == "behind" else 0.6)
        left, top = x.share(i + 0.5) - width / 2, 100 - y.share(bottom + size)
        box = {"x": left, "y": top, "width": width, "height": y.share(size)}
        return element("rect", class_=kind, **{key: _percent(value) for key, value in box.items()})

    drawn = []
    for i, column in enumerate(listed):
        blocks, bottom = [block(i, 0, column.behind, "behind")], 0.0
        for kind, size in column.stack.items():
            blocks.append(block(i, bottom, size, kind))
            bottom += size
        drawn.append(element("g", element("title", column.tooltip), *blocks))
    return _plot(description, x, y, drawn)


def legend(labels: Mapping[str, str]) -> Markup:
    """Return a legend, given the label of each class of mark."""
    keys = (element("li", element("i", class_=kind), label) for kind, label in labels.items())
    return element("ul", *keys, class_="legend")


def _plot(description: str, x: Axis, y: Axis, marks: Iterable[Markup]) -> Markup:
    """Draw marks on axes. Labels lie in the padding of the element around the drawing."""
    frame = []
    for value, label in y.ticks.items():
        level = _percent(100 - y.share(value))
        frame.append(element("line", x2="100%", y1=level, y2=level, class_="grid"))
        frame.append(element("text", label, x=-8, y=level, dy=4, text_anchor="end"))
    below = {"y": "100%", "text_anchor": "middle"}
    frame += [
        element("text", t, x=_percent(x.share(v)), dy=19, **below) for v, t in x.ticks.items()
    ]
    frame.append(element("text", x.title, x="50%", dy=39, **below))
    drawing = _drawing(description, _PLOT_HEIGHT, *frame, *marks)
    title = element("p", y.title, class_="axis-title") if y.title else Markup()
    return title + element("div", drawing, class_="plot")


def _drawing(description: str, height: int, *marks: Markup) -> Markup:
    return element("svg", *marks, class_="chart", height=height, role="img", aria_label=description)


def _percent(percentage: float) -> str:
    return f"{percentage:.2f}%"
