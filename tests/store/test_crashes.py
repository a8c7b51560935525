"""What is left when a process is killed in the middle of a write."""

import subprocess
import sys

import pytest
from support.helpers import chat, numbered, on_both, texts, trained, write

from rejoinder import Workspace

HELLO = [chat("Hi", "Hello there")] * 4
MORNING = [chat("Hi", "Good morning", id=f"m{i}") for i in range(12)]


pytestmark = pytest.mark.slow


def killed(path, patch, call):
    """Run a call in a process that dies, with no clean-up at all, where `patch` puts `die`."""
    script = f"""
import itertools, os, rejoinder
def die(function, after):
    calls = itertools.count()
    return lambda *a, **k: os._exit(9) if next(calls) == after else function(*a, **k)
{patch}
rejoinder.Workspace({str(path)!r}).{call}
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    return Workspace(path)


@on_both
def test_a_killed_import_leaves_the_conversations_whole(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", numbered(HELLO)))
    path = write(tmp_path / "b.jsonl", numbered([chat("New " * 2000)] * 1500))
    patch = "import json; json.dumps = die(json.dumps, 1400)"
    assert list(killed(empty.path, patch, f"import_files({str(path)!r})").export()) == numbered(
        HELLO
    )


@pytest.mark.parametrize(("function", "after"), [("fsync", 1), ("rename", 0), ("replace", 0)])
def test_a_killed_training_leaves_the_previous_model(tmp_path, function, after):
    workspace = trained(tmp_path, HELLO, model="bm25")
    workspace.import_files(write(tmp_path / "b.jsonl", MORNING))
    patch = f"os.{function} = die(os.{function}, {after})"
    reopened = killed(workspace.path, patch, "train('bm25')")
    assert texts(reopened.suggest("Hi", True, model="bm25")) == ["Hello there"]
    reopened.train("bm25")
    assert texts(reopened.suggest("Hi", True, model="bm25"))[0] == "Good morning"
