"""CSV, TSV, Excel and Twitter tables, as people save them."""

import io
from datetime import datetime

import pytest
from openpyxl import Workbook
from support.helpers import DATA

from rejoinder.core.conversation import MAX_TEXT_LENGTH, Conversation, Message
from rejoinder.core.errors import InputError
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.tables import read_tables

TWCS = DATA / "twcs/twcs.csv"
HEADER = "conversation_id,role,text,author,time\n"
QUESTION = "10,customer,Where is my café order?,Zoë,2026-03-14T09:00:00Z\n"
ANSWER = '10,agent,"It comes on ""Friday"".\nSorry!",Tom,2026-03-14T13:30:00Z\n'
CLEAN = HEADER + QUESTION + ANSWER
EXPECTED = Conversation(
    "10",
    (
        Message("customer", "Where is my café order?", "Zoë", "2026-03-14T09:00:00Z"),
        Message("agent", 'It comes on "Friday".\nSorry!', "Tom", "2026-03-14T13:30:00Z"),
    ),
)
TWEETS = """tweet_id,author_id,inbound,created_at,text,response_tweet_id,in_response_to_tweet_id
2,AcmeHelp,False,Tue Oct 31 22:10:00 +0000 2017,@71 Off &amp; on again,,1.0
1,71,True,Tue Oct 31 22:00:00 +0000 2017,@AcmeHelp it froze,2,
3,72,True,Tue Oct 31 22:20:00 +0000 2017,@AcmeHelp mine too,4,2.0
4,AcmeHelp,False,Tue Oct 31 22:30:00 +0000 2017,@72 Which model?,,3.0
5,73,True,Tue Oct 31 22:00:00 +0000 2017,@Other hello,6,
6,Other,False,Tue Oct 31 22:05:00 +0000 2017,@73 Hi,,5.0
"""


def read(*files, name="a.csv", **options):
    contents = [file.encode() if isinstance(file, str) else file for file in files]
    sources = [Source.of(name, content) for content in contents]
    log = ReadLog()
    return list(read_tables(sources, ReadOptions(**options), log)), log


def said(*files, **options):
    return [(m.role, m.text) for c in read(*files, **options)[0] for m in c.messages]


def times(*values, **options):
    rows = "".join(f'{n},agent,Hi,,"{value}"\n' for n, value in enumerate(values))
    return [c.messages[0].time for c in read(HEADER + rows, **options)[0]]


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "declared separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "spaces": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title and gaps": "Support history, March\n\n" + HEADER + ",,,,\n" + QUESTION + " \n" + ANSWER,
    "repeated header": HEADER + QUESTION + HEADER + ANSWER,
    "out of order": HEADER + ANSWER + QUESTION,
    "id as a number": HEADER + QUESTION.replace("10", "10.0") + ANSWER,
    "other words": "Ticket ID,Direction,Body,Sender,Created at (UTC)\n"
    + QUESTION.replace("customer", "INBOUND")
    + ANSWER.replace("agent", "Outbound"),
} | {name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_conversation(way):
    conversations, log = read(SAVED[way])
    assert conversations == [EXPECTED]
    assert not log.skipped
    assert log.formats == {"tsv" if way == "tabs" else "csv": 1}


def test_an_encoding_is_guessed_openly_and_can_be_given():
    assert "cp1252" in read(CLEAN.encode("cp1252"))[1].notices[0]
    polish = "question,answer\nGdzie paczka?,Już wysłana\n".encode("cp1250")
    assert said(polish, encoding="cp1250")[1] == ("agent", "Już wysłana")
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read(polish, encoding=wrong)


def test_another_script_is_not_taken_for_cp1252():
    answer = "Здравствуйте! Ваш заказ уже отправлен и будет доставлен в пятницу."
    assert said(f"question,answer\nГде мой заказ?,{answer}\n".encode("cp1251"))[1][1] == answer


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-14 14:30+01:00",
        "14/03/2026 13:30",
        "3/14/26 1:30 PM",
        "14.03.2026 13:30:00",
        "Sa. 14. 3. 2026, 13.30",
        "2026/03/14 13:30",
        "2026.03.14 13:30:00 UTC",
        "20260314133000",
        "14 Mar 2026 21:30 +0800 (CST)",
        "March 14, 2026 8:30 am EST",
        "14 Mar 2026 15:30 GMT+2",
        "Sat Mar 14 13:30:00 +0000 2026",
        "46095.5625",
        "46095,5625",
        "1773495000",
        "1773495000000",
    ],
)
def test_date_spellings(value):
    assert times(value) == ["2026-03-14T13:30:00Z"]


