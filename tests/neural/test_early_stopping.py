"""When the PyTorch loop stops."""

import torch

from rejoinder.core.progress import unwatched
from rejoinder.neural.training.loop import LoopConfig, train


class Scripted:
    """A task whose held-out measure follows a script, and whose weight counts its steps."""

    def __init__(self, measures):
        self.model, self.measures = torch.nn.Module(), iter(measures)
        self.model.register_buffer("steps", torch.zeros(()))

    def batches(self, rng):
        return [None, None]

    def step(self, batch, rng):
        self.model.steps += 1

    def measure(self):
        return next(self.measures)


def test_the_loop_stops_early_and_keeps_the_best_epoch():
    done = train(lambda: Scripted([1, 3, 2, 2, 9]), LoopConfig(epochs=5, patience=2), unwatched)
    assert (done.epochs, done.measure, done.task.model.steps) == (2, 3, 4)


def test_the_loop_keeps_to_its_time_budget():
    done = train(lambda: Scripted([None]), LoopConfig(epochs=5, seconds=-1), unwatched)
    assert done.task.model.steps == 1
