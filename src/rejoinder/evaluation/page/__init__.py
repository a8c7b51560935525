"""The report as HTML: one file that loads nothing, or a fragment for the console."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rejoinder.evaluation.page import figures, wording
from rejoinder.evaluation.report import Report
from rejoinder.style import theme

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


def fragment(report: Report) -> str:
    """Return the report with no script or style of its own, so that a strict CSP admits it."""
    return _templates.get_template("report.html").render(report=report)


def stylesheet() -> str:
    return files(__name__).joinpath("report.css").read_text(encoding="utf-8")


def script() -> str:
    return files(__name__).joinpath("report.js").read_text(encoding="utf-8")