def test_the_order_of_day_and_month_is_decided_once_per_column():
    assert times("02/03/2026", "14/03/2026")[0] == "2026-03-02T00:00:00Z"
    assert times("02/03/2026", "03/14/2026")[0] == "2026-02-03T00:00:00Z"
    assert times("02/03/2026", dates="month-first") == ["2026-02-03T00:00:00Z"]
    with pytest.raises(InputError, match=r"line 2: '02/03/2026'.*--dates day-first"):
        times("02/03/2026")


def test_a_named_order_is_never_overruled():
    with pytest.raises(InputError, match="line 3: '14/03/2026' is not month-first"):
        times("02/03/2026", "14/03/2026", dates="month-first")


def test_an_unknown_zone_is_taken_for_utc_openly():
    (conversation,), log = read(HEADER + "1,agent,Hi,,14 Mar 2026 13:30 IST\n")
    assert conversation.started == "2026-03-14T13:30:00Z"
    assert "IST" in log.notices[0]


@pytest.mark.parametrize(
    ("way", "right", "wrong"), [("clean", "csv", "tsv"), ("tabs", "tsv", "csv")]
)
def test_a_named_format_decides_the_separator(way, right, wrong):
    assert read(SAVED[way], format=right)[0] == [EXPECTED]
    with pytest.raises(InputError, match=f"read with --format {wrong}"):
        read(SAVED[way], format=wrong)


def test_a_message_with_a_bad_time_keeps_its_place():
    (conversation,), log = read(HEADER + QUESTION + "10,bot,Wait,,soon\n" + ANSWER)
    assert [message.role for message in conversation.messages] == ["customer", "bot", "agent"]
    assert "line 3: 'soon'" in log.notices[0]


def test_rows_are_ordered_by_turn_or_against_a_newest_first_listing():
    assert said("chat,turn,role,text\n1,10,agent,B\n1,9,user,A\n")[0] == ("customer", "A")
    rows = "1,user,C,2026-03-14,9:05\n1,agent,B,2026-03-14,9:00\n1,user,A,2026-03-14,9:00\n"
    assert [text for _, text in said("chat,role,text,date,time\n" + rows)] == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("column", "hidden", "shown"),
    [("Private", "TRUE", "0.0"), ("public", "no", "yes"), ("Type", "Internal note", "reply")],
)
def test_private_rows_are_notes(column, hidden, shown):
    table = f"ticket,role,text,{column}\n1,staff,Rude man,{hidden}\n1,staff,Hello,{shown}\n"
    assert said(table) == [("note", "Rude man"), ("agent", "Hello")]


def test_map_names_columns_and_role_words():
    table = "Ref,Way,Said\n1,Shopper,Hi\n1,Staffer,Hello\n"
    mapping = {"conversation_id": "ref", "role": "Way", "text": "Said"}
    mapping |= {"agent": "Staffer", "customer": "Shopper"}
    assert said(table, mapping=mapping) == [("customer", "Hi"), ("agent", "Hello")]
    with pytest.raises(InputError, match=r"no column 'Body'.*Ref, Way, Said"):
        read(table, mapping=mapping | {"text": "Body"})


@pytest.mark.parametrize("agent", ["tom bell", "Tom@shop.example.com", "@shop.example.com"])
def test_agents_can_be_named_when_there_is_no_role(agent):
    table = "ticket,from,text\n1,ana@example.com,Hi\n1,Tom Bell <tom@shop.example.com>,Hello\n"
    assert read(table, agents=(agent,))[0][0].messages == (
        Message("customer", "Hi", contact="ana@example.com"),
        Message("agent", "Hello", "Tom Bell", contact="tom@shop.example.com"),
    )


