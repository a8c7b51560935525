"""What one agent's feedback can do to others, how its customers are counted, and what is stored."""

from itertools import count

import pytest
from support.helpers import changeable, chat, on_both, texts, trained

from rejoinder.core.errors import BusyError
from rejoinder.core.feedback import read_feedback
from rejoinder.store import feedback as stored
from rejoinder.store.sqlite import Sqlite
from rejoinder.text.sameness import spelling
from rejoinder.workspace.feedback import record
from rejoinder.workspace.history import TrainingConversations

NAMES = ["Priya Nair", "Mateusz Kowal", "Siobhan Doyle", "Tobias Berg", "Ingrid Holm", "Kwame Osei"]
PAY, LATE = "How can I pay my bill?", "Where is my parcel?"
OLD, DEPOT = "You can pay on the billing page, {}.", "Parcels leave our depot before noon."
NEW = "You can now pay by card at pay.shop.example/now, within 14 days of the order."
MODEL = "bm25"
_ids = count()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    records = [chat(PAY, OLD.format(name.split()[0]), customer=name) for name in NAMES]
    records += [chat(LATE, DEPOT)] * 6
    return trained(tmp_path_factory.mktemp("trust"), records, model=MODEL)


@pytest.fixture
def team(original, tmp_path):
    return changeable(original, tmp_path)


def send(workspace, agent, text, times=1, question=PAY, **fields):
    """Each goes to another conversation, unless `fields` say otherwise."""
    sent = {"agent": agent, "outcome": "shown", "text": text}
    records = [chat(question) | sent | {"id": f"t{next(_ids)}"} | fields for _ in range(times)]
    workspace.feedback(*records, model=MODEL)


def offered(workspace, agent, question=PAY):
    """Suggestions and completions."""
    requests = (chat(question, typed=t) | {"agent": agent} for t in (None, "You can"))
    return {text for r in requests for text in texts(workspace.suggest(r, True, model=MODEL))}


def taught(workspace):
    """What rankers, mining and generators learn from feedback."""
    return [c.messages[-1].text for c in TrainingConversations(workspace._folder) if c.id[0] != "c"]


def rows(workspace):
    with workspace._folder.database().reading() as connection:
        return [row.conversation for row in stored.recorded(connection)]


