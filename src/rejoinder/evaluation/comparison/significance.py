"""Which model is best by a measure, and which are significantly behind it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from rejoinder.evaluation.comparison.results import Estimate

_SIGNIFICANCE = 0.05


def ranked(
    estimates: Mapping[str, Estimate], test: Callable[[str, str], float]
) -> dict[str, Estimate]:
    """`test` takes a model and the best one, and gives the p-value of their difference."""
    if len(estimates) < 2:
        return dict(estimates)
    best = max(estimates, key=lambda model: estimates[model].value)
    # Bonferroni's rule: with more rivals, chance has more tries at a gap.
    significance = _SIGNIFICANCE / (len(estimates) - 1)

    def placed(model: str, own: Estimate) -> Estimate:
        if own.value == estimates[best].value:
            return replace(own, standing="best")
        p_value = test(model, best)
        is_behind = p_value < significance
        return replace(own, standing="behind" if is_behind else "level", p_value=p_value)

    return {model: placed(model, own) for model, own in estimates.items()}
