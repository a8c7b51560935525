from rejoinder.text.guard_rails import secrets_asked_for  # noqa: F401  # MOVED
