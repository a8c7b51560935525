"""Use and typing saved. Templates alone are enough to suggest, so nothing here is trained."""

import csv
import io
import json
from dataclasses import astuple, replace
from itertools import count

import pytest
from support.helpers import chat, invoke, on_both

from rejoinder import InputError
from rejoinder.core.usage import HELP
from rejoinder.formats.usage import usage_csv
from rejoinder.store import migrations, tables
from rejoinder.workspace import feedback

WRAP, SHUT = "Gift wrapping costs nothing: tick the box.", "We are closed on bank holidays."
OWN, IDS = "I will ask our depot about it.", count()


@pytest.fixture
def wrap(empty):
    return empty.templates.add(WRAP, title="Gift wrap").id


def send(workspace, text, suggestion=None, shown=(), agent="Ana", **fields):
    """Report a turn as the console does, and return its conversation's id."""
    turn = chat(f"Question {(id := f't{next(IDS)}')}", id=id) | {"agent": agent, "shown": shown}
    last = {"outcome": "used" if suggestion else "shown", "suggestion": suggestion, "text": text}
    workspace.feedback(*[turn | {"outcome": "shown"}] * bool(suggestion), turn | last | fields)
    return id


def inserted(kind, text, id=None):
    return {"kind": kind, "text": text, "id": id}


def saved_by(workspace):
    return {kind: saved for kind, saved in workspace.usage().total.saved_by.items() if saved}


def by_title(usage):
    """Return each template's counts: offered, used, unchanged, edited and characters saved."""
    return {template.title: astuple(template)[3:] for template in usage.templates}


@on_both
def test_each_agent_and_each_template_is_summed_until_it_is_forgotten(empty, wrap):
    shut = empty.templates.add(SHUT, title="Holidays").id
    empty.templates.add("Nobody needs this.", title="Idle")
    send(empty, None, wrap, [wrap, shut, wrap])
    send(empty, f"{WRAP} {OWN}", wrap, [wrap], agent="ana")
    send(empty, OWN, shown=[shut])
    before = empty.usage()
    last = send(empty, SHUT, agent="Ben" * 2000, inserted=[inserted("suggestion", SHUT, shut)])
    usage = empty.usage()
    assert [astuple(own)[:5] for own in usage.agents] == [
        ("Ana", 3, 2, 2 * len(WRAP + OWN) + 1, 2 * len(WRAP)),
        (("Ben" * 2000)[:200], 1, 1, len(SHUT), len(SHUT)),
    ]
    assert (usage.total.replies, usage.total.helped_by["suggestion"]) == (4, 3)
    assert by_title(usage) == {
        "Gift wrap": (2, 2, 1, 1, 2 * len(WRAP)),
        "Holidays": (2, 1, 1, 0, len(SHUT)),
        "Idle": (0, 0, 0, 0, 0),
    }
    empty.forget(conversation=last)
    assert empty.usage() == before
    empty.templates.merge(wrap, shut)
    assert by_title(empty.usage())["Gift wrap"] == (4, 2, 1, 1, 2 * len(WRAP))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"inserted": [inserted("draft", WRAP), inserted("article", SHUT)]}, {"draft": len(WRAP)}),
        ({"inserted": [inserted("draft", WRAP), inserted("answer", WRAP)]}, {"answer": len(WRAP)}),
        ({"completed": 9}, {"completion": 9}),
        (
            {"inserted": [inserted("article", WRAP)], "completed": 900},
            {"article": len(WRAP), "completion": len(OWN) + 1},
        ),
    ],
)
def test_a_character_is_saved_once_by_one_kind_of_help(empty, wrap, fields, expected):
    send(empty, f"{WRAP}\n\n{OWN}", **fields)
    assert saved_by(empty) == expected


