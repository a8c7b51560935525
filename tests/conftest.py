import os

import pytest
from support import postgres
from support.helpers import DATA, trained
from support.scripted_llm import scripted_llm

from rejoinder import Workspace
from rejoinder.core.conversation import Conversation
from rejoinder.examples.history import History
from rejoinder.sample import invent_history

os.environ.pop("REJOINDER_DATABASE_URL", None)  # No test may write to a real one.
os.environ.pop("REJOINDER_LLM_URL", None)  # Nor may one send anything to a real language model.
os.environ["REJOINDER_ENCODER"] = "none"  # Tests that need one name it.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests whose fixtures show what they need."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "cluster" in item.fixturenames or parameters.get("database") == "postgres":
            item.add_marker("postgres")
        if "browser" in item.fixturenames and item.path.parent.name == "console":
            item.add_marker("browser")
        if "tiny_encoder" in item.fixturenames or item.path.parent.name in ("neural", "lab"):
            item.add_marker("torch")


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not DATA.is_dir():
        pytest.skip(f"The public corpora are not in {DATA}. Set REJOINDER_TEST_DATA.")
    if item.get_closest_marker("torch"):
        pytest.importorskip("torch").manual_seed(0)  # Random weights are then the same each time.


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unskipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unskipped((yield), collector.config)


def _unskipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def sample_history():
    return History.of([Conversation.from_record(record) for record in invent_history(200)])


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A workspace trained on the invented sample. Tests must not change it."""
    return trained(tmp_path_factory.mktemp("shop"), invent_history())


@pytest.fixture(scope="session")
def small_shop(tmp_path_factory):
    """Like `shop`, but quick to train again."""
    return trained(tmp_path_factory.mktemp("small-shop"), invent_history(60))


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
def llm(monkeypatch):
    """A scripted language model, which the environment names."""
    with scripted_llm() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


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
