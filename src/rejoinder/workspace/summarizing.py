from rejoinder.workspace.drafting import remove_trained  # noqa: F401  # MOVED
