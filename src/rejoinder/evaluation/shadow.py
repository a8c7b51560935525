from rejoinder.evaluation.suggestions import ShadowCase as Verdict  # noqa: F401  # MOVED
from rejoinder.evaluation.suggestions import ShadowReport  # noqa: F401  # MOVED
