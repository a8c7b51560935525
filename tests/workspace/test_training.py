"""What a training reads and imports, and what it leaves if a `forget` overtakes it."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support.helpers import chat, numbered, texts

from rejoinder import Workspace
from rejoinder.store import conversations as stored
from rejoinder.workspace.models import RANKERS, WORKSPACE_MODELS

ANSWERS = {
    "How can I pay my bill?": "You can pay on the billing page of your account.",
    "Where is my parcel?": "Parcels leave our depot before noon on working days.",
    "Can I return these boots?": "Returns are free for a month after the delivery.",
}
PAY = next(iter(ANSWERS))
RECORDS = numbered([chat(*pair) for pair in ANSWERS.items()] * 8)
PRIVATE = chat(
    "My stove hisses and will not light, whatever I try.",
    "Unscrew the brass jet, clean it with a thin wire, and then tighten the valve again.",
    id="private",
)


@pytest.fixture
def team(empty):
    empty.conversations.add(*RECORDS, PRIVATE)
    return empty


@pytest.fixture
def readings(monkeypatch):
    """Has an entry for each pass through the stored history."""
    passes, oldest_first = [], stored.oldest_first
    monkeypatch.setattr(stored, "oldest_first", lambda c: passes.append(c) or oldest_first(c))
    return passes


def test_a_retraining_reads_the_history_once(team, readings):
    team.train("bm25")
    team.conversations.add(*(chat(PAY, ANSWERS[PAY], id=f"new-{i}") for i in range(20)))
    for agent in "Ana", "Ben":
        sent = {"outcome": "used", "suggestion": team.suggest(PAY, True, model="bm25")[0].id}
        asked = chat(f"{PAY} Asks {agent}'s customer.", id=agent) | {"agent": agent}
        team.feedback(asked | sent, model="bm25")
    readings.clear()
    summary = team.train("bm25")
    assert summary.comparison.is_held_out and summary.index.answers
    assert summary.conversations == len(RECORDS) + 1 + 20 + 2 - summary.comparison.conversations
    assert len(readings) == 1


def test_the_retraining_after_an_erasure_reads_the_history_once(team, readings):
    team.train("bm25")
    team.forget(conversation="c0", retrain=False)
    readings.clear()
    assert team.erasures.retrain() == []
    assert len(readings) == 1


def test_what_is_erased_during_a_training_never_reaches_the_answer_index(team):
    def is_indexed():
        files = (team.path / "models" / "answers").rglob("*.safetensors")
        return any(b"brass jet" in path.read_bytes() for path in files)

    def forget(stage, share):
        if stage == "Calibrating" and is_indexed():
            Workspace(team.path).forget(conversation="private", retrain=False)

    team.train("bm25")
    assert is_indexed()
    summary = team.train("bm25", progress=forget)
    assert not is_indexed()
    assert summary.index.answers == team.train("bm25").index.answers


def test_a_ranker_is_one_row(team, monkeypatch):
    monkeypatch.setitem(WORKSPACE_MODELS, "mine", replace(RANKERS["bm25"], name="mine"))
    assert team.train("mine", match="context").version
    assert texts(team.suggest(PAY, model="mine"))[0] == ANSWERS[PAY]
    assert team.evaluate("mine").model == team.compare("mine").entries[0].model == "mine"


@pytest.mark.slow
def test_the_command_imports_no_more_than_it_needs(team):
    team.train()
    script = (
        "import atexit, sys; from rejoinder.cli import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    command = [sys.executable, "-c", script, "-w", team.path, "train"]
    imported = {*subprocess.check_output(command, text=True).splitlines()[-1].split()}
    ours = {
        f"rejoinder.{name}" for name in ("lab", "neural", "drafting", "server", "metrics.scoring")
    }
    assert not imported & {*ours, "torch", "fastapi", "httpx", "jinja2", "openpyxl"}
