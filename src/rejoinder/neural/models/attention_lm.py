from rejoinder.neural.models.language_model import AttentionLm  # noqa: F401  # MOVED
