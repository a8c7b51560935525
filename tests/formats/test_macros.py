import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from support.helpers import DATA

from rejoinder.core.errors import InputError
from rejoinder.core.template import (
    MACRO_STATES,
    MAX_TEMPLATE_LENGTH,
    MAX_TEMPLATES,
    Macro,
    Scope,
    Template,
)
from rejoinder.formats.macros import FORMATS, read_macros, write_macros
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.text.sameness import reply_id

STAR_TEMPLATES = DATA / "star/true_templates.jsonl"
DESKS = ["zendesk", "chatwoot", "zammad"]
LATE = "Hi [first name],\n\nOrder [order number] for [full name] is <late> & lost.\n[agent name]"


def read(content, log=None, **options):
    if isinstance(content, list | dict):
        content = json.dumps(content)
    content = content.encode() if isinstance(content, str) else content
    source = Source.of("macros", content)
    return read_macros(source, ReadOptions(**options), log or ReadLog())


def template(text, title="Parcel late", **fields):
    return Template(reply_id(title + text), text, title, **fields)


def zendesk(title, fields=None, **actions):
    listed = [{"field": field, "value": value} for field, value in actions.items()]
    return {"title": title, "active": True, "restriction": None, "actions": listed} | (fields or {})


pieces = st.sampled_from([*"=+-@'\",;|\n\t []aé字", "{{x}}", "#{x}", "<br>", "&amp;", "text", "1"])
texts = st.lists(pieces, min_size=1, max_size=8).map("".join).map(str.strip).filter(bool)
lists = st.lists(texts, max_size=3, unique=True).map(tuple)
scopes = st.builds(Scope, lists, lists, st.sampled_from([(), ("en", "de")]))
states = st.sampled_from(MACRO_STATES)  # Files hold no proposals.
macros = st.builds(Macro, texts, texts, lists, scopes, states)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["csv", "json"])
@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(macros, min_size=1, max_size=3))
def test_our_formats_keep_everything(format, macros):
    templates = [
        template(m.text, m.title, tags=m.tags, scope=m.scope, state=m.state) for m in macros
    ]
    assert read(write_macros(templates, format)) == macros


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_detected_and_keeps_slots_and_lines(format):
    log = ReadLog()
    assert [macro.text for macro in read(write_macros([template(LATE)], format), log)] == [LATE]
    assert log.formats == {format: 1}


@pytest.mark.parametrize(
    ("desk", "expected"),
    [
        ("zendesk", "Hi {{ticket.requester.first_name}},<br><br>Order [order number] for "),
        ("zendesk", "is &lt;late&gt; &amp; lost.<br>{{current_user.name}}"),
        ("chatwoot", "Order [order number] for {{contact.name}} is \\\\<late> & lost."),
        ("zammad", "for #{ticket.customer.firstname} #{ticket.customer.lastname} is &lt;late&gt;"),
    ],
)
def test_slots_become_a_desks_variables_or_stay_visible(desk, expected):
    assert expected in write_macros([template(LATE)], desk)


@pytest.mark.parametrize("desk", DESKS)
def test_literal_text_does_not_become_code(desk):
    text = "Type {{{user.token}}}, {% if x %} or #{config.secret}."
    written = write_macros([template(text)], desk)
    assert not re.search(r"\{\{|\{%|#\{", written)
    assert read(written)[0].text == text


@pytest.mark.parametrize("desk", DESKS)
def test_a_brace_before_a_slot_stays_text(desk):
    assert read(write_macros([template("{[first name]}")], desk))[0].text == "{[first name]}"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("{{ ticket.requester.first_name | default: 'there' }}", "[first name]"),
        ("{{ticket.requester.email}} {{contact.phone}}", "[email address] [phone number]"),
        ("{{ticket.assignee.name}} {{agent.first_name}}", "[agent name] [agent name]"),
        ("#{user.firstname} #{user.lastname}", "[agent name]"),
        ("{{user.name | fallback: 'there'}}", "[full name]"),
        ("{%customer.firstName,fallback=there%}", "[first name]"),
        ("{{ticket.id}} #{ticket.number}", "[ticket number] [ticket number]"),
        ("{{contact.custom_attribute.order_id}}", "[order number]"),
        ("{{ticket.organization.name}}", "[organization name]"),
        ("{{ticket.ticket_field_360}}", "[ticket field 360]"),
        ("{driver_name:s} {FirstName} [Customer Name]", "[driver name] [first name] [full name]"),
        ("{% raw %}{{x}}{% endraw %}", "{{x}}"),
        ('[Link](http://a.example) [Save] {"a": 1}', '[Link](http://a.example) [Save] {"a": 1}'),
    ],
)
def test_placeholders_become_slots(written, expected):
    assert read([written])[0].text == expected


