"""Importing a ticket again, whole, in part or damaged, and importing another that has its id."""

import csv
import io
import json
import random
from collections import Counter
from datetime import datetime, timedelta
from itertools import permutations

import pytest
from support.helpers import chat, invoke, on_both, write
from support.memory_desk import MemoryDesk, stored_bytes

from rejoinder import InputError
from rejoinder.core.conversation import Conversation
from rejoinder.store import conversations as stored
from rejoinder.store.merging import alignment
from rejoinder.store.merging.lookup import content_id
from rejoinder.text.copies import Likeness, likeness

COLUMNS = "id", "role", "text", "author", "email", "time"
ANA, BEN = ("Ana Ruiz", "ana@example.com"), ("Ben Cole", "ben@example.com")
TOM = "Tom Bell", "tom@shop.example"
QUESTION = "Dzień dobry, moja żółta lampa 💡 nie działa.\nCzy mogę ją zwrócić przed świętami?"
ANSWER = "We can refund your order in full,\nbut only if the seal is not broken.\n-- \nShop Ltd"

DAMAGE = {
    "clipped": lambda text: text[:50],
    "ellipsis": lambda text: text if len(text) <= 50 else text[:49] + "…",
    "dots": lambda text: text if len(text) <= 50 else text[:50] + "...",
    "code page": lambda text: text.encode("cp1252", "replace").decode("cp1252"),
    "bytes": lambda text: text.encode().decode("ascii", "replace"),
    "both": lambda text: DAMAGE["ellipsis"](text).encode("ascii", "replace").decode(),
    "misread": lambda text: text.encode().decode("cp1252", "replace"),
    "one line": lambda text: text.replace("\n", " "),
    "glued": lambda text: text.replace("\n", ""),
}


def sheet(rows, columns=COLUMNS):
    file = io.StringIO()
    csv.writer(file).writerows([columns, *rows])
    return file.getvalue()


def ticket(*texts, by=ANA, day=None, id=1001):
    """Rows in which the customer and Tom take turns, seven minutes apart."""
    return [
        (id, ("customer", "agent")[i % 2], text, *(by, TOM)[i % 2], day and f"{day} 09:{7 * i:02}")
        for i, text in enumerate(texts)
    ]


@pytest.fixture
def load(empty, tmp_path):
    def load(*files, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(files))]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes((file if isinstance(file, str) else sheet(file)).encode())
        return empty.import_files(*paths, **options)

    return load


def said(workspace, field="text"):
    return {c["id"]: [m.get(field) for m in c["messages"]] for c in workspace.export(raw=True)}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Paweł", "Pawe?", Likeness.SURE),
        ("Где мой заказ?", "??? ??? ??????", Likeness.SURE),
        ("Где мой заказ?", "???? ?? ??????", Likeness.NONE),
        ("Thanks 👍", "Thanks ??", Likeness.SURE),
        ("żółta", "żółte", Likeness.NONE),
        ("Pawel", "Pawe?", Likeness.POSSIBLE),
        (f"{'Why? ' * 9}Why?", "Why? " * 12, Likeness.SURE),
        ("???? " * 9 + "???", "Алло " * 12, Likeness.SURE),
        ("?ucja W?s", "Lucja Was", Likeness.SURE),
        ("Order no. 1?", "Order no. 12", Likeness.POSSIBLE),
        ("???? ?????", "Anna Bergs", Likeness.NONE),
        ("Order 12345", "Order 12345 нет", Likeness.POSSIBLE),
        ("Yes", "Yes please", Likeness.POSSIBLE),
        ("Where is my order number 1", "Where is my order number 12", Likeness.POSSIBLE),
        ("We can refund your order...", "We can refund your order in full.", Likeness.SURE),
    ],
)
def test_a_damaged_copy_is_told_from_another_text(one, other, expected):
    assert likeness(one, other) == likeness(other, one) == expected


