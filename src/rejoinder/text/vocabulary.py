from rejoinder.text.ngrams import (
    Bags,  # noqa: F401  # MOVED
    Vocabulary,  # noqa: F401  # MOVED
)
