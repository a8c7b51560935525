from rejoinder.store.reports import load_comparison as load  # noqa: F401  # MOVED
from rejoinder.store.reports import save_comparison as save  # noqa: F401  # MOVED
