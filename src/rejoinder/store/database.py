from rejoinder.store.sqlite import Sqlite as Database  # noqa: F401  # MOVED
