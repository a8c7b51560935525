from rejoinder.server.monitoring import without_text  # noqa: F401  # MOVED
