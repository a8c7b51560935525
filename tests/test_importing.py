import gzip
import json
import zipfile

import pytest
from helpers import chat, run, write

from rejoinder import InputError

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
    summary = empty.import_files(folder)
    assert list(empty.export()) == [*EXPECTED, chat("Hi", id="2")]
    assert summary.agents == {"Tom": 1}
    assert "logo.png" in str(summary)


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


def test_a_bad_record_is_named_and_the_rest_go_in(empty, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(f"{json.dumps(chat('Hi'))}\n{{oops\n{json.dumps(chat('Bye'))}\n")
    dry, real = run(empty, "import", path, "--dry-run"), run(empty, "import", path)
    assert (real.returncode, real.stdout) == (0, dry.stdout)
    assert "2 added" in real.stdout
    assert "line 2" in real.stdout


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize("parts", [((0, 3), (2, 4)), ((0, 4), (0, 2)), ((0, 1), (0, 4))])
def test_overlapping_exports_add_up(empty, tmp_path, is_dated, parts):
    messages = chat("One", "Two", "Three", "Four")["messages"]
    for hour, message in enumerate(messages if is_dated else ()):
        message["time"] = f"2026-03-02T0{hour}:00:00Z"
    for start, end in parts:
        empty.import_files(write(tmp_path / "a", [{"id": "1", "messages": messages[start:end]}]))
    assert list(empty.export()) == [{"id": "1", "messages": messages}]


def test_another_sources_id_replaces_nothing(empty, tmp_path):
    empty.import_files(write(tmp_path / "a", [chat("Late?", id="1")]))
    other = write(tmp_path / "b", [chat("Broken!", id="1")])
    assert "--prefix" in str(empty.import_files(other))
    empty.import_files(other, prefix="shop-")
    assert list(empty.export()) == [chat("Late?", id="1"), chat("Broken!", id="shop-1")]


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
