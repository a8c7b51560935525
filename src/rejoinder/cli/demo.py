from rejoinder.cli.serve import demo  # noqa: F401  # MOVED
