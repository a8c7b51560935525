from rejoinder.neural.decoding.decoders import TrainedGenerator as Drafter  # noqa: F401  # MOVED
