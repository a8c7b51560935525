from rejoinder.server.monitoring import Metrics  # noqa: F401  # MOVED
