from rejoinder.evaluation.generation import repetition, rouge  # noqa: F401  # MOVED
