from rejoinder.store.reports import load_report as load  # noqa: F401  # MOVED
from rejoinder.store.reports import save_report as save  # noqa: F401  # MOVED
