"""What Intercom's conversations and Zendesk's macros leave out, or call by another name."""

import json

import pytest

from rejoinder.formats.macros import read_macros
from rejoinder.formats.records import read_records
from rejoinder.formats.source import ReadLog, ReadOptions, Source


def read(reader, content):
    source, log = Source.of("a.json", json.dumps(content).encode()), ReadLog()
    return list(reader(source if reader is read_macros else [source], ReadOptions(), log)), log


def intercom(*kinds):
    reply = {"body": "On Friday.", "author": {"type": "admin"}}
    parts = [reply | {"id": id, "part_type": kind} for id, kind in enumerate(kinds)]
    source = {"body": "Where is it?", "author": {"type": "user"}}
    return {"id": "88", "source": source, "conversation_parts": {"conversation_parts": parts}}


@pytest.mark.parametrize(
    ("kind", "role"),
    [
        ("away_mode_assignment", "agent"),
        ("default_assignment", "agent"),
        ("snoozed", "agent"),
        ("note_and_unsnooze", "note"),
        ("conversation_summary", "system"),
    ],
)
def test_an_intercom_reply_may_come_with_an_assignment_or_a_snooze(kind, role):
    [conversation], _ = read(read_records, intercom(kind))
    assert conversation.messages[-1].role == role


@pytest.mark.parametrize("count", [499, 500])
def test_intercoms_limit_on_parts_is_reported(count):
    _, log = read(read_records, intercom(*["comment"] * count))
    assert any("latest 500" in notice for notice in log.notices) == (count == 500)


def test_a_zendesk_macro_of_dynamic_content_alone_is_skipped_with_the_remedy():
    texts = "<p>{{dc.refund_policy}}</p>", "{{ticket.requester.name}}, {{dc.a}}", "Done. {{dc.bye}}"
    listed = [{"actions": [{"field": "comment_value_html", "value": text}]} for text in texts]
    macros, log = read(read_macros, {"macros": listed})
    assert [macro.text for macro in macros] == ["Done. [dc bye]"]
    [(reason, count)] = log.skipped.items()
    assert count == 2 and "only a pull" in reason
