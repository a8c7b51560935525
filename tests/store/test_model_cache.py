import pytest

from rejoinder.core.errors import RejoinderError
from rejoinder.store.models import ModelCache, ModelStore, Saved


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
