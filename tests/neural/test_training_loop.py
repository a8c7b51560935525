"""Resuming, time limits and divergence, on a clock that moves only when a test moves it."""

import math
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file
from support.tiny_generators import DIALOGUES, TEXTS, network

from rejoinder.core.decoders import DECODERS
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.turns import Corpus
from rejoinder.neural.decoding import decoders
from rejoinder.neural.decoding.decoders import is_prepared
from rejoinder.neural.models.convs2s import ConvS2S
from rejoinder.neural.models.language_model import LstmLm
from rejoinder.neural.models.seq2seq import FirstHalf, Seq2BF
from rejoinder.neural.training import loop, tuning
from rejoinder.neural.training.generator import GeneratorLearner
from rejoinder.neural.training.likelihood import LikelihoodTask
from rejoinder.neural.training.loop import LoopConfig, Stages, device_named, train
from rejoinder.neural.weights import AveragedWeights


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """With it, a checkpoint is written after every step that takes any time."""
    fake = SimpleNamespace(now=0, monotonic=lambda: fake.now)
    for module in loop, tuning:
        monkeypatch.setattr(module, "time", fake)
    monkeypatch.setenv("REJOINDER_CHECKPOINT_SECONDS", "0")
    return fake


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoints" / "stage.safetensors"


class Watcher:
    """A progress that takes a second at each step, and may interrupt."""

    def __init__(self, clock, stop_at=None):
        self.clock, self.stop_at, self.steps = clock, stop_at, 0

    def __call__(self, stage, share):
        self.clock.now += 1
        self.steps += 1
        if self.steps == self.stop_at:
            raise KeyboardInterrupt


class Counting:
    """A task whose weight counts its steps, each of a second."""

    def __init__(self, clock, building=0, width=1):
        self.clock, self.model = clock, torch.nn.Linear(width, 1)
        self.model.bias.data.zero_()
        clock.now += building

    def batches(self, rng):
        return range(7)

    def step(self, batch, rng):
        self.clock.now += 1
        self.model.bias.data += 1

    def measure(self):
        return None


def interrupting(step):
    steps = iter(range(1, step))

    def progress(stage, share):
        if next(steps, None) is None:
            raise KeyboardInterrupt

    return progress


def likelihood(kind=LstmLm, schedule=None, **changes):
    def task():
        net = network(kind, **{"half_life": 1} | changes)
        return LikelihoodTask(net, DIALOGUES[:8], DIALOGUES[:3], schedule)

    return task


def assert_same(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("kind", "schedule"), [(LstmLm, "linear"), (ConvS2S, None), (FirstHalf, None)]
)
def test_an_interrupted_training_ends_exactly_as_an_uninterrupted_one(kind, schedule, clock, path):
    task, watcher = likelihood(kind, schedule), Watcher(clock)
    whole = train(task, LoopConfig(2, seed=3), watcher)
    config, interruptions = LoopConfig(2, seed=3, checkpoint=path), 0
    while True:  # Each attempt gets three steps further, so both epochs and their seam are met.
        try:
            resumed = train(task, config, Watcher(clock, stop_at=4))
            break
        except KeyboardInterrupt:
            interruptions += 1
            assert interruptions <= watcher.steps
    assert interruptions >= 4
    assert (resumed.epochs, resumed.measure) == (whole.epochs, whole.measure)
    assert_same(resumed.task.model, whole.task.model)
    assert_same(train(task, config, Watcher(clock, stop_at=1)).task.model, whole.task.model)


def test_the_best_epoch_and_the_patience_outlast_an_interruption(clock, path):
    class Peaking(Counting):
        def measure(self):
            return -abs(self.model.bias.item() - 14)

    config = LoopConfig(99, patience=2, checkpoint=path)
    with pytest.raises(KeyboardInterrupt):
        train(lambda: Peaking(clock), config, interrupting(25))
    done = train(lambda: Peaking(clock), config, unwatched)
    assert (done.epochs, done.task.model.bias.item(), done.seconds) == (2, 14, 28)