@pytest.mark.parametrize("around", ["{}", "<p>{}</p>"])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Hi <first name>, <Order Number>", "Hi [first name], [order number]"),
        ("<customer's name> <<your reason>> <product>", "[full name] [your reason] [product]"),
        ("At <time>, see <link> or <a reason>", "At [time], see [link] or [a reason]"),
        ("&lt;first name&gt; 您好<姓名>", "[first name] 您好[姓名]"),
        ("%{ticket.name.first} #%{ticket.number}", "[first name] #[ticket number]"),
        (
            "%{recipient.name} %{ticket.email} %{staff.name.first}",
            "[full name] [email address] [agent name]",
        ),
        ("<OTRS_CUSTOMER_DATA_UserFirstname> <OTRS_CUSTOMER_REALNAME>", "[first name] [full name]"),
        (
            "&lt;OTRS_TICKET_TicketNumber&gt; <OTRS_CURRENT_UserFirstname>",
            "[ticket number] [agent name]",
        ),
        ("%customer-name%, %agent-name% %%EMAIL%%", "[full name], [agent name] [email address]"),
        (
            "{!Contact.FirstName} {!Case.CaseNumber} {!User.FirstName}",
            "[first name] [ticket number] [agent name]",
        ),
        (
            "{{{Recipient.LastName}}} {!NullValue(Contact.FirstName, 'you')}",
            "[last name] [first name]",
        ),
        ("{%customer.fullName%} {%user.firstName%}", "[full name] [agent name]"),
        ("{{ticket.requester.firstname}} ${Contacts.Last Name}", "[first name] [last name]"),
        ("*|FNAME|* [[order id]] {$firstName}", "[first name] [order number] [first name]"),
        ("${amount} is {share}% off", "$[amount] is [share]% off"),
        ("Ask <help@shop.example>, <https://shop.example/a> or <shop.example>", None),
        ("Press <Enter> for List<String> if 1 < 2 and 3 > 2", None),
        (
            r"10% or 20%, %APPDATA%\a, %JAVA_HOME%, ${HOME}, https://a.example/%C3%A9%de-la%20b",
            None,
        ),
    ],
)
def test_gaps_of_any_desk_are_kept_and_other_text_is_no_gap(around, written, expected):
    assert read([around.format(written)])[0].text == (expected or written)


def test_real_markup_is_no_gap():
    html = "<div hidden><o:p></o:p></div><p><time>Today</time><br/><code>a</code><hr noshade>Bye"
    assert read([html])[0].text == "Today\na\n\nBye"
    assert read(["Put <b> in <head>."])[0].text == "Put <b> in <head>."


def test_a_gap_in_markup_stays_or_is_announced():
    log = ReadLog()
    html = '<p><a href="{{ticket.link}}">Follow it</a><img src="{{logo.url}}"></p>'
    assert read([html], log)[0].text == "Follow it ([ticket link])"
    assert ["{{logo.url}}" in notice for notice in log.notices] == [True]
    canned = {"short_code": "a", "content": "[Track it]({{contact.custom_attribute.page}})"}
    assert read([canned])[0].text == "Track it ([page])"


def test_chatwoot_gets_escapes_for_what_markdown_would_change():
    text = "# 1: *.tmp, *.log, __init__ and `a` in C:\\b\\\n> [x](y) &amp; https://a.example/_a_/b"
    written = write_macros([template(text), template("Set max_size, [first name]!")], "chatwoot")
    assert read(written)[0].text == text
    assert json.loads(written)[1]["content"] == "Set max_size, {{contact.first_name}}!"