@pytest.mark.parametrize(
    ("old", "new"),
    [("shop", "evil"), ("pay.shop", "pay-shop"), ("14", "90"), ("card", "cash")],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_one_agent_cannot_change_a_colleagues_words(team, old, new, is_first):
    changed, before = NEW.replace(old, new), offered(team, "Tom")
    send(team, "Mal", changed, 6 * is_first)
    send(team, "Sue", NEW, 3)
    send(team, "Mal", changed, 30)
    assert offered(team, "Tom") == offered(team, None) == before
    assert changed in offered(team, "Mal") and NEW in offered(team, "Sue") - offered(team, "Mal")

    send(team, "Ana", NEW)
    (shown,) = [s for s in team.suggest(PAY, True, model=MODEL) if s.text == NEW]
    send(team, "Ben", None, outcome="used", suggestion=shown.id)
    assert changed not in offered(team, "Tom")
    assert taught(team) == [NEW] * 5


def test_sharing_a_ticket_with_a_colleague_lends_no_support(team):
    send(team, "Mal", NEW, 3)
    send(team, "Mal", NEW, id="shared")
    send(team, "Sue", NEW.replace("shop", "other"), id="shared")
    assert NEW not in offered(team, "Tom")


def test_leaving_the_name_out_makes_no_second_agent(team):
    before = offered(team, None)
    for agent in "Mal", None, "", "?":
        send(team, agent, NEW, 4)
    own = team.suggest(chat(PAY) | {"agent": "Mal"}, model=MODEL)[0]
    send(team, None, own.text, 4, outcome="used", suggestion=own.id)
    assert own.text == NEW
    assert offered(team, None) == offered(team, "Tom") == before
    assert taught(team) == []


def test_text_in_a_slot_is_not_taught(team):
    used = {"outcome": "used", "suggestion": team.suggest(PAY, model=MODEL)[0].id}
    send(team, "Sue", None, **used, **chat(PAY, customer="Vic Lang"))
    send(team, "Mal", OLD.format("pay.evil.example/now"), 30, **used)
    assert {*taught(team)} == {OLD.format("Vic"), OLD.format("[first name]")}


def test_repetition_gains_an_agent_no_weight_in_training(team):
    send(team, "Sue", DEPOT, 10, question=f"Hi! {LATE}")
    send(team, "Ana", DEPOT, 10, question=f"Hi! {LATE}")
    send(team, "Mal", DEPOT, 50)
    assert len(taught(team)) == 10 + 10 + 2


@on_both
def test_anonymous_feedback_is_one_customers(team):
    for agent, name in zip("ABABAB", NAMES, strict=True):
        send(team, agent, NEW, question=f"{name} asked me: {PAY}", id=None)
    send(team, "A", NEW, **chat(PAY, customer="Visitor"), id=None)
    send(team, "A", NEW, **chat(PAY, customer="Vic Lang"), id=None)
    assert NEW not in offered(team, "A")
    send(team, "B", NEW)
    assert NEW in offered(team, "Tom")


def test_anonymous_feedback_is_one_customers_in_training_too(team):
    macro = team.templates.add("Cheques are fine too.")
    for agent, name in zip("ABABAB", NAMES, strict=True):
        send(team, agent, macro.text, question=f"My name is {name}. {PAY}", id=None)
    assert len(taught(team)) == 6
    assert team.train(MODEL).replies == 2


@on_both
def test_a_stricter_rule_withdraws_a_wording_until_it_has_enough_customers(team):
    for agent in "ABAB":
        send(team, agent, NEW)
    assert NEW in offered(team, "Tom")
    team.rules.set(min_customers=6)
    send(team, "A", NEW)
    assert NEW not in offered(team, "Tom") | offered(team, "A")
    assert taught(team) == []
    send(team, "B", NEW)
    assert NEW in offered(team, "Tom")


def test_a_reply_that_a_stricter_training_drops_does_not_live_on_as_feedback(team):
    team.conversations.add(*(chat(PAY, NEW, id=f"c-{i}") for i in range(3)))
    team.train(MODEL)
    team.rules.set(min_customers=5)
    for agent in "AB":
        send(team, agent, NEW, id="c-0")
    assert team.train(MODEL).version
    assert NEW not in offered(team, "A")


@on_both
def test_only_a_true_retry_is_dropped_and_the_summary_says_what_was(team):
    first = chat(PAY, id="t") | {"agent": "Tom", "outcome": "shown", "text": "Let me ask."}
    automatic = "This is an automatic reply. I am out of the office until Monday."
    others = [{"agent": "Sue"}, {"text": "By transfer."}, {"text": automatic}, {"id": "u"}]
    others += [chat("Hello", "Hi", PAY), {"text": None}, {"text": None, "agent": None}]
    team.forget(conversation="c0")
    batch = [first | other for other in [{}, *others] * 2] + [first | {"id": "c0"}]
    summary = record(team._folder, team._state, MODEL, [*map(read_feedback, batch)])
    assert (summary.recorded, summary.retried, summary.forgotten) == (8, 8, 1)
    assert "`forget` keeps them out: 1" in str(summary)
    assert len(rows(team)) == 8 and rows(team)[3].messages[-1].text == automatic


def test_feedback_outwaits_a_busy_database(team, monkeypatch):
    refusals = [BusyError("locked")] * 3

    def writing(database, usual=Sqlite.writing):
        if refusals:
            raise refusals.pop()
        return usual(database)

    monkeypatch.setattr(Sqlite, "writing", writing)
    send(team, "Tom", NEW)
    assert len(rows(team)) == 1 and not refusals


def test_spelling_forgives_only_case_spacing_and_punctuation_between_words():
    assert spelling("Hi,  pay at x.example/Ab.") == spelling("hi pay\nat x.example/Ab")
    assert spelling("你好，请稍等。") == spelling("你好 请稍等")
    assert len({*map(spelling, ["x.example/Ab", "x.example/ab", "1.50", "$1.50", "1,50"])}) == 5
