from rejoinder.workspace.training import retrain, stale_rankers  # noqa: F401  # MOVED
