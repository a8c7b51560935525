from rejoinder.neural.training.distributed import SingleProcess as Whole  # noqa: F401  # MOVED
