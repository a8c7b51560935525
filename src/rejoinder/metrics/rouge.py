from rejoinder.metrics.word_overlap import longest_common_subsequence  # noqa: F401  # MOVED
