from rejoinder.workspace.importing import ImportSummary  # noqa: F401  # MOVED
