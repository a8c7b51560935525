from rejoinder.examples.history import HALF_LIFE, recency, times_of, weights_by_age  # noqa  # fmt: skip  # isort: skip  # MOVED
