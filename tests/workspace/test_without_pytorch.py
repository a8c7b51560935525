"""The default install, which has no PyTorch. Commands run in processes that cannot import it."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support.fake_desks import FAKES
from support.helpers import chat, trained, write
from support.serving import eventually, serving

from rejoinder import Workspace
from rejoinder.sample import invent_history
from rejoinder.store.models import ModelStore, Saved

pytestmark = pytest.mark.slow

HISTORY = invent_history(60)
ERASED = HISTORY[1]["id"]
QUESTION = "My parcel has not arrived"
NEURAL, PRETRAINED = "pip install '.[neural]'", "pip install '.[pretrained]'"
RUN_EACH = """
import json, sys
from support.helpers import invoke
done = [invoke(*arguments) for arguments in json.load(sys.stdin)]
print(json.dumps([[each.returncode, each.stdout, each.stderr] for each in done]))
"""


@pytest.fixture
def no_torch(tmp_path, monkeypatch):
    """Hide PyTorch from the processes that a test starts."""
    (hiding := tmp_path / "hiding").mkdir()
    for name in "torch", "transformers":
        error = f"ModuleNotFoundError('No module named {name}', name='{name}')"
        (hiding / f"{name}.py").write_text(f"raise {error}")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(hiding), *sys.path]))


def run_each(workspace, *commands):
    """Run the commands in one other process. Return each one's status, output and errors."""
    given = json.dumps([["-w", workspace.path, *command] for command in commands], default=str)
    output = subprocess.check_output([sys.executable, "-c", RUN_EACH], input=given, text=True)
    return [tuple(done) for done in json.loads(output)]


def test_the_product_works(no_torch, empty, tmp_path):
    history = write(tmp_path / "history.jsonl", HISTORY)
    commands = [
        ["import", history],
        ["train"],
        ["suggest", QUESTION, "--always"],
        ["answers", QUESTION, "--always"],
        ["templates", "mine"],
        ["templates", "list"],
        ["evaluate", "--html", tmp_path / "report.html"],
        ["compare", "--cases", "10"],
        ["summarize", QUESTION],
        ["forget", "--conversation", ERASED],
        ["lab", "train", "--help"],
    ]
    for command, (status, output, errors) in zip(commands, run_each(empty, *commands), strict=True):
        assert status == 0 and output and "pip install" not in output + errors, (command, errors)
    assert not ModelStore(empty.path / "models" / "smart-reply").is_stale()


def test_pull_and_watch_work(no_torch, empty, monkeypatch):
    empty.templates.add("Sorry that your parcel has not arrived.")
    with FAKES["chatwoot"]() as desk:
        ticket = desk.add_ticket(QUESTION)
        for name in desk.environment.keys() - os.environ.keys():
            monkeypatch.setenv(name, desk.environment[name])
        watch = ["watch", *desk.arguments, "--once", "--always"]
        done = run_each(empty, ["pull", *desk.arguments], watch)
        assert [status for status, *_ in done] == [0, 0], done
        assert desk.notes(ticket)


def test_a_command_that_needs_an_extra_names_it(no_torch, empty, tmp_path):
    empty.conversations.add(*HISTORY[:12])
    ModelStore(tmp_path / "pointer").publish(Saved({"model": "pointer", "layout": {}}, {}))
    (tmp_path / "pointer" / "lab").touch()
    commands = {
        NEURAL: [
            ["train", "--model", "dual-encoder"],
            ["train", "--model", "lstm-lm"],
            ["evaluate", "--model", "memn2n"],
            ["compare", "--model", "bm25,seq2seq"],
            ["summarize", QUESTION, "--model", tmp_path / "pointer"],
            ["lab", "train", "dnc", "copy", "--out", tmp_path / "new"],
            ["lab", "run", tmp_path / "pointer", QUESTION],
            ["lab", "test", tmp_path / "pointer", tmp_path],
        ],
        PRETRAINED: [
            ["train", "--model", "pretrained"],
            ["train", "--model", "pretrained-lm"],
            ["summarize", "--use", tmp_path / "hiding"],
        ],
    }
    expected = [(remedy, command) for remedy, own in commands.items() for command in own]
    done = run_each(empty, *(command for _, command in expected))
    for (remedy, command), (status, output, errors) in zip(expected, done, strict=True):
        assert (status, output, errors.count("\n"), remedy in errors) == (2, "", 1, True), command
    assert not (empty.path / "models").exists() and not (tmp_path / "new").exists()


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny_encoder):
    workspace = trained(tmp_path_factory.mktemp("neural"), HISTORY[:30], model="bm25")
    workspace.train("dual-encoder", minutes=0.005)
    workspace.train("pretrained", base=tiny_encoder, minutes=0.005)
    workspace.train("lstm-lm", decoders=["beam"], settings={"width": 8, "epochs": 1})
    return workspace


@pytest.fixture
def with_neural_models(original, tmp_path):
    return Workspace(shutil.copytree(original.path, tmp_path / "copy"))


def test_neural_models_in_a_workspace_hold_nothing_up(with_neural_models, no_torch):
    workspace = with_neural_models
    id = workspace.suggest(QUESTION, True, model="bm25")[0].id
    ranked, drafted, blocked, listed, forgotten, after = run_each(
        workspace,
        ["suggest", QUESTION, "--always", "--model", "dual-encoder"],
        ["draft", QUESTION],
        ["templates", "block", id],
        ["templates", "list"],
        ["forget", "--conversation", ERASED],
        ["suggest", QUESTION, "--always", "--model", "pretrained"],
    )
    assert [done[0] for done in (ranked, blocked, listed, forgotten)] == [0] * 4
    assert NEURAL in drafted[2] and PRETRAINED in after[2]
    assert NEURAL in forgotten[1] and PRETRAINED in forgotten[1]  # Those two were not retrained.
    stale = [path.parts[-3] for path in workspace.path.glob("models/*/*/stale")]
    assert sorted(stale) == ["dual-encoder", "pretrained"]
    assert workspace.status().generators == []
    assert ERASED not in {record["id"] for record in workspace.export()}


def test_the_server_does_its_job_and_names_the_extra(with_neural_models, no_torch):
    def job(**options):
        id = client.post("/v1/train", json=options).json()["id"]
        eventually(lambda: client.get(f"/v1/jobs/{id}").json()["state"] != "running")
        return client.get(f"/v1/jobs/{id}").json()

    with serving(with_neural_models) as server:
        client = server.client
        assert client.get("/v1/status").json()["generators"] == ["lstm-lm"]
        assert client.get("/v1/templates").is_success
        assert job(seed=3)["state"] == "done"
        assert client.post("/v1/suggest?always=true", json=chat(QUESTION)).json()["suggestions"]
        assert client.post("/v1/summarize", json=chat(QUESTION)).json()["method"] == "extractive"
        assert NEURAL in client.post("/v1/draft", json=chat(QUESTION)).json()["error"]
        failed = job(model=client.get("/v1/jobs").json()["default_generator"])
        assert failed["generator"] == "lstm-lm" and NEURAL in failed["message"]
        for refused in {"negatives": 2}, {"minutes": 0}, {"base": "folder"}, {"min_customers": 1}:
            assert client.post("/v1/train", json=refused).status_code == 400
        erased = client.post("/v1/forget", json={"conversation": ERASED})
        assert erased.is_success and NEURAL in " ".join(erased.json()["notices"])
