from rejoinder.text.tokens import links_in  # noqa: F401  # MOVED
