from rejoinder.neural.hub import PretrainedSummarizer  # noqa: F401  # MOVED
