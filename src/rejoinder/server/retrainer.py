from rejoinder.server.jobs import retrain  # noqa: F401  # MOVED
