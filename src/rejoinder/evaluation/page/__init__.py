"""The report and the comparison as HTML: a file that loads nothing, or a part of the console."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rejoinder.evaluation.comparison.results import Comparison, sections
from rejoinder.evaluation.page import figures
from rejoinder.evaluation.problems import uncovered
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
_templates.globals |= {"figures": figures, "uncovered": uncovered}


def page(report: Report) -> str:
    title = f"Rejoinder report, {figures.day(report.made)}"
    return _document(title, fragment(report), script=asset("report.js"))


def comparison_page(comparison: Comparison) -> str:
    body = _templates.get_template("comparison.html").render(
        comparison=comparison,
        sections=sections,
        shown=_SIDE_BY_SIDE,
        is_close=lambda reply, sent: word_f1(reply, sent) >= CLOSE,
    )
    title = f"Models compared, {figures.day(comparison.made)}"
    return _document(title, body, style=asset("comparison.css"))


def fragment(report: Report) -> str:
    """Return the report with no script or style of its own, so that a strict CSP admits it."""
    return _templates.get_template("report.html").render(report=report)


def asset(name: str) -> str:
    """Return one of this folder's stylesheets or scripts, which the console uses too."""
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _document(title: str, body: str, style: str = "", script: str = "") -> str:
    style = asset("theme.css") + asset("report.css") + style
    return _templates.get_template("page.html").render(
        title=title, style=Markup(style), body=Markup(body), script=Markup(script)
    )