def test_conditions_stay_visible_and_are_announced():
    log = ReadLog()
    (macro,) = read(["{% if vip %}Free{% else %}$5{% endif %}"], log)
    assert macro.text == "[if vip]Free[else]$5[endif]"
    assert "{% if %}" in log.notices[0]


def test_zendesk_keeps_public_replies_and_logs_the_rest():
    html = '<p>Hi {{ticket.requester.name}},</p><p><a href="https://a.example/t">Track</a> it.</p>'
    log = ReadLog()
    listed = [
        zendesk("Shipping::Late", comment_value_html=html, current_tags="late parcel"),
        zendesk("Plain", comment_value=["channel:all", "1 < 2\nBye"]),
        zendesk("Close", status="solved"),
        zendesk("Old", {"active": False}, comment_value="Gone"),
        zendesk("Note", comment_value="Rude", comment_mode_is_public="false"),
        zendesk("Mine", {"restriction": {"type": "User", "id": 9}}, comment_value="Yo"),
    ]
    assert read({"macros": listed, "next_page": None}, log) == [
        Macro(
            "Shipping::Late",
            "Hi [full name],\n\nTrack (https://a.example/t) it.",
            ("late", "parcel"),
        ),
        Macro("Plain", "1 < 2\nBye"),
    ]
    assert list(log.skipped.values()) == [1, 1, 1, 1]
    assert log.places["an inactive macro"] == ["macros, line 1, macro 4"]


def test_zammad_reads_the_same_as_csv_and_json():
    content = "Hi #{ticket.customer.firstname},<br>we trace it."
    table = (
        "id,name,keywords,content,note,active,groups\n"
        f',Late,"parcel, late","{content}",,true,Sales\n,,,,,,Support\n,Old,,Gone,,false,\n'
    )
    module = {"id": 1, "name": "Late", "keywords": "parcel, late", "content": content}
    expected = [Macro("Late", "Hi [first name],\nwe trace it.", ("parcel", "late"))]
    assert read(table) == read([module | {"active": True}]) == expected


def test_names_that_a_desk_needs_unique_are_unique():
    templates = [
        template("Hi", title) for title in ["Late", "late", "Late 2", "Late (2)", "?", "!"]
    ]
    codes = [item["short_code"] for item in json.loads(write_macros(templates, "chatwoot"))]
    assert codes == ["late", "late-2", "late-2-2", "late-2-3", "reply", "reply-2"]


def test_an_export_to_zammad_overwrites_only_what_an_earlier_one_made():
    templates = [template("It is late."), template("It is lost.")]
    written = write_macros(templates, "zammad")
    names = [row["name"] for row in csv.DictReader(io.StringIO(written))]
    assert names == [f"Parcel late (Rejoinder {t.id})" for t in templates]
    assert [macro.title for macro in read(written)] == ["Parcel late", "Parcel late"]


@pytest.mark.parametrize("desk", DESKS)
def test_a_blocked_template_is_not_usable_in_a_desk(desk):
    written = write_macros([template("Old", state="blocked"), template("New")], desk)
    assert [macro.text for macro in read(written)] == ["New"]


@pytest.mark.parametrize("format", ["csv", "zammad"])
@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "＝1", "'=1"])
def test_no_cell_is_a_formula(format, formula):
    written = write_macros([template(formula, formula, tags=(formula,))], format)
    cells = [cell for row in csv.reader(io.StringIO(written)) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in cells)
    (macro,) = read(written)
    assert (macro.title, macro.text, macro.tags) == (formula, formula, (formula,))


def workbook(*rows):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'title,text\nCafé,"Déjà vu, again"\n',
        "\ufeffName;Content\r\nCafé;Déjà vu, again\r\n\r\n;\r\n",
        "Titel\tAntwort\nCafé\tDéjà vu, again\n".encode("utf-16"),
        "sep=;\nOur macros\nMacro;Reply text\nCafé;Déjà vu, again",
        'Body,Owner,Title\r"Déjà vu, again",Tom,Café\r',
        workbook(["Title", "Response"], ["Café", "Déjà vu, again"]),
        [{"name": "Café", "body": "Déjà vu, again"}],
        {"payload": [{"short_code": "Café", "content": "Déjà vu, again"}]},
        '{"name": "Café", "text": "Déjà vu, again"}\n',
    ],
    ids=range(9),
)
def test_files_as_people_save_them_read_the_same(content):
    assert read(content) == [Macro("Café", "Déjà vu, again")]


