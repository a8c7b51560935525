from rejoinder.neural.models.language_model import LstmLm  # noqa: F401  # MOVED
