"""Feeding a generator its own tokens, more often as training goes on.

Bengio et al. 2015, "Scheduled Sampling for Sequence Prediction with Recurrent Neural Networks".
A schedule gives the chance of feeding the true token at update i. Each schedule's constant is
set so that this chance is about one half when i is the half-life.
"""

import math
from collections.abc import Callable

import torch
from scipy.special import expit, lambertw
from torch import Tensor

from rejoinder.neural.models.network import UNSCORED, Lesson, Network

_MIN_LINEAR = 0.25


def linear(update: float, half_life: float) -> float:
    return max(_MIN_LINEAR, 1 - update / (2 * half_life))


def exponential(update: float, half_life: float) -> float:
    return float(0.5 ** (update / half_life))


def inverse_sigmoid(update: float, half_life: float) -> float:
    """k / (k + e^(i/k)), where k log k is the half-life."""
    k = math.exp(lambertw(half_life).real)
    return float(expit(math.log(k) - update / k))


SCHEDULES: dict[str, Callable[[float, float], float]] = {
    "linear": linear,
    "exponential": exponential,
    "inverse-sigmoid": inverse_sigmoid,
}


def sampled_log_probs(network: Network, lesson: Lesson, true_share: float) -> Tensor:
    """Return what `taught_log_probs` does, but toss a coin for each token of a reply that is fed.

    Contexts, markers and ends are always fed as they were.
    """
    state, inputs, targets = lesson
    is_drawn = torch.rand(inputs.shape, device=inputs.device) >= true_share
    is_drawn &= (targets != UNSCORED) & (targets != network.tokenizer.end)
    is_drawn[:, -1] = False
    fed, features, start = inputs.clone(), [], 0
    # The tokens between one draw and the next are known, so they pass through together.
    for place in [*is_drawn.any(0).nonzero()[:, 0].tolist(), inputs.shape[1] - 1]:
        run, state = network.advance(state, fed[:, start : place + 1].clone())
        features.append(run)
        start, rows = place + 1, is_drawn[:, place]
        if rows.any():
            with torch.no_grad():  # If these have diverged, it is for the loss to show it.
                chances = network.predict(run[rows, -1]).exp().nan_to_num(1)
                fed[rows, start] = chances.multinomial(1)[:, 0]
    return network.target_log_probs(torch.cat(features, 1), targets)
