from rejoinder.store.merging.lookup import content_id  # noqa: F401  # MOVED
