from rejoinder.cli import run_once  # noqa: F401  # MOVED
