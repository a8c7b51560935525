from rejoinder.text.guard_rails import commits  # noqa: F401  # MOVED
