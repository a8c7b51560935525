from rejoinder.evaluation.report import coverage  # noqa: F401  # MOVED
