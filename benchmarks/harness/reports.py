"""Measuring suggestions in one call, and printing a comparison as Markdown."""

from collections.abc import Iterable

from rejoinder.core.conversation import Request
from rejoinder.evaluation.comparison.results import Comparison, sections
from rejoinder.evaluation.suggestions import Measures, Suggest, replay_case, summarise


def measure(suggest: Suggest, replayed: Iterable[tuple[Request, str]]) -> Measures:
    return summarise([replay_case(suggest, *case) for case in replayed])


def as_markdown(comparison: Comparison) -> str:
    names = [f"`{entry.model}`" for entry in comparison.entries]
    rows = [["", *names], ["---", *["---:"] * len(names)]]
    for title, section in sections(comparison.entries, comparison.line_up).items():
        rows.append([f"**{title}**", *[""] * len(names)])
        rows += [[label, *map(str, cells)] for label, cells in section.items()]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    text = "\n\n".join([comparison.introduction(), table, " ".join(comparison.notes())])
    return text.replace("\n* ", "\n\\* ")
