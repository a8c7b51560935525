"""What learners and searches share: folds, batches, targets and the best scores."""

import numpy as np
import pytest

from rejoinder.core.arrays import largest
from rejoinder.examples.history import folds
from rejoinder.ranking.training import in_batch_targets, limit_epochs, numbered, shuffled_batches


def test_folds_never_split_a_conversation(sample_history):
    made = folds(sample_history.examples, 10_000, seed=0)
    assert sum(len(fold.held_out) for fold in made) == len(sample_history.examples)
    for kept, held_out in made:
        assert {e.conversation for e in kept}.isdisjoint(e.conversation for e in held_out)


@pytest.mark.parametrize(("size", "passes"), [(100, 1), (15, 2), (1, 4)])
def test_an_epoch_has_every_example_equally_often_and_at_least_four_batches(size, passes):
    batches = shuffled_batches(size, 10, np.random.default_rng(0))
    assert len(batches) >= 4
    assert np.bincount(np.concatenate(batches)).tolist() == [passes] * size


def test_identical_replies_share_the_target():
    targets = in_batch_targets(numbered(["yes", "yes", "no"]))
    assert targets.tolist() == [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]


def test_a_long_history_gets_fewer_epochs_but_at_least_two():
    assert [limit_epochs(8, size, max_seen=1000) for size in (10, 200, 5000)] == [8, 5, 2]


@pytest.mark.parametrize("distinct", [1, 3, 40, 10**6])
def test_the_largest_values_are_those_that_sorting_finds(distinct):
    values = np.random.default_rng(0).integers(distinct, size=9000).astype(np.float32)
    for layout in (values, np.sort(values), values * (np.arange(9000) % 8 == 0)):
        for count in (1, 8, 150):
            assert np.array_equal(
                largest(layout, count), np.argsort(-layout, kind="stable")[:count]
            )
