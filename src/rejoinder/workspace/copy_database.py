from rejoinder.workspace.folder import CopySummary, copy_database  # noqa: F401  # MOVED
