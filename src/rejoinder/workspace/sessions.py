from rejoinder.workspace.tokens import SESSION_SECONDS, Sessions  # noqa: F401  # MOVED
