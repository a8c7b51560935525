from rejoinder.store.merging import Saver  # noqa: F401  # MOVED
from rejoinder.store.merging import SaveResult as Saved  # noqa: F401  # MOVED
