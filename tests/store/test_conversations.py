"""Storing conversations, and getting them back."""

import json
from functools import partial
from unittest.mock import Mock

import pytest
from support.helpers import chat, on_both, trained, write

from rejoinder import InputError
from rejoinder.sample import invent_history
from rejoinder.workspace.importing import ImportSettings, RoleChange

HELLO = [chat("Hi", "Hello there")] * 4


@on_both
def test_export_gives_back_what_was_imported(empty, tmp_path):
    records = invent_history(30)
    assert empty.import_files(write(tmp_path / "a.jsonl", records[::-1])).added == 30
    assert list(empty.export()) == records


@on_both
def test_importing_again_changes_nothing_even_without_ids(empty, tmp_path):
    path = write(tmp_path / "a.jsonl", [chat("Hi", "Hello"), chat("Hi", "Hello"), chat("Bye")])
    assert empty.import_files(path).added == 3
    before = list(empty.export())
    assert empty.import_files(path).unchanged == 3
    assert list(empty.export()) == before


@on_both
def test_a_longer_conversation_replaces_its_earlier_self(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", [chat("Hi", id=7)]))
    assert empty.import_files(write(tmp_path / "b.jsonl", [chat("Hi", "Yes?", id=7)])).updated == 1
    assert list(empty.export()) == [chat("Hi", "Yes?", id="7")]


@on_both
def test_a_dry_run_stores_nothing(empty, tmp_path):
    path = write(tmp_path / "a.jsonl", [chat("Hi")])
    assert empty.import_files(path, dry_run=True).added == 1
    assert not empty.path.exists()
    empty.import_files(write(tmp_path / "b.jsonl", [chat("Bye")]))
    assert empty.import_files(path, dry_run=True).added == 1
    assert len(list(empty.export())) == 1


@pytest.mark.slow
def test_real_conversations_displace_the_sample(empty, tmp_path):
    empty.import_sample()
    assert trained(tmp_path, HELLO, model="bm25").train("bm25").conversations == len(HELLO)
    with pytest.raises(InputError, match="your own conversations"):
        empty.import_sample()


@on_both
def test_searching_goes_by_values_and_decodes_only_what_may_match(empty, monkeypatch):
    hers = {"role": "customer", "text": 'Open "C:\\Mail"', "contact": "ana@example.com"}
    others = (chat(f"Hello {n}", id=f"c{n}") for n in range(20))
    empty.conversations.add({"id": "hers", "messages": [hers]}, *others)
    assert not empty.conversations.newest(search="customer")
    loads = Mock(wraps=json.loads)
    monkeypatch.setattr(json, "loads", loads)
    for words in '"c:\\mail"', "ANA@example.com open":
        assert [c.id for c in empty.conversations.newest(search=words)] == ["hers"]
    assert len(empty.conversations.newest(3, search="hello")) == 3
    assert loads.call_count == 1 + 1 + 3


@on_both
def test_an_import_reports_changes_of_role_and_keeps_its_settings(empty, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,Said,author\n1,Late?,Ana\n1,On Friday.,Tom\n1,Or Monday.,Kim\n")
    load = partial(empty.import_files, path, mapping={"text": "Said"}, prefix="a-")
    assert load(agents=["Tom", "Kim"]).role_changes == []
    shorter = load(agents=["Tom"], dry_run=True)
    assert shorter.role_changes == [RoleChange("Kim", "agent", "customer", 1)]
    assert "another role: Kim from agent to customer (1)" in str(shorter)
    kept = ImportSettings(agents=["Tom", "Kim"], mapping={"text": "Said"}, prefix="a-")
    assert empty.conversations.import_settings() == kept
