"""The joint scorer, and how it rescores the dot-product model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.splits import folds
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.reply_task import ReplyData
from rejoinder.neural.training.smart_reply_joint import (
    JointTask,
    SmartReplyJointLearner,
    best_weight,
)
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking import smart_reply_joint


@pytest.fixture(scope="module")
def fold(sample_history):
    return folds(sample_history.examples[:120], 30, seed=0)[0]


@pytest.fixture(scope="module")
def ranker(fold):
    return SmartReplyJointLearner(TrainingOptions()).fit(fold.train, unwatched)


def weighted(ranker, weight):
    return replace(ranker, settings=replace(ranker.settings, weight=weight))


@torch.no_grad()
def test_numpy_agrees_with_pytorch(ranker, fold):
    first = ranker.dot_product
    data = ReplyData(fold.train, first.featurizer)
    with torch.enable_grad():
        task = train(lambda: JointTask(data, None, first.settings), LoopConfig(2), unwatched).task
    vectors = task.encode(ReplyData(fold.held_out, first.featurizer))
    expected = task.model.joint(*map(torch.from_numpy, vectors)).numpy()
    served = replace(ranker, towers=task.model.export(), layers=task.model.export_layers())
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


def test_search_rescores_the_shortlist_and_keeps_the_order_of_the_rest(ranker, fold, monkeypatch):
    monkeypatch.setattr(smart_reply_joint, "SHORTLIST", 10)
    context, uses = fold.held_out[0].context, [used[:1] for used in group_by_wording(fold.train)]
    index = ranker.index(uses)
    first, found = ranker.dot_product.search(context, index), ranker.search(context, index)
    best, rest = np.split(np.argsort(-first), [10])
    pairwise = ranker.score(context, [used[0].reply for used in uses])
    assert found[best] == pytest.approx(pairwise[best], abs=1e-4)
    assert found[rest] != pytest.approx(pairwise[rest], abs=1e-4)
    assert (found - first)[rest] == pytest.approx((found - first)[best[5:]].mean(), abs=1e-5)
    # A lead's templates are a second index, whose scores stand beside the first's.
    few = ranker.index([uses[place] for place in best[:2]])
    assert ranker.search(context, few) == pytest.approx(found[best[:2]], abs=1e-4)


def test_a_misleading_joint_scorer_gets_no_weight(ranker, fold):
    backwards = replace(ranker.layers, output=-10 * ranker.layers.output)
    assert best_weight(replace(ranker, layers=backwards), fold.held_out) == 0


def test_the_joint_scorer_gets_weight_where_the_dot_product_misleads(ranker, fold):
    towers = ranker.dot_product.towers
    shuffled = replace(towers, rows=np.random.default_rng(0).permuted(towers.rows, axis=1))
    broken = replace(ranker, dot_product=replace(ranker.dot_product, towers=shuffled))
    assert best_weight(broken, fold.held_out) >= 0.3