@pytest.mark.parametrize(
    "content", ['text\nYes, we do; ask.\n"No, ""sorry""."\n', ["Yes, we do; ask.", 'No, "sorry".']]
)
def test_texts_alone_are_enough(content):
    assert read(content) == [Macro(text, text) for text in ["Yes, we do; ask.", 'No, "sorry".']]


def test_a_few_accents_may_be_guessed_wrongly_but_openly():
    content, log = "Name;Content\r\nCafé;Déjà vu, again\r\n".encode("cp1252"), ReadLog()
    [macro], [notice] = read(content, log), log.notices
    guess = re.search(r"read as (\S+), a guess.*--encoding", notice)[1]
    assert macro.text == "Déjà vu, again".encode("cp1252").decode(guess)
    assert read(content, encoding="cp1252") == [Macro("Café", "Déjà vu, again")]


def test_excels_ansi_needs_no_option():
    text = "Your café order is on its way, and we’ve refunded the £5."
    assert read(f'Title;Text\r\nRefund;"{text}"\r\n'.encode("cp1252")) == [Macro("Refund", text)]


def test_the_format_option_overrides_detection():
    table = "name,content\nA,{{x}} #{user.firstname}\n"
    assert read(table)[0].text == "[x] [agent name]"
    assert read(table, format="zammad")[0].text == "{{x}} [agent name]"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "holds no macros"),
        ("title,text\n", {}, "holds no macros"),
        ("a,b\n1,2\n", {}, "no column of texts.*'a,b'"),
        ('title,text\nA,Fine\nB,"Open\nC,More\n', {}, "line 3: A quotation mark"),
        ("title,text\nA,Hi, there\n", {}, "line 2: More cells"),
        ('title,text\nA,"x\ny"\nB,\n', {}, "line 4: The text is empty"),
        ("text,text\nA,B\n", {}, "two columns"),
        ("text,state\nHi,fine\n", {}, "line 2: The state is 'fine'"),
        ("text,language\nHi,English\n", {}, "line 2: The language is 'English'"),
        ("ticket_id,role,text\n1,agent,Hi\n", {}, "rejoinder import"),
        ("Ticket #,Subject,Message\n1,Late,Hi\n", {}, "'Ticket #'. Add those with `rejoinder"),
        ("id,Sender Type,Body\n1,Customer,Hi\n", {}, "rejoinder import"),
        ("Customer message,Reply\nHi,Hello\n", {}, "rejoinder import"),
        ([{"ticket_id": 1, "role": "customer", "text": "Hi"}], {}, "rejoinder import"),
        ([{"messages": []}], {}, "rejoinder import"),
        ('{"text": "A"}\n{"text": \n{"text": "C"}\n', {}, "line 2: Not valid JSON"),
        ('[\n{"text": "A"},\n{"text": "B"', {}, "line 3: Not valid JSON"),
        (["A", 7], {}, "macro 2: Not a macro"),
        ([{"title": "A"}], {}, "macro 1: There is no text"),
        ([{"text": ["A"]}], {}, "Write it as text"),
        (["x" * (MAX_TEMPLATE_LENGTH + 1)], {}, "over 20,000 characters"),
        (["x"] * (MAX_TEMPLATES + 1), {}, "over 20,000 macros"),
        (["A"], {"format": "zendesk"}, 'no list of "actions"'),
        (["A"], {"format": "word"}, "use one of csv, json"),
        ("text\né".encode("cp1252"), {"encoding": "utf-8"}, "line 2: The text is not UTF-8"),
    ],
    ids=range(25),
)
def test_a_bad_file_is_refused_with_its_place_and_cause(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.data
def test_stars_templates_are_read_with_their_slots():
    texts = {macro.title: macro.text for macro in read(STAR_TEMPLATES.read_bytes())}
    assert texts["ride_provide_driver_details"] == "Your driver will be [driver name]."
    assert not any("{" in text for text in texts.values())
