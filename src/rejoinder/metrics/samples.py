from rejoinder.metrics.diversity import ngram_overlap as likeness  # noqa: F401  # MOVED
from rejoinder.metrics.diversity import sample_figures  # noqa: F401  # MOVED
