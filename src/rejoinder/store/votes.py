from rejoinder.store.feedback import add_votes as add  # noqa: F401  # MOVED
from rejoinder.store.feedback import latest_votes as latest  # noqa: F401  # MOVED
