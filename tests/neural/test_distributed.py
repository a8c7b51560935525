"""Two processes under the real torchrun, beside one process with the same total batch."""

import json
import math
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from support import split_trainings
from support.helpers import numbered, write
from support.split_trainings import TASKS, weights

from rejoinder import InputError, Workspace
from rejoinder.lab import Lab
from rejoinder.sample import invent_history
from rejoinder.store.models import ModelStore

TOLERANCE = 2e-5
# Adam magnifies the rounding of a gradient near zero, and these two begin at their full rate.
LOOSER = {"dnc": 5e-4, "dual-encoder": 5e-4}


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", str(port), *map(str, arguments)]
    loopback = socket.if_nameindex()[0][1]
    environment = {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": loopback,
        "CUDA_VISIBLE_DEVICES": "",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=900
    )


def gap(one, other):
    return np.abs(one - other).max()


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """One launch serves many tests, since starting takes longer than the trainings do."""
    folder = tmp_path_factory.mktemp("split")
    done = torchrun(split_trainings.__file__, folder)
    assert (folder / "found.npz").exists(), done.stderr
    with np.load(folder / "found.npz") as found:
        return done, dict(found)


@pytest.fixture
def found(launch):
    return launch[1]


def test_the_command_publishes_and_prints_once_what_one_process_would(tmp_path):
    history = write(tmp_path / "history.jsonl", numbered(invent_history(30)))
    one, two = Workspace(tmp_path / "one"), Workspace(tmp_path / "two")
    for workspace in one, two:
        workspace.import_files(history)
    settings = {"width": 16, "epochs": 2, "dropout": 0}
    alone = one.train("seq2seq", decoders=["beam"], settings=settings, device="cpu")
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    command = "-w", two.path, "train", "--model", "seq2seq", "--decoders", "beam", "--json"
    done = torchrun("-m", "rejoinder", *command, *flags)

    assert done.returncode == 0, done.stderr
    (summary,) = map(json.loads, done.stdout.splitlines())
    assert summary["version"] == alone.version
    assert summary["generator"]["perplexity"] == pytest.approx(alone.generator.perplexity, 1e-4)
    stores = [ModelStore(workspace.path / "models" / "seq2seq") for workspace in (one, two)]
    assert [store.current() for store in stores] == [alone.version] * 2
    ours, theirs = (s.load(alone.version).part("generator").part("network").arrays for s in stores)
    assert max(gap(ours[name], theirs[name]) for name in ours) < TOLERANCE


@pytest.mark.parametrize("model", TASKS)
def test_uneven_shards_give_the_weights_of_one_process(found, model):
    assert gap(found[model], weights(TASKS[model])) < LOOSER.get(model, TOLERANCE)


def test_without_shared_gradients_the_weights_are_others(found):
    assert gap(found["unshared"], weights(TASKS["seq2seq"])) > 100 * TOLERANCE


def test_dropout_differs_among_processes_and_steps(found):
    assert len({*found["draws"]}) == len(found["draws"]) == 8


def test_a_resumed_training_ends_exactly_as_an_unbroken_one_even_with_dropout(found):
    assert found["resumed shares"][0] > 0.5
    assert np.array_equal(found["resumed"], found["unbroken"])


def test_divergence_and_time_limits_leave_no_process_behind(found):
    assert "diverged" in str(found["diverged"])
    assert 1 < found["hurried"] < math.inf


def test_split_stages_and_the_leaders_own_follow_one_another(found):
    assert {"Self-critical training", "Training the prior", "Training the policy"} < {
        *found["stages"]
    }


def test_an_error_in_a_follower_ends_them_all(launch):
    assert launch[0].returncode and "A follower failed." in launch[0].stderr


@pytest.fixture
def launched(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "none", "WORLD_SIZE": "2", "RANK": "0"}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("model", ["smart-reply", "pretrained", "memn2n", "bm25"])
def test_a_model_that_cannot_be_split_is_refused(launched, empty, model):
    with pytest.raises(InputError, match=f"{model} cannot be split.*without torchrun"):
        empty.train(model)


@pytest.mark.parametrize(
    ("model", "settings"),
    [("text-gan", {}), ("lstm-lm", {"truncation": 3}), ("classifier", {"gradients": "synthetic"})],
)
def test_the_lab_refuses_a_step_that_cannot_be_split(launched, tmp_path, model, settings):
    data = write(tmp_path / "train.jsonl", [])
    with pytest.raises(InputError, match="cannot be split"):
        Lab(tmp_path / "model").train(model, data, settings=settings)


def test_a_program_of_ones_own_cannot_publish_from_every_process(launched, monkeypatch, empty):
    monkeypatch.setenv("RANK", "1")
    with pytest.raises(InputError, match="-m rejoinder"):
        empty.train("seq2seq")
