from rejoinder.store.models import is_withdrawn, resumable  # noqa: F401  # MOVED
