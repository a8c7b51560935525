"""Results go to standard output; progress and notices go to standard error."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rejoinder.core.answer import Answers, SearchResults
from rejoinder.core.conversation import Suggestion
from rejoinder.core.errors import writing
from rejoinder.core.progress import Progress, unwatched

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LINE_SEPARATOR = re.compile("[\x7f-\x9f\u2028\u2029]")


def print_json(record: object) -> None:
    line = json.dumps(record, ensure_ascii=False)
    # Some readers would take these characters for the end of the line.
    print(_LINE_SEPARATOR.sub(lambda match: f"\\u{ord(match[0]):04x}", line))


def print_text(text: str) -> None:
    """Print text without the control characters that could steer the terminal."""
    print(_CONTROL.sub(" ", text))


def print_result(result: Any, as_json: bool) -> None:
    """Print a dataclass as JSON, or by its `__str__`."""
    if as_json:
        print_json(asdict(result))
    else:
        print_text(str(result))


def wants_json(as_json: bool) -> bool:
    """Say whether to print JSON: it was asked for, or a program is reading the output."""
    return as_json or not sys.stdout.isatty()


def print_suggestions(suggestions: Sequence[Suggestion]) -> None:
    for suggestion in suggestions:
        text = suggestion.text.replace("\n", "\n" + " " * 7)
        print_text(f"{suggestion.confidence:5.0%}  {text}{'  (check)' * suggestion.check}")
    if not suggestions:
        print_text("       No suggestion: nothing in the team's history fits well enough.")


def print_answers(found: Answers) -> None:
    """Print past answers, articles and a search's templates, each under a line on its source."""
    entries = []
    for answer in found.tickets:
        source = [answer.url or answer.conversation, answer.date, answer.worked and "it worked"]
        heading = f"Another customer's ticket ({', '.join(s for s in source if s)}): {answer.id}"
        asked = " ".join(answer.question.split())
        entries.append((answer.confidence, f"{heading}\nAsked: {asked}\n{answer.text}"))
    for article in found.articles:
        kind = "Internal article" if article.internal else "Article"
        heading = f"{kind}: {article.title} ({article.url or article.id})"
        entries.append((article.confidence, f"{heading}\n{article.passage}"))
    for template in found.templates if isinstance(found, SearchResults) else ():
        entries.append((template.confidence, f"Template: {template.title}\n{template.text}"))
    for confidence, text in entries:
        print_text(f"{confidence:5.0%}  " + text.replace("\n", "\n" + " " * 7) + "\n")
    if not entries:
        print_text("       Nothing is near: no past answer and no article.")


def write_file(path: Path, text: str, encoding: str = "utf-8") -> None:
    with writing(path):
        path.write_text(text, encoding=encoding, newline="")


def notice(text: str) -> None:
    print(_CONTROL.sub(" ", text), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield unwatched
        return
    from rich import console, progress

    columns = progress.TextColumn("{task.description}"), progress.BarColumn()
    with progress.Progress(
        progress.SpinnerColumn(),
        *columns,
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("Starting", total=1.001)  # A finished task would stop its clock.
        yield lambda stage, share: bar.update(task, description=stage, completed=share)
