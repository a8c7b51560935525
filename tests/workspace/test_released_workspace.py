"""What the release 0f4a1c1 stored opens whole. `released/make.py` made the workspace."""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from support.helpers import DATA, chat, on_both, write

from rejoinder import Workspace
from rejoinder.workspace.tokens import key_of

INVENTED = Path(__file__).parents[1] / "released/workspace.tar.xz"
SHARED = DATA / "workspace-0f4a1c1.tar.xz"
LATE = "Where is my parcel?"


def unpacked(archive, folder):
    """Open it on whichever database the test is running."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    workspace = Workspace(folder / "released")
    if os.environ.get("REJOINDER_DATABASE_URL"):
        workspace.copy_database()
    return workspace


def holds(now, then):
    """Say whether a value has all that the release gave. It may have gained fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then, abs=0.002) if isinstance(then, float) else then)


def ids(workspace):
    return [record["id"] for record in workspace.export()]


@on_both
def test_all_that_the_release_stored_is_there(tmp_path):
    workspace = unpacked(INVENTED, tmp_path)
    then = json.loads((tmp_path / "outputs.json").read_text())
    for request, suggestions in then["suggestions"]:  # These come before any migration.
        assert holds([*map(asdict, workspace.suggest(request))], suggestions), request
    if not os.environ.get("REJOINDER_DATABASE_URL"):
        assert workspace.tokens.exist()
        with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
            assert database.execute("SELECT count(*) FROM migrations").fetchone() == (6,)
    assert holds(list(workspace.export()), then["export"])
    assert holds([template.summary() for template in workspace.templates.list()], then["templates"])
    assert holds(asdict(workspace.rules.show()), then["rules"])
    holder = workspace.tokens.holder(key_of(then["token"]["token"]))
    assert (holder.name, holder.role) == ("Tom Bell", "agent")

    again = [*then["export"], then["erased"], then["erased"] | {"id": "renamed"}]
    workspace.import_files(write(tmp_path / "again.jsonl", again))
    assert holds(list(workspace.export()), then["export"])
    for request, suggestions in then["suggestions"]:
        assert holds([*map(asdict, Workspace(workspace.path).suggest(request))], suggestions)


def carry_on(workspace, question, ranker):
    """Give feedback, erase, train and find past answers, losing no curation on the way."""
    ruled = [t for t in workspace.templates.list() if t.changed]
    rules, tokens, (first, *others) = (
        workspace.rules.show(),
        workspace.tokens.list(),
        ids(workspace),
    )
    last = workspace.suggest(question, always=True)[-1]
    used = chat(question, id="new") | {"agent": "Ida", "outcome": "used", "suggestion": last.id}
    workspace.feedback(used)
    assert {s.id: s.confidence for s in workspace.suggest(used, True)}[last.id] > last.confidence

    workspace.forget(conversation=first)
    assert ids(workspace) == others
    assert workspace.suggest(question, always=True)
    workspace.train(ranker, force=True)
    assert workspace.suggest(question, always=True, model=ranker)
    assert workspace.answers(question, always=True).tickets
    assert [workspace.templates.show(t.id).state for t in ruled] == [t.state for t in ruled]
    assert (workspace.rules.show(), workspace.tokens.list()) == (rules, tokens)


@on_both
@pytest.mark.slow
def test_work_goes_on_in_the_releases_workspace(tmp_path):
    workspace = unpacked(INVENTED, tmp_path)
    # Training the default model takes seconds, and does not depend on the database.
    carry_on(workspace, LATE, "bm25" if os.environ.get("REJOINDER_DATABASE_URL") else "smart-reply")


@pytest.mark.data
def test_the_releases_workspace_of_real_conversations_opens_whole(tmp_path):
    workspace = unpacked(SHARED, tmp_path)
    status, rules = workspace.status(), workspace.rules.show()
    assert (status.conversations, status.model) == (79, "0002")
    assert sum(status.templates.values()) == 21
    assert (rules.blocked_phrases, rules.stop_topics[0].name) == (("coupon expired",), "injury")
    assert [token.name for token in workspace.tokens.list()] == ["Tom Bell"]
    assert workspace.suggest("The boots injured me", always=True) == []
    carry_on(workspace, "I want to return my jeans", "bm25")
