from rejoinder.workspace.indexing import choose_encoder, encode_articles  # noqa: F401  # MOVED
