from rejoinder.evaluation.report import use_over_time  # noqa: F401  # MOVED
