"""The pages' figures, as charts and in words."""

from collections.abc import Sequence
from datetime import date

from markupsafe import Markup

from rejoinder.evaluation.comparison.results import ModelResult
from rejoinder.evaluation.page import charts
from rejoinder.evaluation.report import Report, Use
from rejoinder.evaluation.suggestions import Interval, Measures, Share, Threshold
from rejoinder.evaluation.trends import Trend
from rejoinder.formats.ratings import BEST, WORST

FEW_SPOKEN = 20  # A share of fewer cases is mostly chance, so the curve stops there.
_THRESHOLD = charts.Axis(1, {fifth / 5: f"{fifth / 5:g}" for fifth in range(6)}, "Threshold")
_SHARE = charts.share_axis()
_BAR_CLASSES = {"best": "ours", "level": "edited", "behind": "theirs"}
_OUTCOMES = {"used": "Used as it was", "edited": "Edited", "dismissed": "Dismissed"}


def comparison(report: Report, *, with_pleasantries: bool) -> Markup:
    def bar(label: str, m: Measures, kind: str) -> charts.Bar:
        if with_pleasantries:
            return charts.Bar(label, m.close.ratio, m.close_interval, kind)
        share, interval = m.close_without_pleasantries, m.close_without_pleasantries_interval
        return charts.Bar(label, share.ratio, interval, kind)

    rows = [bar("Rejoinder", report.measures, "ours")]
    if report.curated:
        rows.append(bar("Without your curation", report.curated.without, "edited"))
    rows.append(bar("Keyword search", report.keyword_search, "theirs"))
    described = (
        f"{row.label}: {row.share:.0%}, likely between {row.interval.low:.0%} and "
        f"{row.interval.high:.0%}."
        for row in rows
    )
    return charts.bars(" ".join(described), rows)


def speaking(report: Report) -> Markup:
    """Draw both shares against the threshold, so that their dots go the slider's way."""
    minimum = min(FEW_SPOKEN, report.thresholds[0].spoke.count)
    drawn = [t for t in report.thresholds if t.spoke.count >= minimum]
    curves = {
        "theirs": [_points(threshold)["theirs"] for threshold in report.thresholds],
        "ours": [_points(threshold)["ours"] for threshold in drawn],
    }
    markers = _points(report.current).items()
    return charts.lines(
        "How often it speaks, and how often that is usable, at each threshold. "
        + " ".join(threshold_in_words(t) for t in dict.fromkeys([drawn[0], drawn[-1]])),
        curves,
        _THRESHOLD,
        _SHARE,
        charts.upright(report.current.least_confidence, _THRESHOLD, "current"),
        *(charts.dot(point, _THRESHOLD, _SHARE, f"marker {kind}") for kind, point in markers),
    )


def speaking_legend() -> Markup:
    labels = {"theirs": "How often it speaks", "ours": "Usable when it speaks", "current": "In use"}
    return charts.legend(labels)


def slider_stops(report: Report) -> list[dict[str, object]]:
    """Return what the script needs at each value of the slider."""
    return [
        {
            "sentence": sentence(threshold),
            "markers": [
                charts.position(p, _THRESHOLD, _SHARE) for p in _points(threshold).values()
            ],
        }
        for threshold in report.thresholds
    ]


def trend(trend: Trend) -> Markup:
    period = "week" if trend.days == 7 else f"{trend.days // 7} weeks"
    counts = ", ".join(map(str, trend.counts))
    return charts.sparkline(
        f"Tickets in each {period} up to {day(trend.end)}: {counts}", trend.counts
    )


def span(days: int) -> str:
    return counted(days, "day") if days < 14 else counted(days // 7, "week")


def sentence(threshold: Threshold) -> str:
    is_rough = 0 < threshold.spoke.count < FEW_SPOKEN
    return threshold_in_words(threshold) + " That is too few replies to rely on." * is_rough


def coverage(mined: Sequence[Share]) -> Markup:
    x = charts.count_axis(len(mined), "Templates, most used first")
    y = charts.share_axis("Replies with a close template")
    points = [(0, 0.0), *((count, share.ratio) for count, share in enumerate(mined, 1))]
    description = (
        f"Coverage rises from {mined[0].ratio:.0%} with one template to {mined[-1].ratio:.0%} "
        f"with {len(mined):,}."
    )
    end = charts.dot(points[-1], x, y, "ours", radius=4)
    return charts.lines(description, {"ours": points}, x, y, end)


def use(over_time: Use) -> Markup:
    periods, step = over_time.periods, over_time.step
    columns = [
        charts.Column(
            day(p.start, with_year=False),
            f"{day(p.start)}: {p.shown:,} shown, {p.used:,} used, {p.edited:,} edited, "
            f"{p.dismissed:,} dismissed",
            behind=p.shown,
            stack={outcome: getattr(p, outcome) for outcome in _OUTCOMES},
        )
        for p in periods
    ]
    description = f"What agents did with suggestions, by {step}. The latest: {columns[-1].tooltip}."
    title = "Day (UTC)" if step == "day" else "Week, from Monday"
    legend = charts.legend(_OUTCOMES | {"behind": "Shown"})
    return charts.columns(description, columns, title) + legend


def by_model(entries: Sequence[ModelResult], measure: str) -> Markup:
    """Draw a bar for each model that has the measure, or nothing if none has."""
    start, span = (WORST, BEST - WORST) if measure == "rating" else (0, 1)
    scale, unit = (span, "") if measure == "rating" else (100, "%")

    def number(share: float) -> str:
        return f"{start + scale * share:.1f}"

    rows = []
    for entry in entries:
        if own := entry.measures.get(measure):
            share, low, high = ((value - start) / span for value in (own.value, own.low, own.high))
            kind = _BAR_CLASSES[own.standing]
            rows.append(charts.Bar(entry.model, share, Interval(low, high), kind))
    description = " ".join(f"{row.label}: {number(row.share)}{unit}." for row in rows)
    return charts.bars(description, rows, number, unit) if rows else Markup()


def significance_legend() -> Markup:
    labels = "The best", "The gap may be chance", "Significantly behind"
    return charts.legend(dict(zip(_BAR_CLASSES.values(), labels, strict=True)))


def _points(threshold: Threshold) -> dict[str, charts.Point]:
    shares = {"theirs": threshold.spoke, "ours": threshold.close_when_speaking}
    return {kind: (threshold.least_confidence, share.ratio) for kind, share in shares.items()}


def percent(share: Share) -> str:
    """Return a share as a percentage, which is 0% or 100% only if it is exactly that."""
    text = f"{share.ratio:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share.count < share.of else text


def day(time: str, *, with_year: bool = True) -> str:
    moment = date.fromisoformat(time[:10])
    return f"{moment.day} {moment:%b %Y}" if with_year else f"{moment.day} {moment:%b}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def threshold_in_words(point: Threshold) -> str:
    start, close = f"At {point.least_confidence:.2f}", point.close_when_speaking
    if not close.of:
        return f"{start} it never speaks."
    return (
        f"{start} it speaks for {percent(point.spoke)} of replies, and then has a usable "
        f"suggestion {percent(close)} of the time ({close.count:,} of {close.of:,})."
    )
