"""Choosing, fetching and weighing the sentence encoder."""

import json
import os
import shutil
import string
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.helpers import changeable, invoke, run, texts
from support.lookup_encoder import write_lookup
from support.tickets import (
    FIXES,
    FOREIGN,
    article,
    indexed,
    many,
    one_of_each,
    pages,
    sources,
    ticket,
)

from rejoinder import InputError, Workspace
from rejoinder.answers.encoder import DEFAULT_ENCODER, OnnxEncoder
from rejoinder.text.tokens import words

KETTLE, DESCALING = FIXES["kettle"]
IN_SYNONYMS = "Pale chalk crumbles, urn"
ARTICLES = [
    article("descaling", "Kettle", "White limescale flakes"),
    article("refunds", "Refunds", "We return your payment within a week of a cancellation."),
]
CYRILLIC = str.maketrans(string.ascii_lowercase, "абцдефгхийклмнопярстувшжыз")


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    return write_lookup(tmp_path_factory.mktemp("lookup"), words(f"{FIXES} {ARTICLES}"))


@pytest.fixture(scope="module")
def encoded(tmp_path_factory, lookup):
    """Tests must not change it."""
    return indexed(tmp_path_factory.mktemp("encoded"), many(30), ARTICLES, encoder=lookup)


@pytest.fixture
def workspace(encoded, tmp_path):
    return changeable(encoded, tmp_path)


@pytest.fixture(scope="session")
def real_encoder():
    try:
        return OnnxEncoder.fetch(DEFAULT_ENCODER)
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def read(monkeypatch):
    """The texts that any encoder is given."""
    seen, encode = [], OnnxEncoder.encode
    monkeypatch.setattr(OnnxEncoder, "encode", lambda self, t: seen.append(t) or encode(self, t))
    return seen


@pytest.fixture
def hub(tmp_path):
    """The environment of a process whose hub refuses all, and whose cache is empty."""

    class Refusing(BaseHTTPRequestHandler):
        def refuse(self):
            self.send_error(403)

        do_GET = do_HEAD = refuse  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "REJOINDER_"))}
        yield kept | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "no_proxy": "127.0.0.1",
        }
        server.shutdown()


def knows_synonyms(workspace):
    found = workspace.answers(IN_SYNONYMS)
    return any(DESCALING in answer.text for answer in found.tickets)


@pytest.mark.slow
def test_a_folder_is_kept_as_the_encoder_until_none_is_named(empty, lookup, tmp_path):
    def train(*options):
        done = invoke("-w", empty.path, "train", "--model", "bm25", *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    empty.conversations.add(*one_of_each())
    assert "words alone" in train() and not knows_synonyms(empty)
    folder = shutil.copytree(lookup, tmp_path / "encoder")
    assert "words and meaning" in train("--encoder", folder)
    shutil.rmtree(folder)
    assert "words and meaning" in train()
    assert knows_synonyms(empty) and empty.answers(KETTLE).notice is None
    assert "words alone" in train("--encoder", "none")
    assert not knows_synonyms(empty) and "words alone" in empty.answers(KETTLE).notice
    assert sources(empty.answers(KETTLE)) == ["kettle"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.onnx", None, "no ONNX model"),
        ("tokenizer.json", None, "Cannot use"),
        ("model.onnx", b"not a model", "Cannot use"),
        ("tokenizer.json", b"{", "Cannot use"),
    ],
)
def test_a_broken_folder_is_refused_and_nothing_changes(
    workspace, lookup, tmp_path, name, content, cause
):
    path = shutil.copytree(lookup, tmp_path / "broken") / name
    path.write_bytes(content) if content else path.unlink()
    before = sorted((workspace.path / "models").rglob("*"))
    with pytest.raises(InputError, match=cause):
        workspace.train("bm25", encoder=path.parent)
    assert sorted((workspace.path / "models").rglob("*")) == before
    assert knows_synonyms(workspace)


@pytest.mark.slow
def test_a_wrong_name_gives_one_message_and_loses_nothing(workspace, hub):
    done = run(workspace, "train", "--model", "bm25", "--encoder", "nobody/nothing", env=hub)
    assert done.returncode and "Traceback" not in done.stderr
    assert "Cannot use 'nobody/nothing'" in done.stderr and "`none`" in done.stderr
    assert knows_synonyms(workspace)


@pytest.mark.slow
def test_a_failed_download_leaves_words_alone_and_says_so(empty, hub, lookup, monkeypatch):
    empty.conversations.add(*one_of_each())
    done = run(empty, "train", "--model", "bm25", env=hub)
    assert done.returncode == 0, done.stderr
    assert "words alone" in done.stdout and "could not be fetched" in done.stdout
    asked = invoke("-w", empty.path, "answers", KETTLE)
    assert json.loads(asked.stdout)["tickets"][0]["text"] == DESCALING
    assert "could not be fetched" in asked.stderr

    monkeypatch.setenv("REJOINDER_ENCODER", str(lookup))  # The failure is not kept as a choice.
    assert empty.train("bm25").index.notice is None
    assert knows_synonyms(empty)


def test_a_default_that_is_not_the_published_one_is_refused(empty, lookup, tmp_path, monkeypatch):
    shutil.copytree(lookup, tmp_path / DEFAULT_ENCODER)
    monkeypatch.chdir(tmp_path)
    empty.conversations.add(*one_of_each())
    with pytest.raises(InputError, match="checksum"):
        empty.train("bm25", encoder=DEFAULT_ENCODER)


