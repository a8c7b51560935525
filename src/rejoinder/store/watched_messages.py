from rejoinder.store.desks import WatchedMessage, WatchedMessages, in_shadow  # noqa: F401  # MOVED
