"""The default model: its data, its training loop and its scores."""

import copy
import subprocess
import sys
import weakref

import numpy as np
import pytest
from support.helpers import chat, conversations

from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.history import History, folds
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking.smart_reply.dataset import Dataset
from rejoinder.ranking.smart_reply.network import Hyperparameters, Network
from rejoinder.ranking.smart_reply.train import Part, Schedule, SmartReplyLearner, train
from rejoinder.ranking.training import shuffled_batches

SMALL = Hyperparameters(dimensions=32)
TEAMS = {"bills": "accounts", "parcels": "shipping", "boots": "sales", "logins": "support"}


def learner(**options):
    return SmartReplyLearner(TrainingOptions(**options), SMALL)


@pytest.fixture(scope="module")
def fold(sample_history):
    return folds(sample_history.examples, 100, seed=0)[0]


@pytest.fixture(scope="module")
def ranker(fold):
    return learner().fit(fold.train[:150], unwatched)


@pytest.fixture(scope="module")
def data(ranker, fold):
    return Dataset(fold.train[:150], ranker.featurizer)


@pytest.fixture
def network(ranker, data):
    return Network(data.own_rows, ranker.settings, SMALL, np.random.default_rng(0))


def run(network, data, schedule, validate=None, progress=unwatched):
    return train(network, [Part.of(data)], schedule, np.random.default_rng(0), progress, validate)


def test_searching_an_index_gives_the_pairwise_scores(ranker, fold):
    groups, context = group_by_wording(fold.train), fold.held_out[0].context
    pairwise = ranker.score(context, [examples[0].reply for examples in groups])
    assert ranker.search(context, ranker.index(groups)) == pytest.approx(pairwise, abs=1e-4)


def test_the_served_towers_agree_with_the_network(ranker, data, network, fold):
    run(network, data, Schedule(3))
    featurizer, towers, count = ranker.featurizer, network.export(), len(fold.held_out)
    unseen = Dataset(fold.held_out, featurizer, data.own_rows)
    h_x, h_y = network.encode(unseen, unseen.batch(np.arange(count), as_sent=True))
    contexts = featurizer.contexts([example.context for example in fold.held_out])
    replies = featurizer.replies([example.sent for example in fold.held_out])
    assert np.abs(towers.encode(contexts, count) - h_x).max() < 0.005  # 8-bit rounding
    assert np.abs(towers.encode(replies, count) - h_y).max() < 0.005


def test_the_loop_stops_early_and_keeps_the_best_epoch(network, data):
    qualities, weights = iter([1, 3, 2, 2, 9]), []

    def validate(network):
        weights.append(network.tables[0].weights.copy())
        return next(qualities)

    best = run(network, data, Schedule(5, patience=2), validate)
    assert (best.epochs, best.quality, len(weights)) == (2, 3, 4)
    assert [np.array_equal(w, best.network.tables[0].weights) for w in weights] == [0, 1, 0, 0]


def test_a_slight_gain_is_kept_but_ends_the_training(network, data):
    qualities = iter([0.3, 0.4, 0.401, 0.9])
    assert run(network, data, Schedule(4), lambda _: next(qualities)).epochs == 3


def test_progress_rises_to_the_end(network, data):
    shares = []
    run(network, data, Schedule(2), progress=lambda stage, share: shares.append(share))
    assert shares == pytest.approx(np.arange(1, 9) / 8)


def test_threads_do_not_change_the_weights(network, data):
    alone, rng = copy.deepcopy(network), np.random.default_rng(0)
    run(network, data, Schedule(1))
    for examples in shuffled_batches(data.size, SMALL.batch_size, rng):
        alone.step(data, data.batch(examples, as_sent=rng.random() < 0.5), rng)
    assert np.array_equal(alone.export().table, network.export().table)


def test_a_time_limit_cuts_training_short(ranker, fold):
    assert learner(minutes=1e-9).fit(fold.train[:60], unwatched).settings.epochs == 1
    assert learner(minutes=1e-9).tune(fold, unwatched).settings.epochs == 1
    assert ranker.settings.epochs > 1


def test_only_one_part_is_in_memory_at_a_time(network, data):
    alive = weakref.WeakSet()

    def read():
        assert not alive
        alive.add(part := copy.copy(data))
        return part

    train(network, [Part(data.size, read)] * 2, Schedule(2), np.random.default_rng(0), unwatched)


def test_streaming_learns_what_only_a_later_part_shows():
    class Parts:
        sizes = (2, 2)

        def part(self, number):
            return examples[2 * number : 2 * number + 2]

    records = [chat(f"about {topic}", f"Ask {team}.") for topic, team in TEAMS.items()]
    examples = History.of(conversations(records)).examples
    ranker = learner().fit_parts(Parts(), examples * 3, unwatched)
    replies = [example.sent for example in examples]
    assert [ranker.score(e.context, replies).argmax() for e in examples] == [0, 1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "absent"), [("model", "scipy sklearn torch"), ("train", "sklearn torch")]
)
def test_it_imports_no_heavy_library(module, absent):
    code = f"import sys, rejoinder.ranking.smart_reply.{module}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert set(absent.split()).isdisjoint(done.stdout.split())
