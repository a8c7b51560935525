"""The report and the comparison as HTML: a file that loads nothing, or a part of the console."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rejoinder.evaluation.comparison import table
from rejoinder.evaluation.comparison.results import Comparison
from rejoinder.evaluation.page import figures, wording
from rejoinder.evaluation.report import Report
from rejoinder.style import theme
from rejoinder.text.overlap import CLOSE, word_f1

_SIDE_BY_SIDE = 30
_templates = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"number": "{:,}".format, "percent": wording.percent, "day": wording.day}
_templates.globals |= {"figures": figures, "wording": wording}


def page(report: Report) -> str:
    return _templates.get_template("page.html").render(
        title=f"Rejoinder report, {wording.day(report.made)}",
        style=Markup(theme() + stylesheet()),
        body=Markup(fragment(report)),
        script=Markup(script()),
    )


def comparison_page(comparison: Comparison) -> str:
    body = _templates.get_template("comparison.html").render(
        comparison=comparison,
        table=table,
        shown=_SIDE_BY_SIDE,
        is_close=lambda reply, sent: word_f1(reply, sent) >= CLOSE,
    )
    own_style = files(__name__).joinpath("comparison.css").read_text(encoding="utf-8")
    return _templates.get_template("page.html").render(
        title=f"Models compared, {wording.day(comparison.made)}",
        style=Markup(theme() + stylesheet() + own_style),
        body=Markup(body),
        script="",
    )


def fragment(report: Report) -> str:
    """Return the report with no script or style of its own, so that a strict CSP admits it."""
    return _templates.get_template("report.html").render(report=report)


def stylesheet() -> str:
    return files(__name__).joinpath("report.css").read_text(encoding="utf-8")


def script() -> str:
    return files(__name__).joinpath("report.js").read_text(encoding="utf-8")