def test_training_follows_its_seed_and_leaves_the_callers_alone():
    before = torch.get_rng_state()
    one, again, other = (train(likelihood(), LoopConfig(1, s), unwatched) for s in (1, 1, 2))
    assert one.measure == again.measure != other.measure
    assert torch.equal(torch.get_rng_state(), before)


def test_time_spent_counts_across_an_interruption_and_time_away_does_not(clock, path):
    config = LoopConfig(99, seconds=20, checkpoint=path)
    with pytest.raises(KeyboardInterrupt):
        train(lambda: Counting(clock), config, interrupting(12))
    clock.now = 1000
    done = train(lambda: Counting(clock), config, unwatched)
    assert (done.task.model.bias.item(), done.seconds, clock.now) == (20, 20, 1009)


@pytest.mark.parametrize(("variable", "saved_steps"), [("", 11), ("5", 12), ("60", 0)])
def test_the_environment_sets_the_time_between_checkpoints(
    variable, saved_steps, clock, path, monkeypatch
):
    monkeypatch.setenv("REJOINDER_CHECKPOINT_SECONDS", variable)
    config = LoopConfig(3, checkpoint=path)
    with pytest.raises(KeyboardInterrupt):
        train(lambda: Counting(clock), config, interrupting(15))
    clock.now = 0
    train(lambda: Counting(clock), config, unwatched)
    assert clock.now == 21 - saved_steps


@pytest.mark.parametrize("variable", ["soon", "-1", "nan"])
def test_a_time_between_checkpoints_that_is_no_whole_number_is_refused(variable, monkeypatch):
    monkeypatch.setenv("REJOINDER_CHECKPOINT_SECONDS", variable)
    with pytest.raises(InputError, match="REJOINDER_CHECKPOINT_SECONDS is"):
        LoopConfig(1)


def three_stages(clock, folder=None, progress=unwatched, first_epochs=99, building=0):
    """Return the steps that each stage made, out of 60 seconds."""
    plan = Stages({"One": 3, "Two": 2, "Three": 1}, 60, folder, progress)
    epochs = {"One": first_epochs, "Two": 99, "Three": 99}
    done = [
        plan.train(s, lambda: Counting(clock, building), LoopConfig(n)) for s, n in epochs.items()
    ]
    return [each.task.model.bias.item() for each in done]


def test_stages_share_the_time_limit_and_pass_on_what_they_leave(clock):
    assert (three_stages(clock), clock.now) == ([30, 20, 10], 60)
    assert (three_stages(clock, first_epochs=3), clock.now) == ([21, 26, 13], 120)
    assert (three_stages(clock, building=4), clock.now) == ([26, 16, 6], 180)


