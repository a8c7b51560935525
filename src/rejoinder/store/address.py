from rejoinder.store.backend import VARIABLE, Address  # noqa: F401  # MOVED