def test_a_damaged_encoder_gives_one_message_and_is_fetched_again(workspace, lookup, monkeypatch):
    [path] = (workspace.path / "models" / "encoder").glob("*/arrays.safetensors")
    path.write_bytes(b"")
    done = invoke("-w", workspace.path, "answers", KETTLE)
    assert done.stderr.count("is damaged") == 1 and "`rejoinder train`" in done.stderr
    assert DESCALING in done.stdout and not knows_synonyms(workspace)
    monkeypatch.setenv("REJOINDER_ENCODER", str(lookup))
    workspace.train("bm25")
    assert knows_synonyms(workspace)


def test_only_what_is_new_is_encoded(workspace, read):
    assert workspace.train("bm25").index.encoded == 0
    assert read == []
    question, answer = "My wok is rusty.", "Scour it, then bake on oil."
    workspace.conversations.add(ticket("wok", question, answer), ticket("pan", question, answer))
    assert workspace.train("bm25").index.encoded == 2
    assert sorted(read) == [question, answer]
    read.clear()
    workspace.articles.add(article("woks", "Woks", "Season a wok before its first use."))
    assert len(read) == 1 and "Season a wok" in read[0]


def test_another_encoder_reuses_no_vector(workspace, tmp_path):
    other = write_lookup(tmp_path / "other", words(f"{FIXES} {ARTICLES}"), seed=1)
    workspace.train("bm25", encoder=other)
    assert knows_synonyms(workspace)
    assert pages(workspace.answers(IN_SYNONYMS)) == ["descaling"]


def test_new_articles_and_templates_are_found_by_meaning_without_training(
    empty, lookup, monkeypatch
):
    monkeypatch.setenv("REJOINDER_ENCODER", str(lookup))
    empty.articles.add(ARTICLES)
    template = empty.templates.add("White limescale flakes: kettle")
    assert pages(empty.answers(IN_SYNONYMS)) == ["descaling"]
    assert [match.id for match in empty.search(IN_SYNONYMS).templates] == [template.id]


def test_suggestions_are_usable_before_indexing_ends(empty, lookup):
    empty.conversations.add(*(ticket(f"t{i}", *FIXES[k]) for i, k in enumerate([*FIXES] * 3)))
    meanwhile = []

    def progress(stage, _):
        if stage == "Gathering past answers":
            other = Workspace(empty.path)
            suggested = other.suggest(KETTLE, always=True, model="bm25")
            meanwhile.append((texts(suggested)[0], other.answers(KETTLE).tickets))

    empty.train("bm25", encoder=lookup, progress=progress)
    assert meanwhile == [(DESCALING, ())]
    assert knows_synonyms(empty)


@pytest.fixture(scope="module")
def trained(encoded, tmp_path_factory):
    """It has the default model."""
    workspace = changeable(encoded, tmp_path_factory.mktemp("trained"))
    workspace.train(minutes=0.01)
    return workspace


@pytest.mark.parametrize(("verb", "loaded"), [("answers", ["onnxruntime"]), ("suggest", [])])
@pytest.mark.slow
def test_answering_needs_no_torch_and_suggesting_no_encoder(trained, verb, loaded):
    script = (
        "import atexit, sys; from rejoinder.cli import main;"
        "atexit.register(lambda: print(sorted({'torch', 'onnxruntime'} & {*sys.modules})));"
        "main()"
    )
    command = [sys.executable, "-c", script, "-w", trained.path, verb, KETTLE, "--always"]
    result, modules = subprocess.check_output(command, text=True).splitlines()
    assert '"text"' in result
    assert modules == str(loaded)


def enciphered(records):
    return [
        record
        | {"messages": [m | {"text": m["text"].lower().translate(CYRILLIC)} for m in messages]}
        for record in records
        for messages in [record["messages"]]
    ]


@pytest.mark.slow
def test_an_encoder_that_does_not_know_the_language_gets_no_weight(lookup, tmp_path):
    """There must be enough held-out tickets to tell."""
    known = indexed(tmp_path / "known", many(200), encoder=lookup)
    assert known.answers(KETTLE).notice is None and knows_synonyms(known)

    records, question = enciphered(many(200)), KETTLE.lower().translate(CYRILLIC)
    unknown = indexed(tmp_path / "unknown", records, encoder=lookup).answers(question)
    plain = indexed(tmp_path / "plain", records, encoder="none").answers(question)
    assert "did not help" in unknown.notice
    assert sources(unknown) == sources(plain)
    assert sources(unknown)[0].startswith("kettle")


@pytest.mark.slow
def test_the_real_encoder_finds_a_paraphrase_with_no_shared_word(real_encoder, tmp_path):
    paraphrases = {"fridge": "Refrigerator buzzing, very noisy", "blender": "Smoothie maker drips"}
    refund = "Can I get reimbursed, money back?"
    workspace = indexed(tmp_path, one_of_each(), ARTICLES, encoder="none")
    assert not any(sources(workspace.answers(text)) for text in paraphrases.values())
    assert pages(workspace.answers(refund)) == []

    assert workspace.train("bm25", encoder=real_encoder.name).index.encoder == DEFAULT_ENCODER
    for topic, text in paraphrases.items():
        assert sources(workspace.answers(text, always=True))[0] == topic
    assert sources(workspace.answers(paraphrases["fridge"])) == ["fridge"]
    assert sources(workspace.search(paraphrases["fridge"])) == ["fridge"]
    assert pages(workspace.answers(refund)) == ["refunds"]
    silent = workspace.answers(FOREIGN)
    assert silent.tickets == silent.articles == ()


@pytest.mark.slow
def test_the_real_encoder_is_left_out_for_another_language(real_encoder, tmp_path):
    workspace = indexed(tmp_path, enciphered(one_of_each()), encoder=real_encoder.name)
    found = workspace.answers(KETTLE.lower().translate(CYRILLIC))
    assert sources(found) == ["kettle"]
    assert "only English" in found.notice and "--encoder" in found.notice
