import pytest
from helpers import trained

from rejoinder import Workspace
from rejoinder.conversation import Conversation
from rejoinder.examples.history import History
from rejoinder.sample import invent_history


@pytest.fixture(scope="session")
def sample_history():
    return History.of([Conversation.from_record(record) for record in invent_history(200)])


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A workspace trained on the invented sample. Tests must not change it."""
    return trained(tmp_path_factory.mktemp("shop"), invent_history())


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path / "workspace")