def test_a_question_and_answer_a_row():
    table = 'Subject,Customer,Question,Answer,Agent,Tags\nLate,Ana,Where?,<p>Soon</p>,Tom,"a, b"\n'
    messages = (
        Message("customer", "Where?", "Ana"),
        Message("agent", "Soon", "Tom", raw="<p>Soon</p>"),
    )
    assert read(table)[0] == [Conversation("", messages, "Late", ("a", "b"))]
    assert said("customer,agent\nWhere?,On its way.\n")[1] == ("agent", "On its way.")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("10,wizard,Hi,,", "unknown role"),
        ("10,agent,,,", "no text"),
        (",agent,Hi,,", "no conversation id"),
        ("1.23457E+17,agent,Hi,,", "rounded"),
        ("10,agent,Hi, you,Tom,2026-03-14", "more cells"),
        ('10,agent,"Hi,,', "never closed"),
        pytest.param(f"10,agent,{'a' * (MAX_TEXT_LENGTH + 1)},,", "shorten", id="long"),
    ],
)
def test_a_bad_row_is_logged_and_costs_no_other(row, reason):
    conversations, log = read(f"{HEADER}{row}\n{QUESTION}{ANSWER}")
    assert conversations == [EXPECTED]
    ((logged, places),) = log.places.items()
    assert reason in logged
    assert places == ["a.csv, line 2"]


@pytest.mark.parametrize(
    ("table", "remedy"),
    [
        ("Id,Subject,Status,Priority\n1,Late,Open,High\n", "full JSON export"),
        ("Id,Description,Agent,Status,Group\n1,Late,Tom Bell,Open,Sales\n", "is a report"),
        ("1,customer,Hi\n1,agent,Hello\n", "--map text="),
        ("role,text\nagent,Hi\n", "--map conversation_id="),
        ("ticket,author,text\n1,Tom,Hi\n", "--agent NAME"),
        ("ticket,role,text\n1,Staffer,Hi\n", r"\(Staffer\) with --map agent="),
        (b"PK\x03\x04 cut short", "Save it again"),
    ],
)
def test_an_unusable_table_names_the_remedy(table, remedy):
    with pytest.raises(InputError, match=remedy):
        read(table)


def test_a_file_that_is_no_table_is_logged():
    conversations, log = read("Exported by Tom.\n", name="README.txt")
    assert not conversations
    assert list(log.places.values()) == [["README.txt"]]


def test_overlapping_files_double_nothing():
    assert read(HEADER + QUESTION, CLEAN)[0] == [EXPECTED]


def test_a_workbook_with_a_cover_sheet():
    book, file = Workbook(), io.BytesIO()
    book.active.append(["Exported in March"])
    sheet = book.create_sheet("Messages")
    sheet.append(["History"])
    sheet.append(HEADER.strip().split(","))
    sheet.append([10, "agent", EXPECTED.messages[1].text, "Tom", 46095.5625])
    sheet.append([10.0, "customer", EXPECTED.messages[0].text, "Zoë", datetime(2026, 3, 14, 9)])
    book.save(file)
    conversations, log = read(file.getvalue(), name="a.xlsx")
    assert conversations == [EXPECTED]
    assert log.formats == {"xlsx": 1}
    assert list(log.places.values()) == [["a.xlsx, sheet Sheet"]]
    with pytest.raises(InputError, match="is a workbook, not csv"):
        read(file.getvalue(), format="csv")


def test_tweets_are_threaded_by_customer_for_one_brand():
    conversations, log = read(TWEETS, agents=("@acmehelp",))
    assert {c.id: [m.text for m in c.messages] for c in conversations} == {
        "1": ["@AcmeHelp it froze", "@71 Off & on again"],
        "3": ["@AcmeHelp mine too", "@72 Which model?"],
    }
    assert (log.formats, log.skipped.total()) == ({"twitter": 1}, 2)


@pytest.mark.parametrize("agents", [(), ("Acme",)])
def test_the_brand_must_be_chosen(agents):
    with pytest.raises(InputError, match=r"--agent.*AcmeHelp \(2\), Other \(1\)"):
        read(TWEETS, agents=agents)


@pytest.mark.data
def test_real_tweets_are_all_accounted_for():
    conversations, log = read(TWCS.read_bytes(), agents=("AskPayPal",))
    assert sum(len(c.messages) for c in conversations) + log.skipped.total() == 5000
    assert len(log.skipped) == 1
    # This row holds a bare carriage return.
    assert [len(c.messages) for c in conversations if c.id == "3399"] == [2]


def test_a_handle_in_another_case_is_the_same_brand():
    one_brand = TWEETS.replace("6,Other", "6,ACMEHELP")
    assert [c.messages[1].author for c in read(one_brand)[0]] == ["AcmeHelp"] * 3