@pytest.mark.parametrize("days", [(None, None), ("2025-03-02", "2026-01-12"), ("2026-01-12",) * 2])
@pytest.mark.parametrize(
    "people",
    [
        (ANA, BEN),
        (("Ana Ruiz", ""), ("Ana Costa", "")),
        (ANA, ("Ana Ruiz", "ruiz@example.org")),
        (("Ana Ruiz", "form@shop.example"), ("Ben Cole", "form@shop.example")),
        (("", ""), ("", "")),
    ],
)
@pytest.mark.slow
def test_two_customers_tickets_with_one_id_stay_two(empty, load, people, days):
    texts = [["Hello", "How can I help?", q, "Done.", "Thanks"] for q in ("My lamp?", "Cancel it")]
    whole = [ticket(*t, by=by, day=day) for t, by, day in zip(texts, people, days, strict=True)]
    for export in whole[0][:3], whole[1][:3], whole[1], whole[0], whole[1][:3], whole[0]:
        assert not load(export).conflicts
    assert said(empty) == {"1001": texts[0], "1001~2": texts[1]}


@on_both
def test_two_sources_in_one_command_stay_two(empty, load):
    files = ticket("Hello", "Hi"), ticket("Hello", "Hi", by=BEN)
    assert (load(*files).added, load(*files[::-1]).unchanged) == (2, 2)
    assert said(empty, "author") == {"1001": [ANA[0], TOM[0]], "1001~2": [BEN[0], TOM[0]]}


@pytest.mark.parametrize("by", [("", "noreply@shop.example"), ("Anna", "")])
def test_tables_in_one_command_that_are_years_apart_stay_two(load, by):
    files = ticket("Late?", by=by, day="2023-03-03"), ticket("Cancel", by=by, day="2025-03-03")
    assert load(*files).added == 2


@pytest.mark.parametrize("day", [None, "2026-01-12"])
def test_a_continuation_joins_its_own_customers_ticket(empty, load, day):
    load(ticket("My lamp?", "Sent.", day=day and "2025-10-01"))
    load(ticket("Cancel it", "Done.", by=BEN, day=day))
    load(ticket("It broke", "Sent.", day=day))
    assert said(empty) == {
        "1001": ["My lamp?", "Sent.", "It broke", "Sent."],
        "1001~2": ["Cancel it", "Done."],
    }


def part(text, author=None, contact=None, day=None, **fields):
    message = {"role": "customer", "text": text, "author": author, "contact": contact, "time": day}
    return {"id": "7", "messages": [message], **fields}


KETTLE, GYM = "My kettle leaks", "Cancel my gym plan"
AS_A, AS_B = ", my email is a@a.example", ", my email is b@b.example"
MONDAY, TUESDAY = "2025-03-03 09:00", "2025-03-04 10:07"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        *(
            (part(KETTLE, None, address), part(GYM, None, address), 2)
            for address in (f"{box}@shop.example" for box in ("noreply", "webform", "info"))
        ),
        *((part(KETTLE, name), part(GYM, name), 2) for name in ("Visitor 1", "user12", "Anna")),
        *((part(KETTLE, name), part(GYM, name), 1) for name in ("Anna Berg", "anna_b92", "王伟")),
        (part(KETTLE + AS_A, "Visitor 1"), part(GYM + AS_B, "Visitor 1"), 2),
        (part(KETTLE + AS_A, "Anna Berg"), part(GYM + AS_B, "Anna Berg"), 2),
        (part(KETTLE + AS_A, "Visitor 1"), part(GYM + AS_A, "Visitor 1"), 1),
        (part(KETTLE + AS_A), part(GYM, "Anna Berg", "a@a.example"), 1),
        (part(KETTLE + AS_A, *ANA), part(GYM + AS_B, *ANA), 1),
        (part(KETTLE, "Anna"), part(GYM, "Anna Berg <anna@berg.example>"), 2),
        (part(KETTLE, *ANA, "2023-03-03"), part(GYM, *ANA, MONDAY), 2),
        (part(KETTLE, day=MONDAY), part(GYM, day=TUESDAY), 2),
        *(
            (part(KETTLE, day=MONDAY, **link), part("Any news?", day=TUESDAY, **link), count)
            for link, count in [
                ({"subject": "Kettle leaks"}, 1),
                ({"subject": "New message from the contact form"}, 2),
                ({"subject": "Chat with Visitor 1"}, 2),
                ({"url": "https://desk.example/tickets/7"}, 1),
            ]
        ),
    ],
)
@pytest.mark.slow
def test_parts_that_share_no_message_need_a_real_link(empty, one, other, count, order):
    for record in [one, other][::order] * 2:
        empty.conversations.add(record)
    assert [*said(empty)] == ["7", "7~2"][:count]
    assert sum(map(len, said(empty).values())) == 2


