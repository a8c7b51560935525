"""The joint scorer, and how it rescores the dot-product model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.history import folds
from rejoinder.neural.training.smart_reply_joint import (
    JointNetwork,
    SmartReplyJointLearner,
    best_weight,
    joint_scores,
)
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking.smart_reply.dataset import Dataset
from rejoinder.ranking.smart_reply.train import Part, Schedule, train


@pytest.fixture(scope="module")
def fold(sample_history):
    return folds(sample_history.examples[:120], 30, seed=0)[0]


@pytest.fixture(scope="module")
def ranker(fold):
    return SmartReplyJointLearner(TrainingOptions()).fit(fold.train, unwatched)


def weighted(ranker, weight):
    return replace(ranker, settings=replace(ranker.settings, weight=weight))


def test_numpy_agrees_with_pytorch(ranker, fold):
    first, rng = ranker.dot_product, np.random.default_rng(0)
    data = Dataset(fold.train, first.featurizer)
    network = JointNetwork(data.own_rows, first.settings, rng)
    train(network, [Part.of(data)], Schedule(2), rng, unwatched)
    unseen = Dataset(fold.held_out, first.featurizer, data.own_rows)
    vectors = network.encode(unseen, unseen.batch(np.arange(unseen.size), as_sent=True))
    layers = {name: torch.from_numpy(weights) for name, weights in network.dense.items()}
    expected = joint_scores(layers, *map(torch.from_numpy, vectors)).numpy()
    served = replace(ranker, towers=network.export(), layers=network.export_layers())
    replies = [example.sent for example in fold.held_out]
    found = [weighted(served, 1).score(example.context, replies) for example in fold.held_out]
    assert expected.std() > 0.1
    assert np.abs(found - expected).max() < 0.01  # 8-bit rounding


def test_the_joint_scorer_learns_its_pairs_unaided(ranker, fold):
    replies = [example.sent for example in fold.train]
    scores = np.array([weighted(ranker, 1).score(e.context, replies) for e in fold.train])
    assert (scores > scores.diagonal()[:, None]).mean() < 0.1  # chance is 0.5


def test_with_no_weight_it_is_the_dot_product_model(ranker, fold):
    context, index = fold.held_out[0].context, ranker.index(group_by_wording(fold.train))
    expected = ranker.dot_product.search(context, index)
    assert np.array_equal(weighted(ranker, 0).search(context, index), expected)


def test_search_rescores_the_shortlist_and_keeps_the_order_of_the_rest(ranker, fold):
    ranker = replace(ranker, shortlist=10)
    context, groups = (
        fold.held_out[0].context,
        [group[:1] for group in group_by_wording(fold.train)],
    )
    index = ranker.index(groups)
    first, found = ranker.dot_product.search(context, index), ranker.search(context, index)
    best, rest = np.split(np.argsort(-first), [10])
    pairwise = ranker.score(context, [group[0].reply for group in groups])
    assert found[best] == pytest.approx(pairwise[best], abs=1e-4)
    assert found[rest] != pytest.approx(pairwise[rest], abs=1e-4)
    assert (found - first)[rest] == pytest.approx((found - first)[best[5:]].mean(), abs=1e-5)
    # A lead's templates are a second index, whose scores stand beside the first's.
    few = ranker.index([groups[i] for i in best[:2]])
    assert ranker.search(context, few) == pytest.approx(found[best[:2]], abs=1e-4)


def test_a_misleading_joint_scorer_gets_no_weight(ranker, fold):
    backwards = replace(ranker.layers, output=-10 * ranker.layers.output)
    assert best_weight(replace(ranker, layers=backwards), fold.held_out) == 0


def test_the_joint_scorer_gets_weight_where_the_dot_product_misleads(ranker, sample_history):
    towers = ranker.dot_product.towers
    shuffled = replace(towers, rows=np.random.default_rng(0).permuted(towers.rows, axis=1))
    broken = replace(ranker, dot_product=replace(ranker.dot_product, towers=shuffled))
    assert best_weight(broken, sample_history.examples[130:330]) >= 0.3
