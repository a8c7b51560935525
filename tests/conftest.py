import os

import pytest
from support import postgres
from support.helpers import trained

from rejoinder import Workspace
from rejoinder.core.conversation import Conversation
from rejoinder.examples.history import History
from rejoinder.sample import invent_history

os.environ.pop("REJOINDER_DATABASE_URL", None)  # No test may write to a real one.
os.environ["REJOINDER_ENCODER"] = "none"  # Tests that need one name it.


@pytest.fixture(scope="session")
def sample_history():
    return History.of([Conversation.from_record(record) for record in invent_history(200)])


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A workspace trained on the invented sample. Tests must not change it."""
    return trained(tmp_path_factory.mktemp("shop"), invent_history())


@pytest.fixture(scope="session")
def cluster():
    with postgres.running() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    """Behind `on_both`. On PostgreSQL, all the workspaces of a test share one empty schema."""
    if request.param == "postgres":
        monkeypatch.setenv("REJOINDER_DATABASE_URL", request.getfixturevalue("cluster").fresh())


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, sample_history):
    """The folder of a small sentence encoder with random weights."""
    from support.encoders import write_encoder  # Slow to import.

    replies = [example.reply for example in sample_history.examples]
    asked = [text for example in sample_history.examples for text in example.context.latest]
    return write_encoder(tmp_path_factory.mktemp("encoder"), replies + asked)
