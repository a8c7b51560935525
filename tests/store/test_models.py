"""Model folders, and the cache of loaded models."""

import os

import pytest
from support.helpers import chat, texts, trained

from rejoinder.core.errors import RejoinderError
from rejoinder.store.models import ModelCache, ModelStore, Saved

HELLO = [chat("Hi", "Hello there")] * 4
MORNING = [chat("Hi", "Good morning", id=f"m{i}") for i in range(12)]


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "model")


def test_a_model_is_built_once_for_each_version(store):
    cache, built = ModelCache(), []

    def build(saved):
        built.append(saved.config["n"])
        return saved.config["n"]

    assert cache.get(store, build) is None
    store.publish(Saved({"n": 1}, {}))
    assert [cache.get(store, build).model for _ in range(3)] == [1, 1, 1]
    store.publish(Saved({"n": 2}, {}))
    assert cache.get(store, build).model == 2
    store.roll_back()
    assert cache.get(store, build).model == 1
    store.clear()
    assert cache.get(store, build) is None
    assert built == [1, 2, 1]


def test_a_version_that_is_replaced_while_it_is_read_gives_way_to_the_new_one(store):
    def build(saved):
        if saved.config["n"] == 1:
            store.publish(Saved({"n": 2}, {}), kept_versions=1)
            raise RejoinderError("Its files are gone.")
        return saved.config["n"]

    store.publish(Saved({"n": 1}, {}))
    assert ModelCache().get(store, build).model == 2


def test_a_damaged_version_is_refused(store):
    version = store.publish(Saved({"n": 1}, {}))
    (store.folder / version / "model.json").write_text("{}")
    with pytest.raises(RejoinderError, match="is damaged"):
        ModelCache().get(store, lambda saved: saved)


def test_a_change_is_seen_at_once_however_old_the_current_version_is(store):
    other = ModelStore(store.folder)
    for change, expected in [
        (lambda: other.publish(Saved({}, {})), "0001"),
        (lambda: other.publish(Saved({}, {})), "0002"),
        (other.roll_back, "0001"),
        (other.clear, None),
    ]:
        change()
        assert store.current() == expected
        if expected:
            os.utime(store.folder / "current", (1, 1))
            assert store.stamp() == store.stamp() == (expected, 10**9)


def test_a_change_is_seen_even_if_the_filesystems_clock_has_not_moved(store):
    store.publish(Saved({}, {}))
    pointer, (_, changed) = store.folder / "current", store.stamp()
    pointer.write_text("0002")
    os.utime(pointer, ns=(changed, changed))
    assert store.current() == "0002"


@pytest.mark.parametrize("name", ["arrays.safetensors", "model.json", "manifest.json"])
def test_a_truncated_model_is_refused_and_training_mends_it(tmp_path, name):
    workspace = trained(tmp_path, HELLO, model="bm25")
    (path,) = (workspace.path / "models/bm25").rglob(name)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(RejoinderError, match=r"damaged.*rejoinder train"):
        workspace.suggest("Hi", model="bm25")
    workspace.train("bm25")
    assert texts(workspace.suggest("Hi", True, model="bm25")) == ["Hello there"]


def test_a_newer_model_is_refused(tmp_path):
    workspace = trained(tmp_path, HELLO, model="bm25")
    next(workspace.path.glob("models/bm25/*/manifest.json")).write_text('{"format": 99}')
    with pytest.raises(RejoinderError, match="newer Rejoinder"):
        workspace.suggest("Hi", model="bm25")


def test_an_open_workspace_takes_up_a_new_model(tmp_path):
    serving = trained(tmp_path, HELLO, model="bm25")
    assert texts(serving.suggest("Hi", True, model="bm25")) == ["Hello there"]
    trained(tmp_path, MORNING, model="bm25")
    assert texts(serving.suggest("Hi", True, model="bm25"))[0] == "Good morning"
