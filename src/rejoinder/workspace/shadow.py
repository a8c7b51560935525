from rejoinder.workspace.watching import shadow_report  # noqa: F401  # MOVED
