from rejoinder.neural.training.generator import GeneratorLearner as DrafterLearner  # noqa: F401  # MOVED
from rejoinder.neural.training.loop import DEFAULT_MINUTES  # noqa: F401  # MOVED
