"""Bringing the index of past answers up to date without a training."""

import numpy as np
import pytest
from support.helpers import chat
from support.lookup_encoder import write_lookup
from support.memory_desk import stored_bytes

from rejoinder.answers.encoder import OnnxEncoder
from rejoinder.answers.finder import AnswerModel
from rejoinder.answers.index import AnswerIndex
from rejoinder.core.progress import unwatched
from rejoinder.core.rules import DEFAULT_PRIVACY
from rejoinder.store import conversations as stored
from rejoinder.text.tokens import words
from rejoinder.workspace import reindexing, scrubbing
from rejoinder.workspace.indexing import choose_encoder, index_answers
from rejoinder.workspace.reindexing import update_index

SEAL = "Paint the seams with sealant, and let the tent dry overnight."
THINGS = "lantern", "hammock", "compass", "rucksack", "stove", "tent"
HISTORY = [
    chat(f"My {thing} is broken.", f"Send the {thing} back, and we will repair it.", id=thing)
    for thing in THINGS
]
KETTLE = chat(
    "There is limescale in my kettle.",
    "Hi Noor, boil vinegar in the kettle and rinse it. I have sent a filter to noor@example.com.",
    customer="Noor Haddad",
    id="kettle",
)


def indexed(workspace):
    return AnswerModel.load(workspace._folder.model_store("answers").load_current())


@pytest.fixture
def workspace(empty, tmp_path):
    empty.conversations.add(*HISTORY)
    encoder = write_lookup(tmp_path / "encoder", words(str([HISTORY, KETTLE])))
    choice = choose_encoder(empty._folder, str(encoder))
    index_answers(empty._folder, choice, DEFAULT_PRIVACY, unwatched)
    return empty


def test_an_update_encodes_only_what_is_new_and_gives_what_indexing_all_would(
    workspace, monkeypatch
):
    folder, encoded, encode = workspace._folder, [], OnnxEncoder.encode
    longer = [*HISTORY[-1]["messages"], *chat("Why does the tent leak?", SEAL)["messages"]]
    workspace.conversations.add(HISTORY[-1] | {"messages": longer})
    workspace.conversations.add(KETTLE)
    with folder.database().writing() as connection:
        stored.delete(connection, ["lantern"])  # as when an import joins two
    with monkeypatch.context() as patched:
        patched.setattr(reindexing, "index_answers", None)
        patched.setattr(OnnxEncoder, "encode", lambda *a: encoded.append(a[1]) or encode(*a))
        update_index(folder)
        update_index(folder)
    assert len(encoded) == 4 and folder.model_store("answers").current() == "0002"
    (found, *_) = workspace.answers("There is chalk in my urn.", always=True).tickets
    assert found.conversation == "kettle" and "noor" not in found.text.lower()

    updated = indexed(workspace).index
    index_answers(folder, choose_encoder(folder), DEFAULT_PRIVACY, unwatched)
    whole = indexed(workspace).index
    assert len(updated) == 7 and (updated.records.items == whole.records.items).all()
    assert (updated.answer_vectors.rows == whole.answer_vectors.rows).all()
    for part in "question_words", "answer_words":
        ours, theirs = (getattr(index, part).postings for index in (updated, whole))
        assert np.array_equal(ours.columns, theirs.columns)
        assert np.allclose(ours.values, theirs.values, atol=0.3)


def test_a_name_that_only_an_old_ticket_shows_is_cut_until_that_is_erased(workspace, monkeypatch):
    def names():
        return indexed(workspace).index.names_among({"haddad", "kettle"})

    monkeypatch.setattr(reindexing, "CONTEXT", 0)
    answer = "Your neighbour signed for the parcel, so ring the bell marked haddad to collect it."
    for conversation in KETTLE, chat("Who has my parcel?", answer, id="parcel"):
        workspace.conversations.add(conversation)
        update_index(workspace._folder)
    index = indexed(workspace).index
    assert "bell marked [name] to" in index.texts(len(index) - 1)[1] and names() == {"haddad"}
    workspace.forget(conversation="kettle")
    assert not names()

    older = {name: array for name, array in index.arrays().items() if "names" not in name}
    assert len(AnswerIndex.load(older).followed_by(index).names.starts) == 2 * len(index) + 1


def test_an_erasure_during_an_update_reaches_it(workspace, monkeypatch):
    def build(*arguments):
        workspace.forget(conversation="kettle")
        return build_index(*arguments)

    build_index = reindexing.build_index
    monkeypatch.setattr(reindexing, "build_index", build)
    monkeypatch.setattr(scrubbing, "scrub_copies", lambda _: None)  # as if it were killed first
    workspace.conversations.add(KETTLE)
    update_index(workspace._folder)
    assert len(indexed(workspace).index) == len(HISTORY)
    assert b"vinegar in the" not in stored_bytes(workspace)


def test_a_teams_first_ticket_displaces_the_samples_answers(empty):
    empty.conversations.add(
        *(c | {"id": f"sample-00{n}", "tags": ["invented"]} for n, c in enumerate(HISTORY, 1))
    )
    update_index(empty._folder)
    assert len(indexed(empty).index) == len(HISTORY)
    empty.conversations.add(KETTLE)
    update_index(empty._folder)
    assert len(indexed(empty).index) == 1
