from rejoinder.store.merging.lookup import MailThreads  # noqa: F401  # MOVED
