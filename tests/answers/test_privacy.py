"""What past answers may hold, who may see them, and erasing them."""

import numpy as np
import pytest
import safetensors.numpy
from support.helpers import changeable, chat, conversations, invoke, on_both, texts
from support.lookup_encoder import write_lookup
from support.memory_desk import MemoryDesk
from support.postgres import stored_bytes
from support.serving import serving
from support.tickets import FIXES, article, indexed, many, pages, sources, ticket

from rejoinder import Workspace
from rejoinder.answers.build.pairs import read_pairs
from rejoinder.answers.encoder import digest
from rejoinder.answers.lexical import hashed_terms
from rejoinder.text.tokens import words

KETTLE = FIXES["kettle"][0]
HEATER = "The heater switches itself off."
REMEDIES = {  # by inbox
    "shop": "Blow the dust from every rear vent.",
    "trade": "Bridge the hidden service jumper with a screwdriver.",
    "": "Plug it straight into another mains socket.",
}
HUB = "My hub cannot sync and shows error 0x80AC12."
QUESTION = f"""\
{HUB} I am Oluwaseun Adeyemi, order 48213977.
My wife is in hospital this week. Ring me on +44 20 7946 0321 or write to olu@example.org."""
ANSWER = """\
Hi Oluwaseun,

Error 0x80AC12 was fixed in version 4.12.7. Set the hub to port 8883, as shown at \
https://help.example.com/kb/hub-sync-settings today.
I hope your wife recovers soon.
Your temporary password is Welcome2031 for now. Sign in at \
https://example.com/in?token=k3v9x7q2m8 today.
A spare for order 48213977 is going to 14 Alder Road, Leeds LS6 2AB today. \
My colleague Marguerite will ring +44 20 7946 0321 soon.

Kind regards,
Tobias"""
FACTS = ["0x80AC12", "4.12.7", "port 8883", "https://help.example.com/kb/hub-sync-settings"]
PRIVATE = [
    *("oluwaseun", "adeyemi", "48213977", "7946", "olu@", "wife", "hospital", "welcome2031"),
    *("k3v9x7q2m8", "alder", "ls6", "marguerite", "tobias", "skinflint"),
]
ARTICLES = [
    article("heaters", "Heater switches off", "A heater switches itself off when it overheats."),
    article("warranty", "Warranty", "Every appliance is guaranteed for two years."),
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Tests must not change it."""
    hub = ticket("hub", QUESTION, ANSWER, customer="Oluwaseun Adeyemi", agent="Tobias Frank")
    hub["messages"].insert(1, {"role": "note", "text": "This skinflint broke the hub himself."})
    records = [
        *(ticket(f"{topic}-{i}", *FIXES[topic], inbox="care") for topic in FIXES for i in range(3)),
        *(ticket(name or "none", HEATER, text, inbox=name) for name, text in REMEDIES.items()),
        hub,
    ]
    return indexed(tmp_path_factory.mktemp("desk"), records, ARTICLES)


@pytest.fixture
def workspace(desk, tmp_path):
    return changeable(desk, tmp_path)


def leaked(shown):
    return [secret for secret in PRIVATE if secret in str(shown).casefold()]


def visible(workspace, role="lead", **where):
    """Return the heater's tickets, on which `answers` and `search` must agree."""
    request = chat(HEATER, **where)
    found = {*sources(workspace.answers(request, role=role))}
    assert {*sources(workspace.search("heater", role=role, **where))} == found
    forced = {*sources(workspace.answers(request, always=True, role=role))}
    assert forced & {"shop", "trade", "none"} == found
    return found


@pytest.mark.parametrize("verb", ["answers", "search"])
def test_details_and_remarks_go_and_technical_facts_stay(desk, verb):
    [answer] = getattr(desk, verb)(HUB).tickets
    assert leaked(answer) == []
    assert [fact for fact in FACTS if fact not in answer.text] == []
    assert HUB in answer.question


@pytest.mark.parametrize(
    ("announcement", "code", "stays"),
    [
        ("The old one expired, so I will generate a new promo code for you.", "QWXR6", False),
        ("The old one expired, so I will generate a new promo code for you.", "QWXRT", False),
        ("Open the network settings, and set the security of the hub to this.", "WPA2E", True),
    ],
)
def test_a_code_in_a_message_of_its_own_goes_if_it_may_be_a_voucher(announcement, code, stays):
    record = chat("It does not work at the last step.", announcement)
    record["messages"] += [{"role": "agent", "text": text} for text in (code, "Then try again.")]
    (pair,) = read_pairs(conversations([record]))
    assert (code in pair.answer) == stays


def test_the_index_holds_no_detail_and_none_can_be_searched_for(desk):
    files = (desk.path / "models" / "answers").glob("*/*")
    held = b"".join(path.read_bytes() for path in files)
    assert b"port 8883" in held
    assert [secret for secret in PRIVATE if secret.encode() in held.lower()] == []
    for word in ("Adeyemi", "48213977", "Welcome2031", "hospital", "skinflint"):
        assert sources(desk.search(word)) == []


def test_a_desk_note_has_the_facts_and_no_detail(workspace, monkeypatch):
    memory = MemoryDesk()
    monkeypatch.setattr("rejoinder.workspace.desks.connect", lambda *_: memory)
    workspace.rules.open_inbox()
    memory.add(HUB)
    workspace.watch("memory", "", once=True, model="bm25")
    [(_, note)] = memory.notes
    assert leaked(note) == []
    assert [fact for fact in FACTS if fact not in str(note)] == []


def test_a_past_answer_is_never_suggested_or_completed(workspace):
    workspace.rules.open_inbox()
    for answer in workspace.answers(HEATER).tickets:
        workspace.feedback(chat(HEATER, outcome="inserted", answer=answer.id))
    workspace.train("bm25")
    assert len(workspace.answers(HEATER).tickets) == 3
    requests = [HEATER, *(chat(HEATER, typed=text[:12]) for text in REMEDIES.values())]
    suggested = [t for r in requests for t in texts(workspace.suggest(r, True, model="bm25"))]
    assert suggested
    assert not any(text[12:] in reply for text in REMEDIES.values() for reply in suggested)


@on_both
def test_agents_see_only_the_inboxes_that_are_open(workspace):
    def rules(*arguments):
        done = invoke("-w", workspace.path, "rules", *arguments)
        assert done.returncode == 0, done.stderr
        assert visible(workspace, "lead") == {"shop", "trade", "none"}
        return Workspace(workspace.path)

    assert visible(rules("show"), "agent") == set()
    assert pages(workspace.answers(HEATER, role="agent")) == ["heaters"]
    assert visible(rules("open-inbox", "Shop"), "agent") == {"shop"}
    assert visible(rules("show"), "agent", inbox="trade") == {"shop"}
    assert visible(rules("open-inbox", ""), "agent") == {"shop", "none"}
    assert visible(rules("close-inbox", "shop"), "agent") == {"none"}
    assert visible(rules("open-inbox", "--all"), "agent") == {"shop", "trade", "none"}
    assert visible(rules("close-inbox", "--all"), "agent") == set()


def test_opening_an_inbox_that_no_conversation_has_says_what_to_do(empty):
    empty.conversations.add(chat("Hi", "Hello", id="1"))
    said = invoke("-w", empty.path, "rules", "open-inbox", "Support").stderr
    assert "Inboxes so far: none." in said and "--all" in said


@pytest.mark.slow
def test_an_agents_token_gets_past_answers_only_once_a_lead_opens_the_inbox(workspace):
    agent = {"Authorization": f"Bearer {workspace.tokens.add('Tom Bell').token}"}
    with serving(workspace, "the lead's own token") as server:

        def seen(headers=None):
            asked = {"/v1/answers": chat(HEATER), "/v1/search": {"words": "heater", "team_id": 2}}
            one, other = (
                server.client.post(path, json=body, headers=headers).raise_for_status().json()
                for path, body in asked.items()
            )
            assert one["articles"][0]["id"] == other["articles"][0]["id"] == "heaters"
            ids, others = ({t["conversation"] for t in found["tickets"]} for found in (one, other))
            assert ids == others
            return ids

        def set_open(inboxes, headers=None):
            body = {"open_inboxes": inboxes}
            return server.client.patch("/v1/rules", json=body, headers=headers).status_code

        assert (seen(), seen(agent)) == ({"shop", "trade", "none"}, set())
        assert (set_open(["*"], agent), seen(agent)) == (403, set())
        assert (set_open(["shop"]), seen(agent)) == (200, {"shop"})
        assert seen() == {"shop", "trade", "none"}
        assert (set_open([]), seen(agent)) == (200, set())
        assert server.client.get("/v1/conversations/shop", headers=agent).status_code == 403


def test_a_stop_topic_silences_answers_and_search(workspace):
    workspace.rules.stop("fire", ["smoke"])
    stopped = f"{HEATER} There is smoke."
    for found in (workspace.answers(stopped, always=True), workspace.search(stopped)):
        assert found.tickets == found.articles == ()
    assert visible(workspace) == {"shop", "trade", "none"}


@pytest.mark.parametrize("asides", [0, 5])
def test_an_answer_given_on_a_stop_topic_is_not_shown_for_another_question(workspace, asides):
    """The topic may be raised further into the question than is shown."""
    padding = "It stands in the corner of the lounge, well away from the curtains. " * asides
    question = f"{HEATER} {padding}There is smoke."
    workspace.conversations.add(ticket("fire", question, "Scrape the charred coil clean."))
    workspace.train("bm25")
    assert sources(workspace.search("charred coil")) == ["fire"]
    workspace.rules.stop("fire", ["smoke"])
    assert sources(workspace.search("charred coil")) == []
    assert "fire" not in sources(workspace.answers("The coil is charred.", always=True))


def test_a_blocked_phrase_binds_answers_articles_and_templates(workspace):
    workspace.templates.add("A heater has a service jumper.", approve=True)
    assert workspace.search("heater").templates
    workspace.rules.block("service jumper")
    assert visible(workspace) == {"shop", "none"}
    assert not workspace.search("heater").templates
    workspace.rules.block("overheats")
    assert pages(workspace.answers(HEATER, always=True)) == ["warranty"]
    assert pages(workspace.search("heater")) == []
    workspace.rules.unblock("service jumper")
    assert visible(workspace) == {"shop", "trade", "none"}


def test_a_blocked_wording_is_not_shown_as_a_past_answer(workspace):
    workspace.templates.block(workspace.templates.add(REMEDIES["trade"]).id)
    assert visible(workspace) == {"shop", "none"}
    assert not workspace.search("service jumper").templates


def test_a_templates_scope_binds_the_past_answers_in_its_words(workspace):
    template = workspace.templates.add(REMEDIES["trade"], inboxes=["trade"], approve=True)
    assert visible(workspace, inbox="shop") == {"shop", "none"}
    assert visible(workspace, inbox="trade") == {"shop", "trade", "none"}
    assert not workspace.search("service jumper", inbox="shop").templates
    assert workspace.search("service jumper", inbox="trade").templates[0].id == template.id


def test_a_search_takes_a_desks_numbers_for_a_scope(empty):
    template = empty.templates.add(REMEDIES["trade"], inboxes=["7"], teams=["2"])
    found = empty.search("service jumper", inbox="Trade", inbox_id=7, team_id="2")
    assert [match.id for match in found.templates] == [template.id]
    assert not empty.search("service jumper", inbox_id=7, team_id=3).templates


def test_approved_only_mode_leaves_approved_wordings_and_articles(workspace):
    workspace.templates.add(REMEDIES["shop"], title="Heater", approve=True)
    workspace.templates.add("Every heater needs a yearly check.")
    workspace.rules.set(approved_only=True)
    assert visible(workspace) == {"shop"}
    assert sources(workspace.answers(KETTLE)) == []
    found = workspace.search("heater")
    assert (texts(found.templates), pages(found)) == ([REMEDIES["shop"]], ["heaters"])


def numbers_in(workspace):
    """Return every whole number in the index's arrays, where the hashes are."""
    files = (workspace.path / "models" / "answers").rglob("*.safetensors")
    arrays = (a for path in files for a in safetensors.numpy.load_file(path).values())
    return {n for a in arrays if np.issubdtype(a.dtype, np.integer) for n in a.ravel().tolist()}


@on_both
@pytest.mark.parametrize(
    "what",
    [{"customer": "Zelda Quarrington"}, {"conversation": "ticket-zq"}, {"before": "2024-06-01"}],
    ids=str,
)
def test_forgetting_leaves_no_trace_in_the_index_or_the_votes(tmp_path, what):
    question, answer = "My theremin warbles.", "Retune the theremin with its xylophonic aerial."
    hers = ticket("ticket-zq", question, answer, day="2024-01-01", customer="Zelda Quarrington")
    lookup = write_lookup(tmp_path / "encoder", words(f"{FIXES} retune"))
    workspace = indexed(tmp_path, [hers, *many(10)], encoder=lookup)
    reader = Workspace(workspace.path)
    own, other = (reader.answers(text, always=True).tickets[0] for text in (question, KETTLE))
    assert (own.text, other.question[: len(KETTLE)]) == (answer, KETTLE)
    workspace.feedback(chat(question, outcome="dismissed", answer=other.id, id="ticket-zq"))
    terms = hashed_terms("theremin warbles xylophonic")
    hashes = {*terms, *map(digest, [question, answer, "ticket-zq"])}  # The digests key vectors.
    traces = ["Zelda", "theremin", "xylophonic", "ticket-zq", own.id, *map(str, terms[:2])]

    def left():
        everything = stored_bytes(workspace)
        return [trace for trace in traces if trace.encode() in everything]

    assert (left(), hashes - numbers_in(workspace)) == (traces, set())
    assert workspace.forget(**what).erased == 1
    assert hashes & numbers_in(workspace) == set()
    assert "ticket-zq" not in sources(reader.answers(question, always=True))
    assert "ticket-zq" not in sources(reader.search("retune theremin"))
    assert other.id in [answer.id for answer in reader.answers(KETTLE).tickets]
    assert left() == []


def test_forgetting_takes_the_votes_on_a_customers_answers(workspace):
    """A vote need not name its conversation, and keeps hashes of the question's rarest words."""
    [answer] = workspace.answers(HUB).tickets
    workspace.feedback(chat(QUESTION, outcome="inserted", answer=answer.id))
    traces = [answer.id.encode(), b"%d" % hashed_terms("0x80AC12")[0]]
    assert all(trace in stored_bytes(workspace) for trace in traces)
    workspace.forget(customer="Oluwaseun Adeyemi")
    assert [trace for trace in traces if trace in stored_bytes(workspace)] == []


def test_forgetting_removes_an_index_that_is_too_damaged_to_clean(workspace):
    [path] = (workspace.path / "models" / "answers").glob("*/manifest.json")
    path.write_text("{")
    assert b"port 8883" in stored_bytes(workspace)
    workspace.forget(conversation="hub")
    assert b"port 8883" not in stored_bytes(workspace)
    assert pages(workspace.answers(HEATER)) == ["heaters"]
