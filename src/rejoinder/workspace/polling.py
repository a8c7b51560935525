from rejoinder.workspace.watching import Watch, WatchSummary, watch  # noqa: F401  # MOVED
