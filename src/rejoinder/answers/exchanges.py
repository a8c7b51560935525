from rejoinder.answers.build.pairs import read_pairs as read_exchanges  # noqa: F401  # MOVED
