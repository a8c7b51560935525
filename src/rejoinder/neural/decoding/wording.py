from rejoinder.neural.decoding.processors import NoRepeatedTrigrams, WholeNumbers  # noqa: F401  # MOVED
