from rejoinder.workspace.desks import PullOptions as Pull  # noqa: F401  # MOVED
from rejoinder.workspace.desks import PullSummary, pull  # noqa: F401  # MOVED
