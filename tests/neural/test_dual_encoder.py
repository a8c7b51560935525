"""The dual encoder's own mathematics, and its use from the workspace."""

import json
import math

import numpy as np
import pytest
import torch
from support.helpers import chat, conversations, numbered, run, texts, write
from torch.nn.functional import binary_cross_entropy

from rejoinder import Workspace
from rejoinder.core.conversation import Message
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.context import Context
from rejoinder.examples.history import History
from rejoinder.neural.models.dual_encoder import sampled_loss
from rejoinder.neural.training.dual_encoder import (
    DualEncoderLearner,
    Pairs,
    PairTask,
    draw_negatives,
)
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking.dual_encoder import DualEncoder

# The first two have the same words, so that only their order tells them apart.
ANSWERS = {
    "change my card to cash": "We will take cash on delivery.",
    "change my cash to card": "Please enter the card in your account.",
    "where is my parcel": "It is on its way and should arrive tomorrow.",
    "i forgot my password": "I have sent you a link to reset it.",
}
RECORDS = [chat(*pair) for pair in ANSWERS.items()] * 8


def asking(text):
    return Context.of([Message("customer", text)])


def fit(examples, **options):
    return DualEncoderLearner(TrainingOptions(**options)).fit(examples, unwatched)


@pytest.fixture(scope="module")
def examples(sample_history):
    return sample_history.examples[:60]


@pytest.fixture(scope="module")
def ranker(examples):
    return fit(examples)


@pytest.fixture(scope="module")
def task(ranker, examples):
    data = Pairs(examples, ranker.vocabulary)
    return train(lambda: PairTask(data, None, 2), LoopConfig(2), unwatched).task


def test_a_stored_context_retrieves_its_own_reply_by_word_order():
    examples = History.of(conversations(RECORDS)).examples
    ranker, uses = fit(examples), group_by_wording(examples)
    for question, answer in ANSWERS.items():
        assert uses[ranker.search(asking(question), ranker.index(uses)).argmax()][0].sent == answer


@torch.no_grad()
def test_padding_changes_no_score(task):
    contexts, replies = task.data.contexts, task.data.replies
    one, other = contexts.lengths.argmin(keepdims=True), replies.lengths.argmin(keepdims=True)
    assert contexts.lengths[one] < contexts.ids.shape[1]
    assert replies.lengths[other] < replies.ids.shape[1]
    alone = task.model(contexts.take(one), replies.take(other)).item()
    assert task.model(contexts, replies)[one, other].item() == pytest.approx(alone, abs=1e-4)


def test_cached_reply_vectors_give_the_pairwise_scores(ranker, examples):
    uses, context = group_by_wording(examples), examples[3].context
    pairwise = [ranker.score(context, [used[0].reply])[0] for used in uses]
    assert ranker.search(context, ranker.index(uses)) == pytest.approx(pairwise, abs=1e-4)


@torch.no_grad()
def test_numpy_agrees_with_pytorch(ranker, task, examples):
    network = task.model
    served = DualEncoder(
        ranker.settings,
        ranker.vocabulary,
        network.export(),
        network.matrix.detach().numpy(),
        network.bias.detach().numpy(),
    )
    replies = [e.reply for e in examples] + [e.sent for e in examples]
    expected = network(task.data.contexts, task.data.replies).numpy()
    for row in (0, 7, 31):
        assert served.score(examples[row].context, replies) == pytest.approx(
            expected[row], abs=1e-4
        )


def test_the_loss_is_binary_cross_entropy_on_the_drawn_pairs():
    logits = torch.tensor([[2.0, -1, 9], [0.5, 1, -3], [4, 0, -2]])
    drawn = torch.tensor([[0, 2, 0], [1, 0, 1], [1, 1, 0]])
    chances = torch.tensor([2.0, 1, -2, -1, -1, 0.5, -3, 4, 0]).sigmoid()
    expected = binary_cross_entropy(chances, torch.tensor([1.0] * 3 + [0] * 6), reduction="sum")
    assert sampled_loss(logits, drawn) == pytest.approx(expected / 3)
    assert sampled_loss(torch.zeros(3, 3), drawn) == pytest.approx(3 * math.log(2))


@pytest.mark.parametrize("count", [1, 2, 9])
def test_no_negative_equals_the_true_text(count):
    wordings = np.array([5, 5, 5, 5, 5, 5, 1, 2])
    drawn = draw_negatives(wordings, count, np.random.default_rng(count))
    assert (drawn.sum(1) == count).all()
    assert not drawn[wordings[:, None] == wordings].any()


def test_a_batch_of_one_wording_has_no_negatives():
    assert not draw_negatives(np.array([3, 3]), 2, np.random.default_rng(0)).any()


def test_the_seed_and_the_negatives_settle_the_model(examples):
    first, again, other = (fit(examples[:8], negatives=n) for n in (None, 2, 5))
    assert (first.settings.negatives, other.settings.negatives) == (2, 5)
    assert np.array_equal(first.matrix, again.matrix)
    assert not np.array_equal(first.matrix, other.matrix)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("dual-encoder", {"negatives": 0}, "1 to 100"),
        ("dual-encoder", {"negatives": 101}, "1 to 100"),
        ("bm25", {"negatives": 2}, "is for dual-encoder"),
        ("dual-encoder", {"match": "context"}, "is for tfidf, bm25"),
    ],
)
def test_misplaced_options_are_refused(empty, tmp_path, model, options, message):
    empty.import_files(write(tmp_path / "history.jsonl", numbered(RECORDS)))
    with pytest.raises(InputError, match=message):
        empty.train(model, **options)


@pytest.mark.parametrize("model", ["dual-encoder", "smart-reply-joint"])
def test_one_exchange_is_enough_to_train(empty, tmp_path, model):
    empty.import_files(write(tmp_path / "history.jsonl", numbered(RECORDS[2:3])))
    empty.train(model, min_customers=1)
    found = empty.suggest("where is my parcel", always=True, model=model)
    assert texts(found) == [ANSWERS["where is my parcel"]]


def test_it_trains_suggests_and_mines_templates(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_files(write(tmp_path / "history.jsonl", numbered(RECORDS)))
    workspace.train("dual-encoder", negatives=3)
    found = workspace.suggest("i forgot my password", always=True, model="dual-encoder")
    assert texts(found)[0] == ANSWERS["i forgot my password"]
    mined = run(workspace, "templates", "mine", "--model", "dual-encoder", "--json")
    assert mined.returncode == 0, mined.stderr
    assert all(json.dumps(answer) in mined.stdout for answer in ANSWERS.values())
