from rejoinder.workspace.importing import import_sample  # noqa: F401  # MOVED
