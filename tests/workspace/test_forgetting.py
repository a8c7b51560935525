import json
import re
import sqlite3
import tarfile
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

import pytest
from support.helpers import chat, invoke, on_both, texts, trained
from support.postgres import stored_bytes
from support.serving import eventually, serving

import rejoinder
from rejoinder import InputError, Workspace
from rejoinder.store import tables
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.models import ModelStore
from rejoinder.workspace.scrubbing import NOTHING_OF_CUSTOMERS, STORES, Files, Rows

ZELDA, DEPOT, FLOWERPOT = "zelda@example.com", "It left our depot.", "Leave it by the flowerpot."
TRACES = [b"Zelda", b"zelda", b"Quarrington", b"quarrington", b"theremin", b"ticket-zq"]


def dated(record, day):
    return record | {"messages": [m | {"time": f"{day}T09:00:00Z"} for m in record["messages"]]}


@pytest.fixture
def workspace(tmp_path):
    hers = chat(
        "My theremin broke. I am zelda@example.com",
        "We will mend the theremin.",
        customer="Zelda Quarrington",
        id="ticket-zq",
    )
    others = [dated(chat("Late parcel", "It left our depot."), "2026-03-01")] * 4
    workspace = trained(tmp_path, [dated(hers, "2025-01-01"), *others], min_customers=1)
    for _ in range(2):
        workspace.train("bm25", min_customers=1)
    return workspace


def traces(workspace):
    everything = stored_bytes(workspace)
    return [trace for trace in TRACES if trace in everything]


