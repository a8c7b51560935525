from rejoinder.store.conversations import count, find, inboxes, newest  # noqa: F401  # MOVED
