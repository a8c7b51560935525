from rejoinder.evaluation.comparison.run import ComparisonRun as Contest  # noqa: F401  # MOVED
