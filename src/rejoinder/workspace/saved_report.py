"""Reading the last report. This imports nothing that trains, so that its page opens at once."""

from dataclasses import replace

from pydantic import TypeAdapter

from rejoinder.evaluation.report import Report, use_over_time
from rejoinder.store import articles, curation, feedback, reports
from rejoinder.workspace.folder import Folder


def saved_report(folder: Folder) -> Report | None:
    """Return the last report, with the threshold, the use and the covers as they are now."""
    try:
        report = TypeAdapter(Report).validate_python(reports.load_report(folder.path))
    except ValueError:  # There is none, or none that this release can read: another can be made.
        return None
    return as_of_now(folder, report)


def as_of_now(folder: Folder, report: Report) -> Report:
    """Fill in the parts of a report that need no measuring."""
    with folder.database().reading() as connection:
        rules, days = curation.rules(connection), feedback.outcomes_by_day(connection)
        titles = {article.id: article.title for article in articles.listed(connection)}
        report = report.with_covers(curation.templates(connection), titles)
    return replace(report, least_confidence=rules.least_confidence, use=use_over_time(days))
