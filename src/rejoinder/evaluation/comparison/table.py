from harness.reports import as_markdown  # noqa: F401  # MOVED

from rejoinder.evaluation.comparison.results import sections  # noqa: F401  # MOVED