@on_both
@pytest.mark.parametrize(
    "what",
    [
        {"conversation": "ticket-zq"},
        {"customer": "quarrington, zelda"},
        {"customer": "Zelda@Example.com"},
        {"before": "2026-01-01"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_nothing_is_left_and_nothing_comes_back(workspace, tmp_path, what):
    assert len(traces(workspace)) >= 4
    assert len(workspace.suggest("My theremin broke", always=True)) == 2
    assert workspace.forget(**what).erased == 1
    assert texts(workspace.suggest("My theremin broke", always=True)) == ["It left our depot."]
    assert traces(workspace) == []
    summary = workspace.import_files(tmp_path / "history.jsonl")
    assert (summary.added, summary.unchanged, summary.skipped[0].count) == (0, 4, 1)
    assert traces(workspace) == []


@on_both
@pytest.mark.slow
def test_one_persons_data_can_be_exported(workspace):
    assert [c["id"] for c in workspace.export(customer="zelda@example.com")] == ["ticket-zq"]
    assert list(workspace.export(customer="Zelda Other")) == []


def ticket(id, text, author=None, contact=None, answer="Noted."):
    record = chat(text, answer, customer=author, id=id)
    record["messages"][0]["contact"] = contact
    return record


def ids(workspace):
    return [record["id"] for record in workspace.export()]


def files(workspace):
    found = (path for path in workspace.path.rglob("*") if path.is_file())
    return {p.relative_to(workspace.path).as_posix(): p.read_bytes() for p in found}


def paste(workspace, *said, sent="We will look into it."):
    request = chat(*said) | {"agent": "Tom Bell", "outcome": "shown", "text": sent}
    workspace.feedback(request, model="bm25")


@pytest.fixture
def quick(tmp_path):
    """Like `workspace`, with a model that trains at once."""
    hers = [
        ticket(f"zq{i}", "My theremin broke", "Zelda Quarrington", ZELDA, FLOWERPOT)
        for i in range(2)
    ]
    others = [dated(chat("Late parcel", DEPOT), "2026-03-01")] * 10
    workspace = trained(tmp_path, hers + others, model="bm25", min_customers=1)
    workspace.train("tfidf", min_customers=1)
    return workspace


def suggested(workspace):
    return texts(workspace.suggest("My theremin broke", always=True, model="bm25"))


def test_a_mistake_a_miss_and_a_dry_run_change_no_byte(quick):
    quick.evaluate("bm25", min_customers=1)
    before = files(quick)
    mistakes = [{}, {"customer": " "}, {"customer": "Nobody"}, {"conversation": "none"}]
    for what in [*mistakes, {"before": "last year"}, {"before": "2962-01-01"}]:
        for dry_run in (False, True):
            with pytest.raises(InputError):
                quick.forget(**what, dry_run=dry_run)
    assert quick.forget(before="2001-01-01").erased == 0
    assert quick.forget(customer=ZELDA, dry_run=True).erased == 2
    assert files(quick) == before


def test_the_preview_lists_what_then_goes(quick):
    kept = quick.templates.add("Our depot opens at nine.")
    hers = quick.templates.add(f"Ask {ZELDA} first.")
    paste(quick, "My theremin broke")
    shown = invoke("-w", quick.path, "forget", "--customer", ZELDA, "--dry-run").stdout
    for part in ("zq0", "zq1", "Zelda Quarrington", "feedback-1", hers.id, "tfidf, bm25"):
        assert part in shown
    previewed, done = (quick.forget(customer=ZELDA, dry_run=dry) for dry in (True, False))
    for name in ("conversations", "feedback", "templates"):
        assert [i.id for i in getattr(done, name)] == [i.id for i in getattr(previewed, name)]
    assert (done.erased, done.rankers) == (2, previewed.rankers)
    assert [template.id for template in quick.templates.list()] == [kept.id]
    assert "Zelda" not in repr(done)


@on_both
def test_a_namesake_is_neither_erased_nor_kept_out(empty):
    add = empty.conversations.add
    add(ticket("1", "Hi", "Ana Ruiz", "a@example.com"), ticket("2", "Hi", "Ana Ruiz", "b@x.org"))
    for refused in (empty.forget, lambda **who: list(empty.export(**who))):
        with pytest.raises(InputError, match=r"a@example\.com.*b@x\.org"):
            refused(customer="Ana Ruiz")
    empty.forget(customer="a@example.com")
    empty.forget(customer="Ana Ruiz")
    add(ticket("3", "Hello", "Ana Ruiz", "c@example.com"), ticket("4", "Hello", "Ana Ruiz"))
    add(ticket("5", "Hello", "A. R.", "b@x.org"), ticket("6", "My email is a@example.com"))
    add(ticket("7", "Send the gift card to a@example.com", "Ben Cole"))
    assert ids(empty) == ["3", "4", "7"]


def test_a_forms_address_is_never_kept_out(empty):
    form = "no-reply@shop.example"
    empty.conversations.add(ticket("1", "Hi", "Ana Ruiz", form))
    empty.forget(customer="Ana Ruiz")
    empty.conversations.add(
        ticket("2", "Hi", "Ben Cole", form), ticket("3", "Yo", "Ana Ruiz", form)
    )
    assert ids(empty) == ["2", "3"]


@pytest.mark.parametrize("id", ["1001", "1001~2", "zendesk-5f2c41d0:1001"])
@pytest.mark.parametrize(
    ("hers", "his"),
    [
        (("Ana Ruiz", "ana@example.com"), ("Ana Ruiz", "ruiz@example.org")),
        (("Ana Ruiz", None), ("Ben Cole", None)),
        (("Ana Ruiz", "ana@example.com"),) * 2,
        ((None, None), (None, None)),
    ],
)
@pytest.mark.slow
def test_an_erased_id_keeps_out_only_that_ticket(empty, id, hers, his):
    def asking(id, text, who):
        record = ticket(id, "Hello", *who)
        record["messages"] += ticket(id, text, *who)["messages"]
        return record

    empty.conversations.add(asking(id, "Lamp broke", hers))
    empty.forget(conversation=id)
    longer = asking("1001", "Lamp broke", hers)
    longer["messages"] += ticket("", "Any news on it?", *hers)["messages"]
    assert empty.conversations.add(longer).added == 0
    assert empty.conversations.add(asking("1001", "Cancel it", his)).added == 1


@on_both
def test_an_erasure_can_be_seen_and_lifted(empty):
    records = [ticket("zq", "My theremin broke badly", "Zelda Quarrington", ZELDA)]
    records += [dated(ticket("old", "Hi"), "2020-01-01")]
    empty.conversations.add(*records)
    empty.forget(customer=ZELDA)
    empty.forget(before="2021-01-01")
    listed = json.loads(invoke("-w", empty.path, "erasures", "list", "--json").stdout)
    assert [(e["kind"], e["conversations"]) for e in listed] == [("before", 1), ("customer", 1)]
    assert "zelda" not in str(listed).lower()
    [hers] = empty.erasures.list("Zelda@example.com")
    assert empty.erasures.list("zq") == [hers]
    assert invoke("-w", empty.path, "erasures", "lift", hers.id).returncode == 0
    empty.conversations.add(*records)
    assert ids(empty) == ["zq"]
    with pytest.raises(InputError, match="no erasure"):
        empty.erasures.lift(hers.id)


def test_what_the_release_kept_out_can_be_lifted(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/workspace.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "released/rejoinder.db")) as database, database:
        database.execute("INSERT INTO forgotten VALUES ('before', '2962-01-01T00:00:00Z')")
    workspace = Workspace(tmp_path / "released")
    erased = json.loads((tmp_path / "outputs.json").read_text())["erased"]
    new = dated(ticket("new", "Hi"), "2026-03-01")
    assert workspace.conversations.add(erased, new).added == 0
    [future] = [erasure for erasure in workspace.erasures.list() if erasure.before]
    workspace.erasures.lift(future.id)
    assert workspace.conversations.add(erased, new).added == 1
    for erasure in workspace.erasures.list():
        workspace.erasures.lift(erasure.id)
    assert workspace.conversations.add(erased).added == 1


@pytest.mark.parametrize("who", [ZELDA, "Zelda Quarrington"])
def test_pasted_conversations_are_reached(quick, who):
    paste(quick, "Hello, this is Zelda Quarrington. The aerial snapped.")
    paste(quick, "The oscillator hums.\n\nquarrington, zelda")
    paste(quick, "The invoice for the plinth?", sent=f"I have sent it to {ZELDA}.")
    paste(quick, f"Please send the gift card to {ZELDA}, with a ribbon")
    paste(quick, "My sister Zelda Quarrington likes the kazoo")
    assert len([record for record in quick.export(customer=who) if "feedback" in record]) == 3
    quick.forget(customer=who)
    left = b"aerial", b"oscillator", b"plinth", b"ribbon", b"kazoo"
    assert [word for word in left if word in stored_bytes(quick)] == [b"ribbon", b"kazoo"]


def test_a_customer_known_only_from_pasted_text_is_erased(quick):
    paste(quick, "The kazoo buzzes")
    paste(quick, "The kazoo buzzes", "Who is this?", "Write to ines@example.org please")
    assert len(quick.forget(customer="ines@example.org").feedback) == 2
    assert b"kazoo" not in stored_bytes(quick)


@pytest.mark.parametrize("failing", range(5))
@pytest.mark.parametrize("reopened", [False, True])
@pytest.mark.slow
def test_an_interrupted_erasure_is_finished(quick, monkeypatch, failing, reopened):
    """The disk fills while the index, either ranker or either retraining is being saved."""
    assert FLOWERPOT in suggested(quick)
    publish, calls = ModelStore.publish, iter(range(99))

    def fill_up(*arguments, **options):
        if next(calls) >= failing:
            raise OSError(28, "No space left on device")
        return publish(*arguments, **options)

    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(ModelStore, "publish", fill_up)
        quick.forget(customer="Zelda Quarrington")
    if reopened:
        quick = Workspace(quick.path)
        assert suggested(quick) == [DEPOT]
    assert quick.forget(customer="Zelda Quarrington").resumed
    assert suggested(quick) == [DEPOT]
    assert b"flowerpot" not in stored_bytes(quick)
    assert not [name for name in files(quick) if "stale" in name or "erasing-" in name]
    with pytest.raises(InputError, match="No stored"):
        quick.forget(customer="Zelda Quarrington")


@pytest.mark.parametrize("model", ["smart-reply", "bm25"])
@pytest.mark.slow
def test_the_model_is_as_if_they_had_never_written(tmp_path, model):
    others = [ticket(f"o{i}", f"Late parcel {i}", answer=DEPOT) for i in range(6)]
    others += [ticket(f"p{i}", f"Refund me {i}", answer="It is refunded.") for i in range(6)]
    hers = [ticket(f"z{i}", "Zolmitriptan never came", "Zed Quill", answer=DEPOT) for i in range(3)]
    saved = []
    for name, records in ("with", others + hers), ("without", others):
        (tmp_path / name).mkdir()
        workspace = trained(tmp_path / name, records, model=model, seed=7)
        if name == "with":
            workspace.conversations.add(ticket("later", "Not yet learned"))
            assert workspace.forget(customer="Zed Quill").rankers == (model,)
        [folder] = workspace.path.glob(f"models/{model}/0*")
        saved.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert saved[0] == saved[1]


def test_a_stale_model_cannot_be_rolled_back_to(quick):
    assert "until it is trained" in str(quick.forget(customer=ZELDA, retrain=False))
    assert suggested(quick) == [DEPOT]
    quick.train("bm25")
    with pytest.raises(InputError, match="no earlier"):
        quick.rollback("bm25")


def test_a_model_with_too_little_history_left_is_removed(tmp_path):
    workspace = trained(tmp_path, [chat("Late parcel", DEPOT)] * 3, model="bm25")
    assert "bm25 is removed" in str(workspace.forget(conversation="c0"))
    assert b"depot" not in b"".join(v for k, v in files(workspace).items() if "bm25" in k)


@on_both
def test_an_unused_sqlite_file_is_deleted(quick):
    if quick._folder.address:
        (quick.path / "rejoinder.db").write_bytes(b"theremin")
    quick.forget(customer=ZELDA)
    assert not any(b"theremin" in content for content in files(quick).values())


@pytest.mark.slow
def test_erasing_over_http(quick):
    quick.conversations.add(ticket("twin", "Hi", "Zelda Quarrington", "zq@example.org"))
    with serving(quick) as server:
        post, get = server.client.post, server.client.get
        refusal = post("/v1/forget", json={"customer": "Zelda Quarrington"})
        choices = [{"customer": "zq@example.org"}, {"customer": ZELDA}]
        assert (refusal.status_code, refusal.json()["choices"]) == (400, choices)
        assert post("/v1/forget", json={"before": "2962-01-01"}).status_code == 400
        preview = post("/v1/forget", json=choices[1] | {"dry_run": True}).json()
        assert [c["id"] for c in preview["conversations"]] == ["zq0", "zq1"] == ids(quick)[-2:]
        done = post("/v1/forget", json=choices[1]).json()
        assert (done["erased"], done["rankers"], done["notices"]) == (2, ["tfidf", "bm25"], [])
        assert not quick._folder.model_store("bm25").is_stale()
        [erasure] = get("/v1/erasures", params={"matching": ZELDA}).json()["erasures"]
        assert server.client.delete(f"/v1/erasures/{erasure['id']}").status_code == 204
        assert get("/v1/erasures").json() == {"erasures": []}


def test_every_table_is_registered_once():
    erased = [t for store in STORES.values() if isinstance(store, Rows) for t in store.tables]
    harmless = [key for key in NOTHING_OF_CUSTOMERS if not isinstance(key, str)]
    assert sorted(table.name for table in erased + harmless) == sorted(tables.metadata.tables)


def test_every_file_is_registered(quick, tmp_path):
    quick.evaluate("bm25", min_customers=1)
    quick.write_rating_sheet(quick.compare(["bm25"]), tmp_path / "sheet.csv")
    quick.tokens.add("Ana")
    paste(quick, "Late parcel")
    made = {*files(quick)}
    quick.forget(customer=ZELDA, retrain=False)
    patterns = [p for store in STORES.values() if isinstance(store, Files) for p in store.patterns]
    patterns += [key for key in NOTHING_OF_CUSTOMERS if isinstance(key, str)]
    made |= {*files(quick), *paths_in_the_source()}
    assert [name for name in made if not any(fnmatch(name, p) for p in patterns)] == []


def paths_in_the_source():
    """Yield a file for each name that the code joins to the workspace's folder, or a model has."""
    joined = re.compile(r"(?:folder\.path|workspace|expanduser\(\)) / f?(\"[^\"]+\"|[A-Z_]+\b)")
    models = re.compile(r"\.model_store\((\"[^\"]+\"|[A-Z_]+)\)")
    sources = [path.read_text() for path in Path(rejoinder.__file__).parent.rglob("*.py")]
    for source in sources:
        for pattern, path in (joined, "{}"), (models, "models/{}/0001/model.json"):
            for name in pattern.findall(source):
                defined = (re.search(rf'(?m)^{name} = ("[^"]+")', s) for s in (source, *sources))
                value = name if name[0] == '"' else next((m[1] for m in defined if m), None)
                if value and value not in ('"models"', '"comparisons"'):  # folders
                    yield path.format(value.strip('"').replace("{ERASING}", "erasing-"))


@pytest.mark.slow
def test_a_running_server_finishes_an_interrupted_erasure(quick, monkeypatch):
    def fill_up(*arguments, **options):
        raise OSError(28, "No space left on device")

    with serving(quick, None):
        with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
            full.setattr(ModelStore, "publish", fill_up)
            quick.forget(customer="Zelda Quarrington")
        eventually(lambda: not any(quick.path.glob("erasing-*")))
    assert FLOWERPOT not in suggested(quick)


@pytest.mark.parametrize("id", ["zq0", "another", None])
def test_feedback_under_her_name_goes(quick, id):
    request = chat("the tuba is bent", customer="Zelda Quarrington") | {"id": id}
    quick.feedback(request | {"outcome": "shown", "text": "We will look into it."}, model="bm25")
    assert len(quick.forget(customer=ZELDA, retrain=False).feedback) == 1
    assert b"tuba" not in stored_bytes(quick)


def test_feedback_that_may_be_a_namesakes_is_listed(quick):
    quick.conversations.add(ticket("twin", "Hi", "Zelda Quarrington", "zq@example.org"))
    paste(quick, "The tuba is bent.\n\nZelda Quarrington")
    request = chat("the oboe leaks", customer="Zelda Quarrington", id="twin")
    quick.feedback(request | {"outcome": "shown", "text": "We will look into it."}, model="bm25")
    for dry_run in (True, False):
        listed = quick.forget(customer=ZELDA, dry_run=dry_run, retrain=False).doubtful
        assert [item.id[:10] for item in listed] == ["feedback-1", "feedback-2"]
    for item, word in zip(listed, (b"tuba", b"oboe"), strict=True):
        assert word in stored_bytes(quick)
        quick.forget(conversation=item.id, retrain=False)
        assert word not in stored_bytes(quick)
    assert "twin" in ids(quick)


def test_a_role_address_keeps_out_no_one_else(empty):
    role = "contact@shop.example"
    empty.conversations.add(ticket("1", "Hi", "Ana Ruiz", role))
    empty.forget(customer=role)
    later = ("2", "Yo", "Per Ek"), ("3", "Hey", None), ("4", "Hello", "Ana Ruiz")
    empty.conversations.add(*(ticket(*fields, role) for fields in later))
    assert ids(empty) == ["2", "3"]


def test_someone_copied_neither_gets_nor_erases_the_requesters_data(empty):
    per, greta = ("Per Ek", "per@ek.example"), ("Greta Holm", "greta@holm.example")
    thread = ticket("t", "I live at 4 Elm Road", *per, answer="We will come to Elm Road.")
    thread["messages"] += ticket("", "I am copied on this too", *greta)["messages"][:1]
    empty.conversations.add(thread)

    def exported(who):
        return [m["text"] for record in empty.export(customer=who) for m in record["messages"]]

    assert exported(greta[1]) == ["I am copied on this too"]
    assert exported(per[1]) == ["I live at 4 Elm Road", "We will come to Elm Road."]
    assert [item.id for item in empty.forget(customer=greta[1], dry_run=True).doubtful] == ["t"]
    empty.conversations.add(ticket("hers", "My kazoo buzzes", *greta))
    assert [item.id for item in empty.forget(customer=greta[1]).doubtful] == ["t"]
    later = ticket("u", "The shade is torn", *per)
    later["messages"] += ticket("", "So it is", *greta)["messages"]
    empty.conversations.add(later)
    assert ids(empty) == ["t", "u"]
    empty.forget(customer=per[1])
    assert ids(empty) == []


def test_a_phone_number_is_kept_out_in_any_spelling_and_in_the_releases(empty):
    empty.conversations.add(ticket("1", "Hi", None, "+44 7700 900123"))
    empty.forget(customer="+447700900123")
    with empty._folder.database().writing() as connection:
        released = ["44 7700 900456"]
        Forgotten(connection).add("customer", [], 0, keys=released, before=None, fingerprints=[])
    for contact in ("+44 (0)7700-900123", "+44 7700 900456"):
        assert empty.conversations.add(ticket("2", "Yo", None, contact)).added == 0
        assert len(empty.erasures.list(contact)) == 1