@pytest.mark.parametrize(
    ("text", "fields", "by_kind", "counts"),
    [
        (WRAP, {"inserted": [], "completed": 30}, {"completion": 30}, (1, 1, 0, 30)),
        (WRAP + OWN, {"completed": 30}, {"suggestion": len(WRAP)}, (1, 0, 1, len(WRAP))),
        (OWN, {}, {}, (1, 0, 1, 0)),
    ],
    ids=["finished by grey text", "by a client that lists no insertions", "rewritten"],
)
def test_a_template_saves_only_what_was_not_typed(empty, wrap, text, fields, by_kind, counts):
    send(empty, text, wrap, **fields)
    assert saved_by(empty) == by_kind
    assert by_title(empty.usage())["Gift wrap"][1:] == counts


def test_a_period_has_its_first_and_last_day(empty, wrap, monkeypatch):
    for time in ("03-01T23:59:59", "03-02T00:00:00", "03-03T23:59:59", "03-04T00:00:00"):
        monkeypatch.setattr(feedback, "now", lambda time=time: f"2026-{time}Z")
        send(empty, WRAP, wrap, [wrap])
    usage = empty.usage(since="2026-03-02", until="20260303")
    assert (usage.until, usage.total.replies, usage.templates[0].offered) == ("2026-03-03", 2, 2)
    assert empty.usage(since="2026-03-05").agents == ()
    with pytest.raises(InputError, match="write it as"):
        empty.usage(since="March")
    with pytest.raises(InputError, match="after the last"):
        empty.usage(since="2026-03-03", until="2026-03-02")


@on_both
def test_feedback_from_before_an_upgrade_is_counted(empty, wrap):
    send(empty, WRAP, wrap, [wrap])
    send(empty, OWN, wrap, [wrap], agent=None)
    send(empty, OWN, shown=[wrap, wrap])
    counted = empty.usage()
    with empty._folder.database().writing() as connection:
        tables.metadata.drop_all(connection, [tables.sent_replies, tables.suggestion_uses])
        migrations.MIGRATIONS["create_usage"](connection)
    assert empty.usage() == counted


def test_cells_stay_text_in_any_spreadsheet(empty, wrap):
    send(empty, WRAP, wrap)
    written = {
        "=HYPERLINK(1)": "'=HYPERLINK(1)",
        " @SUM(1)": "' @SUM(1)",
        "＝1＋1": "'＝1＋1",
        "+1 555 0100": "'+1 555 0100",
        'a;=1\t-2\n+3;"=4': "a;'=1\t'-2\n'+3;\"'=4",
        "\0=1": "' =1",
        "007": "'007",
        "12345e678901": "'12345e678901",
        "3/4": "'3/4",
        "٣٤": "'٣٤",
        "true": "'true",
        "2FA, 王芳 وليد": "2FA, 王芳 وليد",
    }
    usage = empty.usage()
    agents = tuple(replace(usage.agents[0], agent=name) for name in written)
    templates = tuple(replace(usage.templates[0], title=name) for name in written)
    for table, column in ("agents", "agent"), ("templates", "title"):
        file = usage_csv(replace(usage, agents=agents, templates=templates), table)
        assert file.startswith(b"\xef\xbb\xbf")
        rows = [*csv.DictReader(io.StringIO(file.decode("utf-8-sig"), newline=""))]
        assert [row[column] for row in rows] == [*written.values()]
        assert rows[0]["characters saved"] == str(len(WRAP))


def test_the_command_prints_either_table_or_writes_it(empty, wrap, tmp_path):
    def usage(*arguments):
        return invoke("-w", empty.path, "usage", *arguments)

    assert "No reply was recorded" in usage().stderr
    send(empty, WRAP, wrap, [wrap])
    assert "1 1 42 100% Ana (suggestion 1)" in " ".join(usage().stdout.split())
    assert f"1 1 1 0 42 {wrap} Gift wrap" in " ".join(usage("templates").stdout.split())
    assert [*json.loads(usage("--json").stdout)["total"]["saved_by"]] == [*HELP]
    usage("templates", "--csv", tmp_path / "use.csv")
    assert (tmp_path / "use.csv").read_bytes() == usage_csv(empty.usage(), "templates")
    assert usage("--csv", tmp_path / "use.xlsx").returncode == 2
