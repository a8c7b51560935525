"""Figures and dates as the page words them."""

from datetime import date

from rejoinder.evaluation.suggestions import Share, Threshold


def percent(share: Share) -> str:
    """Never round to none or to all what is neither."""
    text = f"{share.ratio:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share.count < share.of else text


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
