"""The contract that every ranker keeps, and each one's own mathematics."""

import math

import bm25s
import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from support.helpers import chat, conversations

from rejoinder.core.arrays import largest
from rejoinder.core.conversation import Message
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.context import Context
from rejoinder.examples.history import History
from rejoinder.examples.splits import folds
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.layers.ngram_table import NgramTable
from rejoinder.neural.models.smart_reply import in_batch_loss
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.reply_task import ReplyData, ReplyTask
from rejoinder.privacy.admission import group_by_wording
from rejoinder.text.tokens import words
from rejoinder.workspace.models import MODELS

KINDS = [
    ("smart-reply", None),
    *((m, v) for m in ("tfidf", "bm25") for v in ("context", "response")),
    ("smart-reply-joint", None),
    ("dual-encoder", None),
    ("pretrained", None),
    ("memn2n", None),
]


def fit(name, examples, **options):
    return MODELS[name].learner(TrainingOptions(**options)).fit(examples, unwatched)


def asking(text):
    return Context.of([Message("customer", text)])


@pytest.fixture(scope="module")
def fold(sample_history):
    return folds(sample_history.examples, 100, seed=0)[0]


@pytest.fixture(scope="module", params=KINDS, ids=str)
def ranker(request, fold):
    name, match = request.param
    base = request.getfixturevalue("tiny_encoder") if name == "pretrained" else None
    return fit(name, fold.train, match=match, base=base)


def test_it_beats_chance_on_unseen_conversations(ranker, fold):
    replies = [example.sent for example in fold.held_out]
    scores = np.array([ranker.score(example.context, replies) for example in fold.held_out])
    assert (
        mean_reciprocal_rank(scores, np.unique(replies, return_inverse=True)[1]) > 0.1
    )  # chance is 0.05


def test_a_score_does_not_depend_on_the_other_candidates(ranker):
    context, replies = asking("Where is my parcel?"), ["Your parcel is late.", "Adiós", ""]
    alone = [ranker.score(context, [reply])[0] for reply in replies]
    assert ranker.score(context, replies) == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("text", ["", "🙂", "zzqx", "parcel " * 150_000], ids=len)
def test_odd_text_gets_finite_scores(ranker, fold, text):
    index = ranker.index(group_by_wording(fold.train[:30]))
    assert np.isfinite(ranker.score(asking(text), [text, "Hello"])).all()
    assert np.isfinite(ranker.search(asking(text), index)).all()


def test_it_saves_and_loads(ranker, fold):
    context, uses = fold.held_out[0].context, group_by_wording(fold.train)
    index = ranker.index(uses)
    found = type(ranker).load(ranker.save()).search(context, index)
    assert found.shape == (len(uses),)
    assert np.array_equal(found, ranker.search(context, index))


@pytest.mark.parametrize(("name", "match"), [KINDS[0], KINDS[2], KINDS[4]])
def test_searching_an_index_gives_the_pairwise_scores(name, match, fold):
    ranker, uses = fit(name, fold.train[:150], match=match), group_by_wording(fold.train)
    context = fold.held_out[0].context
    pairwise = ranker.score(context, [examples[0].reply for examples in uses])
    assert ranker.search(context, ranker.index(uses)) == pytest.approx(pairwise, abs=1e-4)


def test_a_stored_context_retrieves_its_own_reply(fold):
    ranker, uses = fit("tfidf", fold.train), group_by_wording(fold.train)
    index = ranker.index(uses)
    for place in range(0, len(uses), 10):
        assert ranker.search(uses[place][0].context, index)[place] == pytest.approx(1, abs=1e-4)


def test_bm25_agrees_with_bm25s():
    questions = ["my parcel is late late", "refund my order", "the parcel broke", "hello"]
    records = [chat(question, f"reply {'x' * i}") for i, question in enumerate(questions)]
    examples = History.of(conversations(records)).examples
    ranker, peer = fit("bm25", examples), bm25s.BM25()
    peer.index([*map(words, questions)], show_progress=False)
    ours = ranker.search(asking("my late parcel"), ranker.index([[e] for e in examples]))
    assert ours == pytest.approx(peer.get_scores(["my", "late", "parcel"]), abs=1e-5)


def test_equal_scores_cost_log_k():
    assert in_batch_loss(torch.zeros(8, 8), torch.eye(8)).mean() == pytest.approx(math.log(8))


def test_an_identical_reply_is_not_pushed_away():
    scores = torch.zeros(3, 3, requires_grad=True)
    in_batch_loss(scores, torch.tensor([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])).sum().backward()
    assert scores.grad[0, 0] == scores.grad[0, 1] < 0 < scores.grad[0, 2]


def test_the_table_takes_the_step_that_autograd_would():
    table = NgramTable(5, 3, spread=1)
    bags = csr_array(np.array([[1, 0, 2, 0, 0], [0.5, 0, 0, 1, 0]], np.float32))
    dense = table.table.clone().requires_grad_()
    sums = torch.tensor(bags.toarray()) @ dense
    assert torch.allclose(table(bags), sums)
    sums.square().sum().backward()
    table.update(bags, 2 * sums.detach(), rate=0.1)
    step = 0.1 * dense.grad / (dense.grad.square().mean(1, keepdim=True).sqrt() + 1e-8)
    assert torch.allclose(table.table, dense - step, atol=1e-6)


def test_the_numpy_towers_agree_with_pytorch(fold):
    ranker = fit("smart-reply", fold.train[:50])
    featurizer, count = ranker.featurizer, len(fold.held_out)
    data = ReplyData(fold.train, featurizer)
    task = train(lambda: ReplyTask(data, None, ranker.settings), LoopConfig(3), unwatched).task
    h_x, h_y = task.encode(ReplyData(fold.held_out, featurizer))
    towers = task.model.export()
    contexts = featurizer.contexts([example.context for example in fold.held_out])
    replies = featurizer.replies([example.sent for example in fold.held_out])
    assert np.abs(towers.contexts(contexts, count) - h_x).max() < 0.005  # 8-bit rounding
    assert np.abs(towers.replies(replies, count) - h_y).max() < 0.005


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


def test_folds_never_split_a_conversation(sample_history):
    made = folds(sample_history.examples, 10_000, seed=0)
    assert sum(len(fold.held_out) for fold in made) == len(sample_history.examples)
    for kept, held_out in made:
        assert {e.conversation for e in kept}.isdisjoint(e.conversation for e in held_out)


def test_a_time_limit_cuts_training_short(fold):
    assert fit("smart-reply", fold.train[:60], minutes=1e-9).settings.epochs == 1
    assert fit("smart-reply", fold.train[:60]).settings.epochs > 1


@pytest.mark.parametrize("distinct", [1, 3, 40, 10**6])
def test_the_largest_values_are_those_that_sorting_finds(distinct):
    values = np.random.default_rng(0).integers(distinct, size=9000).astype(np.float32)
    for layout in (values, np.sort(values), values * (np.arange(9000) % 8 == 0)):
        for count in (1, 8, 150):
            assert np.array_equal(
                largest(layout, count), np.argsort(-layout, kind="stable")[:count]
            )
