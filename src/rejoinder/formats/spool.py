from rejoinder.formats.source import Spool  # noqa: F401  # MOVED
