from rejoinder.neural.training.loop import device_named  # noqa: F401  # MOVED
