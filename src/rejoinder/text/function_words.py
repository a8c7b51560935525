from rejoinder.text.lexicon import (
    EVERYDAY_WORDS,  # noqa: F401  # MOVED
    FUNCTION_WORDS,  # noqa: F401  # MOVED
    UNSPACED_FUNCTION_WORDS,  # noqa: F401  # MOVED
)