def test_a_second_typed_address_does_not_split_overlapping_exports(empty, load):
    texts = KETTLE + AS_A, "Which one?", "The steel one with the glass lid", "Sent.", "Now" + AS_B
    rows = ticket(*texts, by=("Visitor 1", ""))
    load(rows[:3])
    load(rows[2:])
    assert said(empty) == {"1001": [*texts]}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(
    ("whole", "damaged"),
    [
        (
            ("Moja przesyłka nie dotarła", "Wysłaliśmy nową", "Łucja Wąs"),
            ("Moja przesylka nie dotarla", "Wyslalismy nowa", "Lucja Was"),
        ),
        (
            ("Moja przesyłka nie dotarła", "Wysłaliśmy nową", "Łucja Wąs"),
            ("Moja przesyka nie dotara", "Wysalimy now", "ucja Ws"),
        ),
        (("Größe?", "Über 40", "Łucja Wąs"), ("GrÃ¶ÃŸe?", "Ãœber 40", "Å\ufffducja WÄ…s")),
        (
            ("I can’t log in – help", "We’ve reset it… try now — “soon”", "Per Ek"),
            ("I can't log in - help", 'We\'ve reset it... try now -- "soon"', "Per Ek"),
        ),
    ],
)
def test_another_spelling_of_the_same_text_loses(empty, load, whole, damaged, has_ids, order):
    for row in [whole, damaged][::order]:
        pair = sheet([row], ("question", "answer", "requester"))
        load(ticket(*row[:2], by=(row[2], "")) if has_ids else pair)
    [(question, answer)] = (record["messages"] for record in empty.export(raw=True))
    assert (question["text"], answer["text"], question["author"]) == whole


@on_both
def test_an_export_that_bridges_two_parts_joins_them(empty, load):
    texts = [f"Message {letter}" for letter in "abcdef"]
    rows = ticket(*texts, by=("", ""))
    assert (load(rows[:2]).added, load(rows[4:]).added) == (1, 1)
    load(rows[1:5])
    assert said(empty) == {"1001": texts}


@on_both
def test_import_pull_and_the_api_know_each_others_tickets(empty, load, monkeypatch):
    desk = MemoryDesk()
    desk.add("Hello", "Hi", author=BEN[0], contact=BEN[1])
    monkeypatch.setattr("rejoinder.workspace.desks.connect", lambda *_: desk)
    load(ticket("Hello", "Hi", id=1))
    assert empty.pull("memory", "").added == 1
    desk.say("1", "customer", "Bye", author=BEN[0], contact=BEN[1])
    assert empty.conversations.add(desk.ticket("1").conversation.to_record()).updated == 1
    assert empty.pull("memory", "").unchanged == 1
    [(_, ours), (id, theirs)] = said(empty).items()
    assert (ours, theirs) == (["Hello", "Hi"], ["Hello", "Hi", "Bye"])
    assert id.startswith("memory-")


@pytest.mark.parametrize("day", [None, "2026-03-02"])
@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.slow
def test_the_fuller_text_wins_in_either_order(empty, load, has_ids, day):
    def export(damage):
        rows = ticket(damage(QUESTION), damage(ANSWER), by=(damage("Paweł Nowak"), ""), day=day)
        pair = rows[0][2], rows[1][2], rows[0][3], rows[0][5]
        return rows if has_ids else sheet([pair], ("question", "answer", "requester", "time"))

    def stored_after(prefix, *files):
        summaries = [load(file, prefix=prefix) for file in files]
        [record] = [c for c in empty.export(raw=True) if c["id"].startswith(prefix)]
        return record["messages"], summaries[-1]

    expected, _ = stored_after("whole:", export(str))
    assert expected[1]["raw"] == ANSWER
    for name, damage in DAMAGE.items():
        messages, summary = stored_after("whole:", export(damage))
        assert (messages, summary.unchanged, summary.conflicts) == (expected, 1, []), name
        assert stored_after(f"{name}:", export(damage), export(str))[0] == expected, name


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.slow
def test_a_file_cut_off_anywhere_changes_nothing(empty, load, has_ids):
    texts = "Where is my lamp?", "Dear Ana,\nit ships today, Monday.\nRegards, Tom"
    file = sheet(ticket(*texts, day="2026-03-02"))
    if not has_ids:
        file = sheet([("Hi", "Hello"), texts, ("Late?", "It ships today.")], ("question", "answer"))
    load(file)
    whole = list(empty.export(raw=True))
    for end in range(file.index("\n", file.index("\n") + 1), len(file), 2):
        assert not load(file[:end]).conflicts
        assert list(empty.export(raw=True)) == whole, file[:end]


