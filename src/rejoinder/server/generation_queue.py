from rejoinder.server.generation import MAX_QUEUED as MAX_IN_LINE  # noqa: F401  # MOVED
