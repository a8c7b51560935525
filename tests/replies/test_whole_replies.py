"""No fragment is offered, and a procedure is offered whole or not at all."""

from dataclasses import replace

import pytest
from support.helpers import chat, conversations, numbered, texts, trained

from rejoinder.core.conversation import Request
from rejoinder.core.draft import Draft
from rejoinder.core.rules import Rules
from rejoinder.core.template import Curation, Template
from rejoinder.drafting.filter import DraftFilter
from rejoinder.examples.history import History
from rejoinder.policy import Audience, Policy
from rejoinder.privacy.admission import admit, group_by_wording
from rejoinder.replies.build.pooling import build_pool
from rejoinder.replies.pool import Pool
from rejoinder.reply import Reply, as_reply

QUESTION = "I forgot my primary password"
STEPS = "Try this:\n\n- open the security settings\n\n- press the start over button"
WARNING = "This erases all account passwords."
THINGS = ["kettle", "lantern", "saddle", "trumpet", "walnut", "pillow", "ladder", "marble"]


def own_words(i):
    """Return a paragraph that went to one customer, and is longer than a lead-in."""
    return f"The {THINGS[i]} that you wrote about is a good deal older than the rest of our range."


def emails(*bodies):
    return [chat(QUESTION, f"{own_words(i)}\n\n{body}") for i, body in enumerate(bodies)]


def pool_of(records):
    uses = group_by_wording(History.of(conversations(numbered(records))).examples)
    return build_pool(uses, admit(uses, 3), {}, None)


def offered(records):
    pool = pool_of([*records, *[chat("Is it free?", "Yes.")] * 3])
    return {reply.text for reply in pool.replies} - {"Yes."}


def test_a_procedure_is_one_reply_with_its_warning():
    assert offered(emails(*[f"{STEPS}\n\n{WARNING}"] * 3)) == {f"{STEPS}\n\n{WARNING}"}


def test_a_warning_in_unlisted_words_stays_with_the_steps_that_it_always_follows():
    whole = "Toimi näin:\n\n- avaa asetukset\n\n- paina nollaa\n\nKaikki salasanat katoavat."
    assert offered(emails(*[whole] * 3)) == {whole}


def test_steps_are_not_offered_alone_when_their_warning_is_too_rare_to_offer():
    assert offered(emails(*[STEPS] * 4)) == {STEPS}
    assert offered(emails(*[STEPS] * 4, f"{STEPS}\n\n{WARNING}")) == set()


def test_only_the_warned_steps_are_offered_where_agents_sent_both():
    records = [*[chat(QUESTION, STEPS)] * 5, *[chat(QUESTION, f"{WARNING}\n\n{STEPS}")] * 3]
    assert offered(records) == {f"{WARNING}\n\n{STEPS}"}


def test_steps_whose_warning_came_as_the_next_message_are_not_offered_alone():
    record = chat(QUESTION, STEPS)
    record["messages"].append({"role": "agent", "text": WARNING})
    assert STEPS not in offered([record] * 3)


def test_headings_and_signatures_are_no_replies():
    assert offered(emails(*["Is the cable plugged in?\n\nSupport desk"] * 3)) == {
        "Is the cable plugged in?"
    }


def test_an_older_pool_loses_its_fragments_and_cut_steps_and_gains_marks():
    old = ["Try this:", "1. Open it\n2. Press the Reset button", "Delete the folder.", "Yes."]
    pool = pool_of([chat("?", text) for text in ("One.", "Two.", "Red.", "Blue.") for _ in "abc"])
    saved = replace(pool, replies=[*map(Reply, old)]).save()
    del saved.config["has_whole_procedures"]
    loaded = Pool.load(saved)
    kept = [(r.text, r.check) for r, w in zip(loaded.replies, loaded.weights, strict=True) if w]
    assert kept == [("Delete the folder.", True), ("Yes.", False)]


def test_only_a_leads_approval_lets_a_fragment_through():
    approved = Template("a", "See [link]", "Link", "approved", "added")
    policy = Policy(Curation((approved,)))
    assert policy.resolve(as_reply(approved))
    assert not policy.resolve(Reply("Try this:"))


def test_a_lead_in_within_a_past_answer_does_not_hide_it():
    policy = Policy(Curation(rules=Rules(blocked_phrases=("cheap",))))
    assert policy.allows(STEPS, Audience(None, None, None))


def test_drafts_are_whole_and_marked():
    drafts = [Draft(text, 0) for text in ("See [link]", "Try this:", "Delete the folder.")]
    shown = DraftFilter(Policy(), (), ()).allowed(Request.of(QUESTION), drafts)
    assert [(draft.text, draft.check) for draft in shown] == [("Delete the folder.", True)]


@pytest.mark.slow
def test_a_trained_workspace_offers_the_whole_procedure_marked(tmp_path):
    whole = f"{STEPS}\n\n{WARNING}"
    records = [*emails(*[whole] * 4), *[chat(QUESTION, "Have a look at these steps:")] * 6]
    workspace = trained(tmp_path, records)
    shown = workspace.suggest(QUESTION, always=True)
    assert [(s.text, s.check) for s in shown] == [(whole, True)]
    assert all(WARNING in text for text in texts(workspace.answers(QUESTION, always=True).tickets))


@pytest.mark.slow
def test_feedback_does_not_bring_back_steps_without_their_warning(tmp_path):
    whole, other = f"{STEPS}\n\n{WARNING}", "Please bring the laptop to our repair counter."
    workspace = trained(tmp_path, [chat(QUESTION, whole)] * 6)
    (offer,) = workspace.suggest(QUESTION, always=True)
    for i, text in enumerate([other] * 6 + [STEPS] * 8):
        request = chat(QUESTION, id=f"new-{i}") | {"agent": ["Ana", "Bo"][i % 2]}
        workspace.feedback(request | {"outcome": "edited", "suggestion": offer.id, "text": text})
        shown = texts(workspace.suggest(QUESTION, always=True))
        assert STEPS not in shown
    assert {*shown} == {whole, other}


@pytest.mark.slow
def test_a_history_of_fragments_alone_suggests_nothing(tmp_path):
    workspace = trained(tmp_path, [chat(QUESTION, "Try this:")] * 6)
    assert workspace.suggest(QUESTION, always=True) == []
