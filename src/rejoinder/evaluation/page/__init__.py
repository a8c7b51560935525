"""The report and the comparison as HTML: a file that loads nothing, or a part of the console."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rejoinder.evaluation.comparison.results import Comparison, sections
from rejoinder.evaluation.page import figures
from rejoinder.evaluation.report import Report
from rejoinder.text.overlap import CLOSE, word_f1

_SIDE_BY_SIDE = 30
_templates = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"number": "{:,}".format, "percent": figures.percent, "day": figures.day}
_templates.globals |= {"figures": figures}


def page(report: Report) -> str:
    return _templates.get_template("page.html").render(
        title=f"Rejoinder report, {figures.day(report.made)}",
        style=Markup(theme() + stylesheet()),
        body=Markup(fragment(report)),
        script=Markup(script()),
    )


def comparison_page(comparison: Comparison) -> str:
    body = _templates.get_template("comparison.html").render(
        comparison=comparison,
        sections=sections,
        shown=_SIDE_BY_SIDE,
        is_close=lambda reply, sent: word_f1(reply, sent) >= CLOSE,
    )
    own_style = _read("comparison.css")
    return _templates.get_template("page.html").render(
        title=f"Models compared, {figures.day(comparison.made)}",
        style=Markup(theme() + stylesheet() + own_style),
        body=Markup(body),
        script="",
    )


def fragment(report: Report) -> str:
    """Return the report with no script or style of its own, so that a strict CSP admits it."""
    return _templates.get_template("report.html").render(report=report)


def theme() -> str:
    """Return the colours and type that the console and the reports share."""
    return _read("theme.css")


def stylesheet() -> str:
    return _read("report.css")


def script() -> str:
    return _read("report.js")


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
