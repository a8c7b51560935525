from rejoinder.formats.records.native import Place  # noqa: F401  # MOVED
