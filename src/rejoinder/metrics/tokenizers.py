from rejoinder.metrics.settings import Tokens, tokenizer  # noqa: F401  # MOVED
