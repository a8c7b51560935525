"""The default model's gradients and optimiser, against the same model in PyTorch."""

import math

import numpy as np
import pytest

from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.ranking.smart_reply.dataset import Dataset
from rejoinder.ranking.smart_reply.features import FIELDS
from rejoinder.ranking.smart_reply.model import SmartReplySettings
from rejoinder.ranking.smart_reply.network import Hyperparameters, Network, Sums, in_batch_gradients
from rejoinder.ranking.smart_reply.train import SmartReplyLearner

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch
normalize = torch.nn.functional.normalize

SETTINGS = SmartReplySettings(scale=8, dropout=0, epochs=1)
SMALL = Hyperparameters(dimensions=12, field_batch_size=10)


def cross_entropies(x, y, wordings):
    same = torch.tensor(wordings[:, None] == wordings)
    scores = SETTINGS.scale * normalize(x, dim=-1) @ normalize(y, dim=-1).mT
    return -(scores.log_softmax(-1) * same / same.sum(1, keepdim=True)).sum(-1)


def multi_feature_loss(fields, contexts, replies, context_heads, reply_heads, wordings):
    """`fields` [K, F, D] are those of the first K contexts."""
    count, fields = len(fields), fields.transpose(0, 1)
    each = cross_entropies(fields @ context_heads, replies[:count] @ reply_heads, wordings[:count])
    of_fields = (each * fields.any(-1)).mean()
    return cross_entropies(contexts, replies, wordings).mean() + SMALL.field_loss_weight * of_fields


def leaves(*arrays):
    return [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]


def assert_close(ours, theirs, tolerance):
    for our, their in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(our, their.detach().numpy(), atol=tolerance)


@pytest.fixture(scope="module")
def data(sample_history):
    examples = sample_history.examples[:40]
    ranker = SmartReplyLearner(TrainingOptions(minutes=1e-9), SMALL).fit(examples, unwatched)
    return Dataset(examples, ranker.featurizer)


@pytest.fixture
def network(data):
    return Network(data.own_rows, SETTINGS, SMALL, np.random.default_rng(0))


def test_equal_scores_cost_log_k():
    alike = torch.ones(8, 3)
    assert cross_entropies(alike, alike, np.arange(8)).mean() == pytest.approx(math.log(8))


def test_an_identical_reply_is_not_pushed_away():
    contexts, replies = np.eye(6)[:3], np.eye(6)[3:]  # All the scores are equal.
    _, for_replies = in_batch_gradients(contexts, replies, np.array([0, 0, 1]), 1, 1)
    along_first_context = for_replies[:, 0]
    assert along_first_context[0] == along_first_context[1] < 0 < along_first_context[2]


def test_the_gradients_are_those_of_autograd(network):
    rng, wordings = np.random.default_rng(1), np.arange(16) % 7
    sums = Sums(rng.normal(size=(10, len(FIELDS), 12)), *rng.normal(size=(2, 16, 12)))
    sums.fields[::3, 2] = sums.fields[:, 5] = 0  # absent fields
    inputs = leaves(*sums, *network.dense.values())
    expected = torch.autograd.grad(multi_feature_loss(*inputs, wordings), inputs)
    for_sums, for_dense = network.gradients(sums, wordings)
    assert_close([*for_sums, *for_dense.values()], expected, 1e-7)


@pytest.mark.parametrize("size", [2, 25])
def test_steps_are_those_of_adagrad_on_autograds_gradients(network, data, size):
    """The tables have one accumulator for each row, and the heads one for each weight."""
    tables, heads = leaves(*(t.weights for t in network.tables)), leaves(*network.dense.values())
    squares = [SMALL.initial_accumulator] * 2
    optimizer = torch.optim.Adagrad(heads, SMALL.learning_rate, eps=1e-8)
    bags, rng = (
        [torch.tensor(m.toarray()).double() for m in data.matrices],
        np.random.default_rng(2),
    )
    for step in range(3):
        batch = data.batch(rng.permutation(data.size)[:size], as_sent=step == 1)
        network.step(data, batch, rng)

        sums = bags[0] @ tables[0] + bags[1] @ tables[1]
        fields, replies = sums[torch.tensor(batch.contexts)], sums[torch.tensor(batch.replies)]
        first = fields[: SMALL.field_batch_size]
        multi_feature_loss(first, fields.sum(1), replies, *heads, batch.wordings).backward()
        optimizer.step()
        optimizer.zero_grad()
        for i, table in enumerate(tables):
            squares[i] = squares[i] + table.grad.square().mean(1, keepdim=True)
            table.data -= SMALL.learning_rate * table.grad / squares[i].sqrt()
            table.grad = None
        assert_close((table.weights for table in network.tables), tables, 1e-4)
        assert_close(network.dense.values(), heads, 1e-3)
    assert all(table.weights.dtype == np.float32 for table in network.tables)