def test_resumed_stages_get_only_the_time_that_was_left(clock, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        three_stages(clock, tmp_path, interrupting(29 + 6))
    clock.now = 1000
    assert (three_stages(clock, tmp_path), clock.now) == ([30, 20, 10], 1025)


def test_the_time_limit_bounds_every_stage_of_a_generators_training(clock, monkeypatch):
    def costing(work, seconds):
        def slow(*arguments, **how):
            clock.now += seconds(*arguments)
            return work(*arguments, **how)

        return slow

    monkeypatch.setattr(LikelihoodTask, "step", costing(LikelihoodTask.step, lambda *_: 4))
    searching = costing(decoders.search, lambda generator, contexts, *_: 0.1 * len(contexts))
    monkeypatch.setattr(decoders, "search", searching)
    monkeypatch.setattr(decoders, "contexts_at_once", lambda *_: 8)
    options, seen = TrainingOptions(minutes=3, settings={"width": 8}, device="cpu"), set()
    corpus = Corpus(DIALOGUES, DIALOGUES * 2, TEXTS, prior=TEXTS)
    model, perplexity = GeneratorLearner(Seq2BF, options).learn(
        corpus, None, lambda s, _: seen.add(s)
    )
    assert 170 < clock.now <= 180 + 3.2  # The policy's last batch may run over.
    assert len(seen) == 8
    assert all(is_prepared(model, decoder) for decoder in DECODERS)
    assert model.prior
    assert 1 < perplexity < math.inf


@pytest.mark.parametrize("schedule", [None, "exponential"])
@pytest.mark.parametrize("rate", [1e4, 1e30, 1e300])
def test_a_diverging_loss_keeps_a_checkpoint_that_a_lower_rate_goes_on_from(
    rate, schedule, clock, path
):
    config = LoopConfig(2, checkpoint=path)
    with pytest.raises(KeyboardInterrupt):
        train(likelihood(LstmLm, schedule), config, Watcher(clock, stop_at=5))
    good = path.read_bytes()
    with pytest.raises(RejoinderError, match=r"diverged.*lower --set learning_rate.*last good"):
        train(likelihood(LstmLm, schedule, learning_rate=rate), config, Watcher(clock))
    assert path.read_bytes() == good
    resumed = train(likelihood(LstmLm, schedule), config, Watcher(clock))
    whole = train(likelihood(LstmLm, schedule), LoopConfig(2), unwatched)
    assert_same(resumed.task.model, whole.task.model)


def test_weights_that_are_no_numbers_stop_scheduled_sampling_with_the_message():
    with pytest.raises(RejoinderError, match="the loss diverged"):
        train(
            likelihood(LstmLm, "linear", learning_rate=1e300, half_life=1e-3),
            LoopConfig(1),
            unwatched,
        )


def test_a_measure_that_is_no_number_stops_training(clock, monkeypatch):
    monkeypatch.setattr(Counting, "measure", lambda _: math.nan)
    with pytest.raises(RejoinderError, match="in epoch 1, because the loss diverged"):
        train(lambda: Counting(clock), LoopConfig(3), unwatched)


DAMAGES = {
    "emptied": lambda path, data: path.write_bytes(b""),
    "cut short": lambda path, data: path.write_bytes(data[:-9]),
    "a weight": lambda path, data: path.write_bytes(data.replace(b"\0\0\x80\x40", b"\0\0\x80\x41")),
    "a note": lambda path, data: path.write_bytes(data.replace(b"batches", b"botches")),
    "a name": lambda path, data: path.write_bytes(data.replace(b"model/bias", b"model/boas")),
    "another file": lambda path, data: save_file({"other": torch.zeros(1)}, path),
}


@pytest.mark.parametrize("damage", [None, "another model", *DAMAGES])
def test_training_starts_afresh_from_a_checkpoint_that_it_cannot_use(damage, clock, path):
    config = LoopConfig(1, checkpoint=path)
    with pytest.raises(KeyboardInterrupt):
        train(
            lambda: Counting(clock, width=1 + (damage == "another model")), config, interrupting(5)
        )
    if damage in DAMAGES:
        DAMAGES[damage](path, path.read_bytes())
    clock.now = 0
    done = train(lambda: Counting(clock), config, unwatched)
    assert (done.task.model.bias.item(), clock.now) == (7, 7 if damage else 3)


def test_the_average_is_of_recent_weights_and_is_lent_without_harm():
    layer = torch.nn.Linear(1, 1, bias=False)
    averaged = AveragedWeights(layer)
    for value in range(1, 201):
        layer.weight.data.fill_(value)
        averaged.update()
    with averaged.in_use():
        assert 180 < layer.weight.item() < 190
    assert layer.weight.item() == 200


def test_auto_takes_a_gpu_and_a_missing_device_is_refused(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (device_named(None).type, device_named("cpu").type) == ("cuda", "cpu")
    with pytest.raises(InputError, match=r"no device 'mps'\. Use one of: auto, cuda, cpu"):
        device_named("mps")