def test_a_footer_is_not_taken_for_a_question():
    conversations, log = read("question,answer\nWhere?,Here.\nTotal: 1\n")
    assert len(conversations) == 1
    assert list(log.places.values()) == [["a.csv, line 3"]]


@pytest.mark.parametrize(
    "table",
    [
        "Ticketnummer;Absender;Rolle;Nachricht;Datum\n1;Ana;Kunde;Q;2.3.2026\n1;Tom;Agent;A;2.3.2026",
        "N° de ticket;Expéditeur;Contenu\n1;Client;Q\n1;Conseiller;A",
        "ID del ticket,Remitente,Mensaje\n1,Cliente,Q\n1,Agente,A",
        "Customer Question,Our Answer\nQ,A",
        "Customer's message,Support reply\nQ,A",
        "Pregunta del cliente,Nuestra respuesta\nQ,A",
        "Kundenfrage;Unsere Antwort\nQ;A",
    ],
)
def test_ordinary_headers(table):
    assert said(table) == [("customer", "Q"), ("agent", "A")]


@pytest.mark.parametrize(
    "listed",
    [
        ["1,agent,B,14", "1,user,A,14"],
        ["1,agent,B,15", "1,user,A,15", "2,agent,D,14", "2,user,C,14"],
        ["1,user,B,16", "1,agent,A,16", "2,agent,D,15", "2,user,C,14"],
        ["1,user,A,15", "1,agent,B,15", "2,user,C,14", "2,agent,D,14"],  # only the tickets are
        ["1,agent,A,14", "1,user,B,14", "2,agent,C,15", "2,user,D,15"],  # oldest first
    ],
)
def test_a_days_messages_follow_the_tables_direction(listed):
    rows = "".join(f"{row[:-2]}2026-03-{row[-2:]}\n" for row in listed)
    assert [text for _, text in said("chat,role,text,date\n" + rows)] == [*"ABCD"[: len(listed)]]


def test_a_rows_question_stays_before_its_answer():
    table = "chat,question,answer,date\n1,C,D,2026-03-15\n1,A,B,2026-03-14\n"
    assert [text for _, text in said(table)] == [*"ABCD"]


@pytest.mark.parametrize(
    ("names", "first", "last", "expected"),
    [
        ("Status,Link", "Open,http://a.example/1", "Solved,", ("solved", "http://a.example/1")),
        ("Status,URL", "Pending,mailto:a@example.com", "Delivered,", (None, None)),
        ("Status,Ticket status", "read,Closed", "failed,N/A", ("closed", None)),
    ],
)
def test_a_ticket_keeps_its_last_status_and_its_link(names, first, last, expected):
    [conversation], _ = read(f"id,role,text,{names}\n1,customer,Hi,{first}\n1,agent,Yes,{last}\n")
    assert (conversation.status, conversation.url) == expected


@pytest.mark.parametrize(
    ("column", "theirs", "ours"), [("role", "customer", "agent"), ("inbound", "yes", "no")]
)
def test_named_agents_overrule_the_tables_roles(column, theirs, ours):
    stated = [("Ana", theirs), ("Tom", theirs), ("Kim", ours), ("Bea", ours), ("", ours)]
    rows = "".join(f"1,{author},{role},Hi {author}\n" for author, role in stated)

    def roles_with(*agents):
        [found], log = read(f"conversation_id,author,{column},text\n{rows}", agents=agents)
        return "".join(message.role[0] for message in found.messages), " ".join(log.notices)

    assert roles_with() == ("ccaaa", "")
    assert roles_with("Tom", "Kim", "Bea") == ("caaaa", "")
    roles, notice = roles_with("tom", "Kim")
    assert roles == "caaca" and "such as Bea. They are taken for customers." in notice
    roles, notice = roles_with("example.com")
    assert roles == "ccaaa" and "names no author" in notice


def test_a_named_agents_note_stays_a_note():
    [found], _ = read(CLEAN + "10,note,She is rude.,Tom,2026-03-14T14:00:00Z\n", agents=("Tom",))
    assert [message.role for message in found.messages] == ["customer", "agent", "note"]


def test_agents_named_for_questions_and_answers_are_said_to_be_unused():
    _, log = read("question,answer\nLate?,On Friday.\n", agents=("Tom",))
    assert log.notices == ["--agent is not used for a.csv: each answer is an agent's."]
