import gzip
import io
import json
import os
import tempfile
import tracemalloc
import zipfile
from collections import defaultdict
from contextlib import ExitStack

import openpyxl
import pytest
from support.helpers import chat, on_both, run, write

from rejoinder import InputError
from rejoinder.formats import source
from rejoinder.formats.detection import read
from rejoinder.formats.files import find_sources
from rejoinder.formats.source import ReadLog, ReadOptions
from rejoinder.text.languages import word_list

TABLE = b"conversation_id,role,text,author\n1,customer,Late?,Ana\n1,agent,On Friday.,Tom\n"
EXPECTED = [chat("Late?", "On Friday.", customer="Ana", agent="Tom", id="1")]


def test_folders_and_archives_are_opened_whatever_their_names(empty, tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    (folder / "a.bin").write_bytes(gzip.compress(TABLE))
    (folder / ".DS_Store").write_bytes(b"\0\1")
    with zipfile.ZipFile(folder / "b.zip", "w") as archive:
        archive.writestr("inside/b.txt", json.dumps(chat("Hi", id="2")))
        archive.writestr("logo.png", b"\x89PNG")
        archive.writestr("logo.webp", b"RIFF\x24\x81\0\0WEBPVP8 \x8d\xff\x90")
    summary = empty.import_files(folder)
    assert list(empty.export()) == [*EXPECTED, chat("Hi", id="2")]
    assert summary.agents == {"Tom": 1}
    assert "logo.png" in str(summary) and "logo.webp" in str(summary)


@pytest.mark.parametrize("kind", ["gzip", "zip", "nested", "cut short"])
def test_a_bad_archive_is_refused(empty, tmp_path, kind):
    path = tmp_path / "archive"
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.jsonl", b" " * 60_000_000)
    elif kind == "gzip":
        path.write_bytes(gzip.compress(b'{"messages": []}\n' + (b" " * 999_999 + b"\n") * 60))
    elif kind == "nested":
        path.write_bytes(gzip.compress(gzip.compress(gzip.compress(gzip.compress(TABLE)))))
    else:
        path.write_bytes(gzip.compress(TABLE)[:-12])
    with pytest.raises(InputError, match=r"(?i)unpack it first|export the file again"):
        empty.import_files(path)


def test_a_cut_off_workbook_gets_its_cause_and_remedy(empty, tmp_path):
    openpyxl.Workbook().save(path := tmp_path / "a.xlsx")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"a\.xlsx: it is cut off.* export the file again"):
        empty.import_files(path)


def test_agents_named_for_json_with_roles_are_said_to_be_unused(empty, tmp_path):
    summary = empty.import_files(write(tmp_path / "a.jsonl", EXPECTED), agents=["Ana"])
    assert summary.agents == {"Tom": 1} and "--agent is not used" in summary.notices[0]


