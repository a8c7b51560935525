from rejoinder.evaluation.comparison.run import ComparedModel, EvaluationSet  # noqa: F401  # MOVED