def test_a_damaged_copy_in_the_same_command_doubles_nothing(empty, load):
    rows = ticket(QUESTION, ANSWER, day="2026-03-02")
    pairs = [sheet([(QUESTION[:n], ANSWER[:n])], ("question", "answer")) for n in (50, 500)]
    load(ticket(QUESTION[:50], ANSWER[:50], day="2026-03-02"), rows, *pairs)
    assert [*said(empty, "raw").values()] == [[None, ANSWER]] * 2


@pytest.mark.parametrize("day", [None, "2026-03-02"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_masked_secret_never_comes_back(empty, load, day, order):
    card = "The card that you charged twice is 4111 1111 1111 1111, please refund it."
    texts = card, "What is your PIN?", "739154", "Thanks, 739154 works.", "Keep 739154 safe."
    rows = ticket(*texts, day=day)
    for export in [rows[:4], ticket(card[:50], day=day), rows[2:]][::order]:
        load(export)
    assert said(empty)["1001"] == [
        card.replace("4111 1111 1111 1111", "[card number]"),
        *(text.replace("739154", "[code]") for text in texts[1:]),
    ]


def test_a_stored_mask_is_not_written_over(empty, load):
    rows = ticket("Hi", "What is your PIN?", "739154", "Thanks, 739154 works.")
    load(rows)
    assert load(rows[2:]).unchanged == 1
    assert b"739154" not in stored_bytes(empty)


@pytest.mark.parametrize("day", [None, "2026-03-02"])
@pytest.mark.parametrize("wrong", ["Nobody", "Ana Ruiz"])
def test_correcting_the_agent_corrects_the_roles(empty, load, day, wrong):
    def export(by):
        rows = ticket("Hello", "Hello", f"I am {by[0]}", "Noted.", by=by, day=day)
        return sheet([(row[0], *row[2:]) for row in rows], (COLUMNS[0], *COLUMNS[2:]))

    load(export(ANA), agents=[wrong])
    load(export(BEN), agents=["Nobody"])
    assert [load(export(by), agents=["Tom Bell"]).updated for by in (BEN, ANA)] == [1, 1]
    assert said(empty, "role") == dict.fromkeys(["1001", "1001~2"], ["customer", "agent"] * 2)


def test_an_agents_damaged_name_makes_no_customer(empty, load):
    for name in "Paweł", "Pawe?":
        load(f"id,text,author\n1,Late?,Ana\n1,On Friday.,{name}\n", agents=["Paweł"])
    assert list(empty.export()) == [
        chat("Late?", "On Friday.", customer="Ana", agent="Paweł", id="1")
    ]


@pytest.mark.parametrize("day", [None, "2026-03-02"])
def test_a_conflict_keeps_what_is_stored_and_is_named(empty, load, tmp_path, day):
    load(ticket("How can I pay?", "On the billing page.", day=day))
    summary = load(ticket("How can I pay?", "Closed by the migration.", "Why?", day=day))
    assert said(empty) == {"1001": ["How can I pay?", "On the billing page.", "Why?"]}
    assert "conversation 1001, message 2" in str(summary)
    printed = invoke("-w", empty.path, "import", tmp_path / "0.csv", "--json").stdout
    assert json.loads(printed)["conflicts"] == ["1001"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "placeholder", ["0001-01-01T00:00:00", "1970-01-01T00:00:00Z", "9999-12-31", "2026-09-09 12:01"]
)
def test_a_placeholder_date_doubles_and_moves_nothing(empty, placeholder, order):
    real = ["2026-03-02T09:00:00Z", "2026-03-02T09:07:00Z"]
    for times in [real, [placeholder] * 2][::order]:
        record = chat("Where is my lamp?", "It ships today.", id="1")
        for message, time in zip(record["messages"], times, strict=True):
            message["time"] = time
        empty.conversations.add(record)
    assert said(empty, "time") == {"1": real}


def test_another_zone_and_an_unknown_one_are_reported(load):
    load("id,role,text,time\n1,customer,Late?,2026-03-02 09:00\n")
    notices = load("id,role,text,time\n1,customer,Late?,2026-03-02 14:30 IST\n").notices
    assert "the time zone IST is unknown" in notices[0]
    assert notices[1].startswith("Times 5:30 ahead of the stored ones")


def alerts(start, end):
    times = (datetime(2026, 1, 1, 0, 0, 7) + timedelta(minutes=15 * i) for i in range(start, end))
    messages = [{"role": "customer", "text": "The site is down", "time": str(t)} for t in times]
    return {"id": "1", "subject": "Site monitor alert", "messages": messages}


@pytest.mark.parametrize("parts", [[(0, 90), (10, 100)], [(0, 50), (50, 100)], [(2, 100), (0, 2)]])
def test_a_text_that_recurs_is_no_change_of_zone(empty, parts):
    for part in parts:
        empty.conversations.add(alerts(*part))
    assert len(set(said(empty, "time")["1"])) == len(said(empty)["1"]) == 100


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.slow
def test_lining_up_takes_linear_work(monkeypatch, is_dated):
    def comparisons(size):
        old, new = alerts(0, size), alerts(size // 10, size + 5)
        for at, message in enumerate(old["messages"] + new["messages"]):
            message |= {"text": f"Note {at}"} if at % 7 == 0 else {}
            message |= {} if is_dated else {"time": None}
        calls.clear()
        alignment.align(*(Conversation.from_record(record).messages for record in (old, new)))
        return len(calls)

    calls, real = [], alignment.message_likeness
    monkeypatch.setattr(alignment, "message_likeness", lambda *a: calls.append(1) or real(*a))
    assert comparisons(800) < 5 * comparisons(200)


@on_both
def test_a_sheet_without_ids_is_known_under_the_ids_it_was_given(empty, load):
    stem = "Could you tell me what has happened to the parcel that I ordered "
    rows = [(f"{stem}{when}?", "It ships today.") for when in ("in May", "in June", "in June")]
    first = [Conversation.from_record(chat(*row)) for row in rows]
    ids = [content_id(first[0]), content_id(first[1]), f"{content_id(first[2])}-2"]
    with empty._folder.database(create=True).writing() as connection:
        stored.save(
            connection, [Conversation(i, c.messages) for i, c in zip(ids, first, strict=True)]
        )
    clipped = [(question[:50], answer) for question, answer in rows]
    for export in *permutations(rows), clipped, [*clipped[:2], rows[0]]:
        assert load(sheet(export, ("question", "answer"))).unchanged == 3
    more = [(f"{stem}in May?", "It is lost."), *clipped]
    assert load(sheet(more, ("question", "answer"))).added == 1
    assert [*said(empty).items()][:3] == [(i, list(r)) for i, r in zip(ids, rows, strict=True)]


def test_rows_without_ids_that_differ_are_all_kept(empty, tmp_path):
    records = [chat(f"Where is order {n}", "It ships today.") for n in (1, 12)]
    records += [chat("Late?", "Yes", customer=name) for name in ("Ana", "Ben")]
    for record in records:
        assert empty.import_files(write(tmp_path / "a", [record])).added == 1


WORDS = "lamp żółty refund paczka łódź order invoice today broken Größe señal заказ please box"
NAMES = "Paweł Nowak", "Ben Cole", "Zoë Brandt"


def invented(rng, id, name, is_dated):
    """A ticket's rows. Only a dated one repeats itself, since nothing else could show that."""
    rows, time = [], datetime(2026, 3, 14) + timedelta(seconds=rng.randrange(10**6))
    for at in range(rng.randint(1, 9)):
        role = rng.choice(["customer", "agent"]) if at else "customer"
        text = " ".join(rng.choices(WORDS.split(), k=rng.randint(0, 14)))
        text = f"Item {id}{name[0]}{at}: {text}.".replace(" box ", "\n")
        if is_dated and at and rng.random() < 0.3:
            text = rng.choice(["Yes", "Yes please", "Thanks"])
        time += timedelta(seconds=rng.choice([61, 900, 3600, 90_000]) + rng.randrange(1, 300))
        time += timedelta(seconds=time.second == 0)
        rows.append((id, role, text, name if role == "customer" else "Tom", "", is_dated and time))
    return rows


def exported(rng, rows, damage, clock):
    """A run of a ticket's rows from one of the customer's, or all of them in another zone."""
    start = rng.choice([at for at, row in enumerate(rows) if row[1] == "customer"])
    rows = rows if clock == "zone" else rows[start : rng.randint(start + 1, len(rows))]
    times = {
        "exact": str,
        "minutes": lambda time: f"{time:%Y-%m-%d %H:%M}",
        "zone": lambda time: str(time + timedelta(hours=2)),
    }
    return [
        (id, role, damage(text), damage(author), email, times[clock](time) if time else "")
        for id, role, text, author, email, time in rows
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_no_sequence_of_exports_loses_or_doubles_a_message(empty, load, seed):
    rng = random.Random(seed)
    sources = {n: [invented(rng, id, n, id % 3 > 0) for id in range(30)] for n in NAMES}
    shown = {}  # for each source, the ticket and index of each message that it has exported
    for _ in range(12):
        name, damage = rng.choice(NAMES), rng.choice([str, *DAMAGE.values()])
        clock = rng.choice(["exact", "minutes", "zone"] if name in shown else ["exact"])
        rows = []
        for whole in sources[name]:
            numbered = [(*row[:4], at, row[5]) for at, row in enumerate(whole)]
            part = exported(rng, numbered, damage, clock)
            shown.setdefault(name, set()).update((row[0], row[4]) for row in part)
            rows += [(*row[:4], "", row[5]) for row in part]
        assert not load(rows).conflicts
        seen = Counter((name, id) for name, keys in shown.items() for id, _ in keys)
        assert sorted(map(len, said(empty).values())) == sorted(seen.values())
    for tickets in sources.values():
        assert not load([(*r[:5], r[5] or "") for whole in tickets for r in whole]).conflicts
    expected = [[row[2] for row in whole] for tickets in sources.values() for whole in tickets]
    assert sorted(said(empty).values()) == sorted(expected)


def test_damage_that_moves_a_mask_shows_no_secret_and_doubles_nothing(empty):
    text = "The server stops at start, and these are all my settings:\n"
    text += (
        "DB_PASSWORD=hunter2x9\nDB_USER=shop\nCOOKIE_SECRET=k4Tz81mmQ2\nWhat is wrong with them?"
    )
    empty.conversations.add(chat(text, "Check the port."))
    whole = list(empty.export(raw=True))
    assert empty.conversations.add(chat(DAMAGE["glued"](text), "Check the port.")).unchanged == 1
    assert list(empty.export(raw=True)) == whole
    assert b"hunter2x9" not in stored_bytes(empty)


def test_two_accounts_json_is_refused_together_and_kept_apart_separately(empty, tmp_path):
    def export(name, day, question):
        comment = {"id": 1, "author_id": 7, "body": question, "public": True, "created_at": day}
        ticket = {"id": 1001, "subject": question, "requester_id": 7, "created_at": day}
        (path := tmp_path / name).write_text(json.dumps(ticket | {"comments": [comment]}))
        return path

    ours = export("a.json", "2025-03-02T09:00:00Z", "Where is my lamp?")
    theirs = export("b.json", "2026-01-12T11:00:00Z", "Cancel my plan")
    with pytest.raises(InputError, match=r"a\.json and .*b\.json each have a different ticket"):
        empty.import_files(ours, theirs, format="zendesk")
    assert [empty.import_files(p, format="zendesk").added for p in (ours, theirs)] == [1, 1]