@pytest.mark.slow
def test_a_bad_record_is_named_and_the_rest_go_in(empty, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(f"{json.dumps(chat('Hi'))}\n{{oops\n{json.dumps(chat('Bye'))}\n")
    dry, real = run(empty, "import", path, "--dry-run"), run(empty, "import", path)
    assert (real.returncode, real.stdout) == (0, dry.stdout)
    assert "2 added" in real.stdout
    assert "line 2" in real.stdout


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize("parts", [((0, 3), (2, 4)), ((0, 4), (0, 2)), ((0, 1), (0, 4))])
@on_both
def test_overlapping_exports_add_up(empty, tmp_path, is_dated, parts):
    messages = chat("One", "Two", "Three", "Four")["messages"]
    for hour, message in enumerate(messages if is_dated else ()):
        message["time"] = f"2026-03-02T0{hour}:00:00Z"
    for start, end in parts:
        empty.import_files(write(tmp_path / "a", [{"id": "1", "messages": messages[start:end]}]))
    assert list(empty.export()) == [{"id": "1", "messages": messages}]


@on_both
def test_another_sources_id_replaces_nothing(empty, tmp_path):
    empty.import_files(write(tmp_path / "a", [chat("Late?", id="1")]))
    other = write(tmp_path / "b", [chat("Broken!", id="1")])
    assert "another ticket has the same id: 1~2" in str(empty.import_files(other))
    assert list(empty.export()) == [chat("Late?", id="1"), chat("Broken!", id="1~2")]


def test_raw_text_is_kept_but_secrets_are_not(empty, tmp_path):
    quoted = "Thanks, that worked.\n\nOn Mon, 2 Mar 2026, Ana <ana@example.com> wrote:\n> 739154"
    record = chat("My card is 4111 1111 1111 1111", "What is your PIN?", "739154", quoted)
    empty.import_files(write(tmp_path / "a", [record]))
    messages = next(empty.export(raw=True))["messages"]
    assert messages[0]["text"] == "My card is [card number]"
    assert messages[3]["text"] == "Thanks, that worked."
    assert messages[3]["raw"] == quoted.replace("739154", "[code]")
    stored = b"".join(path.read_bytes() for path in empty.path.iterdir())
    assert b"4111 1111" not in stored
    assert b"739154" not in stored


def as_table(texts):
    rows = (f"{id},agent,{text}\n" for id, text in enumerate(texts))
    return ("conversation_id,role,text\n" + "".join(rows)).encode()


def as_workbook(texts):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in as_table(texts).decode().splitlines():
        book.active.append(row.split(","))
    book.save(file)
    return file.getvalue()


def as_lines(texts):
    return "".join(f"{json.dumps(chat(text))}\n" for text in texts).encode()


def as_array(texts):
    return json.dumps([chat(text) for text in texts], indent=1).encode()


def as_zendesk(texts):
    tickets = (
        {"id": id, "requester_id": 7, "description": text}
        | {"comments": [{"author_id": 7, "body": text}]}
        for id, text in enumerate(texts, 1)
    )
    return "\n".join(map(json.dumps, tickets)).encode()


def as_mbox(texts):
    start = "From - Mon Mar  2 09:00:00 2026\nFrom: tom@example.com\nTo: ana@example.org\n"
    mails = (f"{start}Message-ID: <{id}@x>\n\n{text}\n\n" for id, text in enumerate(texts))
    return "".join(mails).encode()


def as_gzip(texts):
    return gzip.compress(as_table(texts), compresslevel=0)


def as_zip(texts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", as_table(texts))
    return file.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    "save", [as_table, as_workbook, as_lines, as_array, as_zendesk, as_mbox, as_gzip, as_zip]
)
def test_progress_rises_to_the_end(empty, tmp_path, save):
    path, shares = tmp_path / "export", defaultdict(list)
    path.write_bytes(save([f"Parcel {n}. " + "It is on its way. " * 150 for n in range(400)]))
    empty.import_files(
        path, agents=["example.com"], progress=lambda stage, share: shares[stage].append(share)
    )
    waits = save not in (as_lines, as_array)
    for stage in ["Reading", *["Storing conversations"] * waits]:
        assert shares[stage] == sorted(shares[stage])
        assert any(0.25 < share < 0.75 for share in shares[stage])
        assert 0.99 < shares[stage][-1] <= 1


@pytest.mark.slow
@pytest.mark.parametrize("save", [as_table, as_zendesk, as_mbox])
def test_waiting_text_leaves_memory_for_a_private_unnamed_file(tmp_path, monkeypatch, save):
    texts = [f"My card is 4111 1111 1111 1111 ({n})" + "." * 5000 for n in range(2000)]
    (path := tmp_path / "export").write_bytes(save(texts))
    word_list("cells.yes")  # The word lists are loaded once, and are not what is measured.
    opened, temporary_file = [], tempfile.TemporaryFile

    def watched(**options):
        opened.append(temporary_file(**options))
        return opened[-1]

    monkeypatch.setattr(source, "SPOOL_BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(tempfile, "TemporaryFile", watched)
    with ExitStack() as resources:
        sources = list(find_sources(path, resources))
        conversations = read(sources, ReadOptions(agents=("example.com",)), ReadLog())
        tracemalloc.start()
        resources.callback(tracemalloc.stop)
        first = next(conversations)
        assert tracemalloc.get_traced_memory()[0] < sum(map(len, texts)) / 3
        spill = os.fstat(opened[0].fileno())
        assert spill.st_size > sum(map(len, texts))
        assert (spill.st_nlink, spill.st_mode & 0o077) == (0, 0)
        assert [c.messages[0].text for c in (first, *conversations)] == texts
    assert opened[0].closed


def test_an_unusable_temporary_folder_is_named(empty, tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(as_mbox(["On Friday."]))
    monkeypatch.setattr(source, "SPOOL_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(InputError, match="TMPDIR"):
        empty.import_files(tmp_path / "a", agents=["example.com"])


def test_stray_json_is_skipped_beside_an_export_and_refused_alone(empty, tmp_path):
    folder = tmp_path / "takeout"
    folder.mkdir()
    (folder / "a.json").write_text('{"colour": "red"}')
    with pytest.raises(InputError, match="none of the known formats"):
        empty.import_files(folder)
    (folder / "b.mbox").write_bytes(as_mbox(["On Friday."]))
    summary = empty.import_files(folder, agents=["example.com"])
    assert summary.added == 1
    assert [skipped.places for skipped in summary.skipped] == [[f"{folder / 'a.json'}, line 1"]]


def test_options_for_tables_are_not_ignored_in_silence(empty, tmp_path):
    summary = empty.import_files(write(tmp_path / "a", [chat("Hi")]), dates="day-first")
    assert "only to tables" in summary.notices[0]


def rows(*said, id="1", customer=""):
    """A table of (text, time) pairs. Texts that begin with "A" are the agent's."""
    who = {True: "agent,", False: f"customer,{customer}"}
    lines = (f"{id},{who[text[0] == 'A']},{text},{time}\n" for text, time in said)
    return "conversation_id,role,author,text,time\n" + "".join(lines)


def imported(workspace, folder, *files, **options):
    for content in files:
        (folder / "export").write_text(content)
        workspace.import_files(folder / "export", dates="month-first", **options)
    return {c["id"]: [m["text"] for m in c["messages"]] for c in workspace.export()}


DAY = "2026-03-02"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([("Where is it?", DAY)], [("My refund?", DAY)], ["Where is it?", "My refund?"]),
        ([("Late", f"{DAY} 09:00")], [("Refund", f"{DAY} 09:00")], ["Late", "Refund"]),
        ([("Q", f"{DAY} 09:00:10")], [("Q", "3/2/2026 9:00"), ("A", "3/2/2026 9:00")], ["Q", "A"]),
        ([("Q", f"{DAY} 09:00:10")], [("Q", DAY), ("A", DAY)], ["Q", "A"]),
        ([("Q", f"{DAY} 09:00:10")], [("Q", "2/3/2026 9:00")], ["Q"]),
        (
            [("Q", f"{DAY} 09:00:10"), ("A", f"{DAY} 09:07:30")],
            [("A", f"{DAY} 03:37"), ("Bye", f"{DAY} 03:40")],
            ["Q", "A", "Bye"],
        ),
        (
            [("Q", "2026-03-28 09:00"), ("A", "2026-03-30 09:00")],
            [("Q", "2026-03-28 10:00"), ("A", "2026-03-30 11:00")],
            ["Q", "A"],
        ),
        ([("Yes", f"{DAY} 09:00:10")], [("Yes", f"{DAY} 09:00:40")], ["Yes", "Yes"]),
        (
            [("News?", f"{DAY} 09:00"), ("A", f"{DAY} 09:10")],
            [("News?", f"{DAY} 11:00")],
            ["News?", "A", "News?"],
        ),
        ([("News?", DAY)], [("News?", "2026-03-03")], ["News?", "News?"]),
        ([("Yes", DAY)], [("Yes", DAY), ("A", DAY), ("Yes", DAY)], ["Yes", "A", "Yes"]),
        (
            [("Q", f"{DAY} 09:00"), ("Ta", f"{DAY} 09:10")],
            [("More", f"{DAY} 10:00"), ("Ta", f"{DAY} 10:10")],
            ["Q", "Ta", "More", "Ta"],
        ),
        ([("Q", ""), ("Ok", ""), ("A", "")], [("A", ""), ("Ok", "")], ["Q", "Ok", "A", "Ok"]),
        ([("Q", ""), ("A1", "")], [("Q", ""), ("A2", "")], ["Q", "A1"]),
        ([("Q1", ""), ("A", "")], [("A", ""), ("Q2", "")], ["Q1", "A", "Q2"]),
        (
            [("My blue kettle has not arived", f"{DAY} 09:00")],
            [("My blue kettle has not arrived", f"{DAY} 09:00")],
            ["My blue kettle has not arived"],
        ),
    ],
)
def test_messages_are_lined_up_by_what_was_said(empty, tmp_path, old, new, expected):
    old, new = (rows(*said, customer="Ana Ruiz") for said in (old, new))
    assert imported(empty, tmp_path, old, new) == {"1": expected}
    assert imported(empty, tmp_path, new) == {"1": expected}


@on_both
def test_a_vaguer_time_changes_nothing(empty, tmp_path):
    imported(empty, tmp_path, *(rows(("Q", f"{DAY} {t}")) for t in ("09:00:10", "09:00", "11:00")))
    assert next(empty.export())["messages"][0]["time"] == f"{DAY}T09:00:10Z"


def chain(*numbers, customer="ana@example.org"):
    """Mails linked by In-Reply-To alone. The even ones are the agent's."""
    people = customer, "tom@example.com"
    return "".join(
        f"From - Mon Mar  2 09:00:00 2026\nFrom: {people[1 - n % 2]}\nTo: {people[n % 2]}\n"
        f"Date: 2 Mar 2026 10:0{n}:00 +0000\nMessage-ID: <{n}@{customer[0]}>\n"
        + f"In-Reply-To: <{n - 1}@{customer[0]}>\n" * (n > 1)
        + f"\nMail {n}\n\n"
        for n in numbers
    )


@pytest.mark.parametrize(
    ("exports", "id"),
    [
        ([(1, 2, 3), (3, 4, 5)], "1@a"),
        ([(1, 2, 3, 4), (4, 5)], "1@a"),
        ([(4, 5), (1, 2, 3, 4)], "3@a"),
        ([(1, 2), (4, 5), (1, 2, 3, 4, 5)], "1@a"),
    ],
)
@on_both
def test_a_mail_thread_is_one_whatever_each_export_calls_it(empty, tmp_path, exports, id):
    found = imported(empty, tmp_path, *(chain(*part) for part in exports), agents=["example.com"])
    assert found == {id: [f"Mail {n}" for n in range(1, 6)]}


@on_both
def test_one_mail_to_two_customers_joins_no_threads(empty, tmp_path):
    exports = chain(1, 2), chain(1, 2, customer="ben@example.org")
    assert list(imported(empty, tmp_path, *exports, agents=["example.com"])) == ["1@a", "1@b"]


@pytest.mark.parametrize(
    ("texts", "is_kept_out"),
    [
        (["My theremin arrived cracked", "A new one is coming"], True),
        (["Where is order 48213377?"], True),
        (["Hi"], False),
        (["Where is my order?", "A courier has your parcel and brings it tomorrow"], False),
    ],
)
@on_both
def test_what_was_forgotten_is_known_by_its_content(empty, tmp_path, texts, is_kept_out):
    table = rows(*((text, DAY) for text in texts))
    imported(empty, tmp_path, table)
    empty.forget(conversation="1")
    assert imported(empty, tmp_path, table, prefix="b-") == ({} if is_kept_out else {"b-1": texts})


@on_both
def test_forgetting_blocks_no_wording_that_others_share(empty, tmp_path):
    said = ("Please cancel my monthly newsletter subscription", ""), ("All done", "")
    imported(empty, tmp_path, rows(*said), rows(*said, id="2"))
    empty.forget(conversation="1")
    assert list(imported(empty, tmp_path, rows(*said, id="3"))) == ["2", "3"]


def test_importing_again_takes_a_newer_status_and_loses_none(empty, tmp_path):
    def stored_after(*texts, **about):
        empty.import_files(write(tmp_path / "a.jsonl", [chat(*texts, id="1") | about]))
        [record] = empty.export()
        return record.get("status"), record.get("url")

    url, whole = "https://acme.example/tickets/1", ("Late?", "On Friday.")
    assert stored_after(*whole, status="pending", url=url) == ("pending", url)
    assert stored_after(*whole, status="solved") == ("solved", url)
    assert stored_after(*whole) == ("solved", url)
    assert stored_after("Late?", status="new") == ("solved", url)  # an older export
    assert stored_after(*whole, "It never came.", status="open") == ("open", url)
