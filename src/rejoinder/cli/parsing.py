from rejoinder.cli.options import App  # noqa: F401  # MOVED
