"""Changes by two leads at once, and undoing one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from support.helpers import changeable, chat, on_both, trained, write
from support.serving import database_of

from rejoinder import InputError, Workspace
from rejoinder.core.errors import ConflictError
from rejoinder.core.template import Problem, Template
from rejoinder.policy import Silence
from rejoinder.reply import unapproved
from rejoinder.store import curation
from rejoinder.text.sameness import reply_id

LATE, RETURN, MONEY, CARD = (
    "Where is my parcel?",
    "Can I return these boots?",
    "I was charged twice",
    "I want to pay my invoice",
)
GIFT, STOVE = "Could you gift wrap it?", "Why won't my stove light?"
DEPOT = "Parcels leave our depot on working days before noon."
DEPOT_TOO = "Parcels leave our depot on working days, just before noon."
RETURNS = "Returns are free within 30 days."
REFUNDED = "I have refunded the second payment."
ASKS_CARD = "Please send me your card number."
WRAP = "Gift wrapping costs nothing: tick the gift box at checkout."
depot, returns, refunded, asks_card, wrap = map(
    reply_id, [DEPOT, RETURNS, REFUNDED, ASKS_CARD, WRAP]
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    pairs = [(LATE, DEPOT), (RETURN, RETURNS), (MONEY, REFUNDED), (CARD, ASKS_CARD)] * 8
    pairs += [(LATE, DEPOT_TOO)] * 4
    workspace = trained(tmp_path_factory.mktemp("changes"), [chat(*pair) for pair in pairs])
    workspace.templates.mine(proposals=0)
    workspace.templates.add(WRAP, title="Gift wrap")
    workspace.templates.block(asks_card)
    proposals = [
        Template(id, text, asked, state, "answer", problem=Problem(asked, ("c0",)))
        for id, state, asked, text in [
            ("stove", "approved", STOVE, "Close the valve, and dry the igniter."),
            ("free", "proposed", "What does a return cost?", RETURNS),
        ]
    ]
    with database_of(workspace).writing() as connection:
        curation.save(connection, proposals)
    return workspace


@pytest.fixture
def lead(original, tmp_path):
    return changeable(original, tmp_path)


def behaviour(workspace):
    requests = [*map(chat, [LATE, RETURN, MONEY, CARD, GIFT, STOVE]), chat(LATE, typed="Parc")]
    return [workspace.suggest(request, always=True) for request in requests]


def library(workspace):
    states = None, "proposed", "rejected"
    listed = (t for state in states for t in workspace.templates.list(state=state))
    return {t.id: replace(t, changed=bool(t.changed), changed_by=None) for t in listed}


def versions(workspace, *ids):
    return {id: workspace.templates.show(id).version for id in ids}


DECISIONS = {
    "approve": lambda t: t.approve(refunded),
    "approve a blocked one": lambda t: t.approve(asks_card),
    "approve a proposal": lambda t: t.approve("free"),
    "block several": lambda t: t.block(depot, returns, wrap),
    "block a suggestion": lambda t: t.block(reply_id(DEPOT_TOO)),
    "reject": lambda t: t.reject("stove"),
    "review again": lambda t: t.reset("stove"),
    "edit": lambda t: t.edit(wrap, text=DEPOT_TOO),
    "edit and approve": lambda t: (t.edit(depot, text=RETURNS + " Truly."), t.approve(depot)),
    "confine": lambda t: t.edit(depot, inboxes=["Shop"]),
    "add": lambda t: t.add("Your parcel is where the tracking page says."),
    "add what was mined": lambda t: t.add(REFUNDED, approve=True),
    "merge": lambda t: t.merge(wrap, depot, "stove"),
    "remove": lambda t: t.remove(wrap, "stove"),
}


def test_undoing_any_decision_gives_the_same_suggestions(lead):
    before, stored = behaviour(lead), library(lead)
    for name, decision in DECISIONS.items():
        _, undo = lead.templates.as_one_change(decision)
        assert behaviour(lead) != before, name
        lead.templates.undo(undo)
        assert (behaviour(lead), library(lead)) == (before, stored), name
    assert behaviour(Workspace(lead.path)) == before


@on_both
def test_changes_are_undone_in_turn_but_not_over_anothers_or_after_an_erasure(lead):
    stored, templates = library(lead), lead.templates
    steps = ["edit and approve", "merge", "add"]
    undos = [templates.as_one_change(DECISIONS[name])[1] for name in steps]
    with pytest.raises(ConflictError, match="removed or merged"):
        templates.undo(undos[0])
    for undo in reversed(undos):
        templates.undo(undo)
    assert library(lead) == stored

    _, undo = templates.as_one_change(DECISIONS["approve"])
    templates.block(refunded, by="Bo")
    with pytest.raises(ConflictError, match="Bo changed"):
        templates.undo(undo)
    _, undo = templates.as_one_change(DECISIONS["remove"])
    lead.forget(conversation="c0", retrain=False)
    with pytest.raises(ConflictError, match="erased"):
        templates.undo(undo)
    assert "stove" not in templates


@on_both
def test_a_change_from_a_stale_view_is_refused_whole(lead):
    seen, rules = versions(lead, depot, returns, refunded, wrap), lead.rules.show().version
    other = Workspace(lead.path)
    other.templates.edit(returns, text="Returns cost $5.", by="Bo")
    other.templates.merge(wrap, refunded)
    other.rules.block("old offer", by="Bo")
    stored = library(lead)
    for stale in returns, refunded, wrap:
        for change in "approve", "merge", "remove":
            with pytest.raises(ConflictError, match="meanwhile"):
                lead.templates.as_one_change(
                    lambda t: getattr(t, change)(depot, stale),  # noqa: B023
                    {id: seen[id] for id in (depot, stale)},
                )
    with pytest.raises(InputError, match="no proposal"):
        lead.templates.as_one_change(lambda t: (t.edit(depot, text=WRAP), t.reject(depot)))
    assert library(lead) == stored
    with pytest.raises(ConflictError, match="Bo changed the rules"):
        lead.rules.as_seen(rules).set(approved_only=True)
    assert lead.rules.as_seen(lead.rules.show().version).set(approved_only=True).approved_only

    # Of several who saw the same, exactly one is taken.
    barrier, leads = Barrier(3), [lead, other, Workspace(lead.path)]

    def edit(i):
        barrier.wait()
        leads[i].templates.as_one_change(
            lambda t: t.edit(depot, tags=[f"{i}"]), {depot: seen[depot]}
        )

    with ThreadPoolExecutor(3) as pool:
        errors = [future.exception() for future in [pool.submit(edit, i) for i in range(3)]]
    assert sum(isinstance(error, ConflictError) for error in errors) == 2
    assert lead.templates.show(depot).tags == (f"{errors.index(None)}",)


def test_versions_follow_decisions_and_not_counts(lead):
    revision, known = lead.templates.versions()
    assert known == versions(lead, *library(lead))
    assert lead.templates.versions(revision) == (revision, None)
    lead.templates.block(depot)
    _, later = lead.templates.versions(revision)
    assert [id for id in known if known[id] != later[id]] == [depot]
    template = lead.templates.show(returns)
    assert replace(template, usage=replace(template.usage, count=99)).version == known[returns]


def test_rejecting_a_proposal_silences_nothing_as_a_block_would(lead):
    before = behaviour(lead)
    lead.templates.reject("free")
    assert behaviour(lead) == before
    assert [t.id for t in lead.templates.list(state="rejected")] == ["free"]
    assert "free" not in [t.id for t in lead.templates.list()]
    assert lead.templates.reset("free")[0].state == "proposed"
    lead.templates.block("free")
    assert behaviour(lead) != before


def test_a_title_follows_the_text_unless_someone_wrote_it(lead):
    edit = lead.templates.edit
    assert edit(returns, text="Returns are free within 14 days.").title.endswith("14 days")
    assert edit(returns, text="Returns cost $5.", title="Returns").title == "Returns"
    assert edit(returns, text="Sending it back is free.").title == "Returns"
    assert edit("stove", text="Dry the igniter.").title == STOVE


def test_importing_approves_no_edit_that_the_file_lacks(empty, tmp_path):
    path = write(tmp_path / "m.jsonl", [{"title": "Wrap", "text": WRAP}, {"text": RETURNS}])
    empty.templates.import_file(path)
    empty.templates.edit(wrap, text="Gift wrapping costs $9.")
    empty.templates.import_file(path, approve=True)
    assert [empty.templates.show(id).state for id in (wrap, returns)] == ["unreviewed", "approved"]


def test_a_template_says_why_it_is_silent(lead):
    templates, why = lead.templates, lead.templates.why_silent
    assert why(depot) == why(wrap) == []
    templates.block(near := reply_id(DEPOT_TOO))
    assert why(depot) == [Silence("blocked_neighbour", near)]
    templates.reset(asks_card, near)
    assert why(asks_card) == [Silence("asks_secret")]
    templates.edit(near, text="Our courier collects each morning.")
    assert why(depot) == [Silence("replaced", near)]
    lead.rules.block("30 DAYS", "unused")
    assert why(returns) == why("free") == [Silence("blocked_phrase", "30 DAYS")]
    lead.rules.stop("fire", escalation="stove")
    assert why("stove") == [Silence("escalation", "fire")]
    assert why(templates.add("See [link]").id) == [Silence("fragment")]

    policy = lead._state.policy()
    for template in templates.list():
        shown = policy.resolve(unapproved(template.text, []))
        assert (not shown or shown.id != template.id) == bool(why(template.id)), template.text
    lead.rules.set(approved_only=True)
    assert why(wrap) == [Silence("approved_only")]


def test_a_stop_topic_goes_back_to_silence_and_loses_one_phrase(lead):
    lead.rules.stop("disputes", ["chargeback", "charged twice"], escalation="stove")
    assert [s.id for s in lead.suggest("I will charge back my parcel")] == ["stove"]
    lead.rules.stop("Disputes", escalation="")
    assert lead.suggest(MONEY, always=True) == []
    lead.rules.unstop("disputes", "Charged twice", "disputes")
    assert lead.suggest(MONEY)[0].text == REFUNDED
    with pytest.raises(InputError, match="needs a phrase"):
        lead.rules.unstop("disputes", "chargeback")
