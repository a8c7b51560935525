"""Figures and dates as the page words them."""

from datetime import date

from rejoinder.evaluation.suggestions import Share, Threshold


def percent(share: Share | float) -> str:
    if isinstance(share, Share):
        return f"{share.ratio:.0%}" if share.of else "–"
    return f"{share:.0%}"


def day(time: str, *, with_year: bool = True) -> str:
    moment = date.fromisoformat(time[:10])
    return f"{moment.day} {moment:%b %Y}" if with_year else f"{moment.day} {moment:%b}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def threshold(point: Threshold) -> str:
    start, close = f"At {point.least_confidence:.2f}", point.close_when_speaking
    if not close.of:
        return f"{start} it never speaks."
    return (
        f"{start} it speaks in {percent(point.spoke)} of cases, and then has a usable suggestion "
        f"{percent(close)} of the time ({close.count:,} of {close.of:,})."
    )
