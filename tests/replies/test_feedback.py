from itertools import count, cycle

import pytest
from support.helpers import changeable, chat, numbered, on_both, texts, trained, write
from support.postgres import stored_bytes

from rejoinder import InputError, Workspace
from rejoinder.sample import invent_history

ASKED = [
    "Can I return these boots?",
    "How do I return the boots I bought?",
    "I would like to return my boots",
    "Is it possible to return boots that don't fit?",
]
OLD = "Returns are free within 30 days."
NEW = "We now take returns for 60 days: book a pickup at https://example.com/pickup."
LATE, DEPOT = "Where is my parcel?", "Parcels leave our depot before noon."
IDS = (f"ticket-{number}" for number in count())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    records = [chat(question, OLD) for question in ASKED] * 25 + [chat(LATE, DEPOT)] * 40
    return trained(tmp_path_factory.mktemp("use"), records)


@pytest.fixture
def team(original, tmp_path):
    return changeable(original, tmp_path)


def first(workspace, question, agent=None):
    return workspace.suggest(chat(question) | {"agent": agent})[0].text


def send(workspace, question, agent, text, **fields):
    """Ask for suggestions, and send `text`: as one of them, or by editing the first."""
    request = {"id": next(IDS)} | chat(question, **fields) | {"agent": agent}
    shown = workspace.suggest(request, always=True)
    chosen = next((s for s in shown if s.text == text), shown[0])
    outcome = {"outcome": "used" if chosen.text == text else "edited", "text": text}
    workspace.feedback(
        request | outcome | {"suggestion": chosen.id, "shown": [s.id for s in shown]}
    )


def change_the_answer(workspace, agents, uses=10):
    for _, question, agent in zip(range(uses), cycle(ASKED[:3]), cycle(agents), strict=False):
        send(workspace, question, agent, NEW)


@pytest.mark.parametrize("agents", [["Ana", "Ben"], ["Ana", "Ben", "Cy", "Di", "Ed"]])
@pytest.mark.slow
def test_a_changed_answer_comes_first_within_ten_uses(team, agents):
    for agent in agents * 10:  # The old answer has its own feedback to overcome.
        send(team, ASKED[0], agent, OLD)
    change_the_answer(team, agents)
    for reader in (team, Workspace(team.path)):
        assert [first(reader, question, "Newcomer") for question in ASKED] == [NEW] * 4
        assert first(reader, LATE, "Ana") == DEPOT
    team.train()
    assert first(team, ASKED[0]) == NEW


@on_both
def test_one_agent_changes_only_their_own_ranking(team):
    before = [team.suggest(chat(ASKED[0]) | {"agent": agent}) for agent in ("Ben", None)]
    change_the_answer(team, ["Ana"], uses=30)
    assert first(team, ASKED[0], "ana") == NEW
    assert [team.suggest(chat(ASKED[0]) | {"agent": agent}) for agent in ("Ben", None)] == before
    assert team.train().conversations == 140
    assert [first(team, ASKED[0], agent) for agent in ("Ana", "Ben")] == [NEW, OLD]


def test_a_use_with_other_words_counts_as_an_edit(team):
    used = {"outcome": "used", "suggestion": team.suggest(ASKED[0])[0].id, "text": NEW}
    team.feedback(*(chat(ASKED[0], id=next(IDS)) | used | {"agent": agent} for agent in "ABC" * 3))
    assert first(team, ASKED[0]) == NEW


@on_both
def test_repeating_one_conversation_teaches_nothing_more(team):
    private = {"outcome": "shown", "text": "Your locker opens with blue heron."}
    long = chat("My locker is stuck", "Which one?", "The tall one by the pool")
    team.feedback(*(long | private | {"agent": agent} for agent in "ABCD"))
    assert private["text"] not in texts(team.suggest(long, always=True))
    retried = chat(LATE, id="t1") | {"outcome": "dismissed", "shown": [team.suggest(LATE)[0].id]}
    team.feedback(retried)
    once = team.suggest(LATE)
    team.feedback(retried, retried)
    assert team.suggest(LATE) == once


def test_a_templates_uses_stay_with_it(team):
    old = team.suggest(ASKED[0])[0].id
    team.templates.edit(old, text=NEW)
    macro = team.templates.add("Gift wrapping is free.")
    for agent in "AB" * 3:
        team.feedback(chat(ASKED[0]) | {"agent": agent, "outcome": "shown", "text": NEW})
        send(team, "Is gift wrapping free?", agent, macro.text)
    assert team.suggest(ASKED[0])[0].id == old
    team.templates.remove(macro.id)
    team.train()
    assert macro.text not in texts(team.suggest("Is gift wrapping free?", always=True))


def test_an_answer_to_a_new_question_is_learned(team):
    question, answer = "Do you sell gift vouchers?", "Vouchers are under Gifts in the menu."
    assert team.suggest(question) == []
    for agent in ["Ana", "Ben"] * 2:
        sent = {"agent": agent, "outcome": "shown", "text": answer}
        team.feedback(chat(question, id=next(IDS)) | sent)
    assert texts(team.suggest(question)) == [answer]
    assert texts(team.suggest(chat(question, typed="Vouchers ar"))) == [answer]
    assert team.suggest("Who painted the Sistine Chapel?") == []


@on_both
def test_dismissals_lower_a_suggestion(team):
    before = team.suggest(LATE)[0]
    for agent in ["Ana", "Ben"] * 2:
        team.feedback(chat(LATE) | {"agent": agent, "outcome": "dismissed", "shown": [before.id]})
    assert team.suggest(LATE)[0].confidence < 0.6 * before.confidence


def test_asking_and_showing_change_nothing(team):
    before = team.suggest(LATE)
    for agent in ["Ana", "Ben"] * 5:
        team.suggest(chat(LATE) | {"agent": agent})
        team.feedback(chat(LATE) | {"agent": agent, "outcome": "shown", "shown": [before[0].id]})
    assert team.suggest(LATE) == before
    assert team.train().conversations == 140


@on_both
def test_curation_binds_what_was_learned(team):
    change_the_answer(team, ["Ana", "Ben"])
    team.rules.block("example.com/pickup")
    assert first(team, ASKED[0]) == OLD
    team.rules.unblock("example.com/pickup")
    learnt = team.suggest(ASKED[0])[0].id
    team.templates.edit(learnt, text="Returns take 90 days.")
    assert first(team, ASKED[0]) == "Returns take 90 days."
    team.templates.block(learnt)
    assert {NEW, "Returns take 90 days."}.isdisjoint(texts(team.suggest(ASKED[0], always=True)))


@pytest.mark.slow
def test_no_customers_text_or_details_are_learned(team):
    for i, name in enumerate(["Zelda Quarr", "Yusuf Pell", "Xena Ortiz", "Wim Nagel"] * 2):
        question, agent = f"{ASKED[0]} My card is 4111 1111 1111 1111", "AB"[i % 2]
        reply = f"Hi {name.split()[0]}, a label for order 7700{i}213 is in your inbox."
        send(team, question, agent, reply, customer=name)
        send(team, ASKED[0], agent, "Your divorce lawyer rang about these.", customer="Zelda Quarr")
        send(team, ASKED[0], agent, "I hope your surgery goes well.", customer=name)
    assert b"4111 1111" not in stored_bytes(team)
    for _ in range(2):
        shown = texts(team.suggest(chat(ASKED[0], customer="Vic Lang"), always=True))
        assert "Hi Vic, a label for order [order number] is in your inbox." in shown
        assert not [t for t in shown if "divorce" in t or "surgery" in t or "boots" in t]
        team.train()


def test_feedback_feeds_training_once(team, tmp_path):
    for number in range(4):
        send(
            team,
            "Are you open on Sunday?",
            "AB"[number % 2],
            "We open on Sundays too.",
            id=f"t{number}",
        )
    assert team.train("bm25").conversations == 144
    assert team.suggest("Open Sunday?", True, model="bm25")[0].text == "We open on Sundays too."
    later = [chat("Are you open on Sunday?", "We open on Sundays too.", id="t0")]
    team.import_files(write(tmp_path / "later.jsonl", later))
    assert team.train("bm25").conversations == 141


def test_bad_feedback_stores_none_of_the_batch(team):
    good = chat("A theremin?") | {"outcome": "shown", "text": "No theremins."}
    for bad, remedy in [
        ({"outcome": "liked"}, "used, edited"),
        ({"outcome": "used"}, "suggestion"),
        ({"outcome": "edited", "suggestion": "a"}, "text"),
        ({"outcome": "used", "suggestion": "nonesuch"}, "no suggestion"),
        ({"outcome": "shown", "event_id": "e" * 129}, "UUID"),
        *(({"outcome": "shown", "completed": n}, "whole number") for n in (-1, 1.5, True, 10**9)),
        ({"outcome": "shown", "inserted": [{"kind": "poem", "text": "Hi"}]}, "article, draft"),
        ({"outcome": "shown", "inserted": [{"kind": "draft", "text": "Hi"}] * 21}, "at most 20"),
    ]:
        with pytest.raises(InputError, match=remedy):
            team.feedback(good, chat(LATE) | bad)
    assert b"theremin" not in stored_bytes(team)


@pytest.mark.parametrize("what", [{"customer": "Zelda Quarr"}, {"conversation": "t-zq"}], ids=str)
@on_both
@pytest.mark.slow
def test_forgetting_reaches_feedback_and_templates(team, tmp_path, what):
    hers = chat("My theremin broke", "We mend theremins.", customer="Zelda Quarr", id="t-zq")
    team.import_files(write(tmp_path / "hers.jsonl", [hers]))
    team.train(min_customers=1)
    (mined,) = [t for t in team.templates.mine(3) if t.usage.examples == ("t-zq",)]
    team.templates.approve(mined.id)
    send(team, "My theremin broke", "Ana", "Which theremin is it?")
    send(team, "And its aerial", "Ana", "Aerials too.", customer="Zelda Quarr", id="t-zq")
    assert len(list(team.export(customer="Zelda Quarr"))) == 2
    assert team.forget(**what).erased == 1
    send(team, "And its aerial", "Ana", "Aerials too.", customer="Zelda Quarr", id="t-zq")
    assert not [t for t in (b"theremin", b"Zelda", b"t-zq", b"erial") if t in stored_bytes(team)]
    assert set(texts(team.templates.list())) == {OLD, DEPOT}


def test_the_first_model_after_the_demos_learns_from_everything(tmp_path):
    workspace = trained(tmp_path, invent_history(60), model="bm25")
    workspace.import_files(write(tmp_path / "own.jsonl", numbered([chat(LATE, DEPOT)] * 40)))
    summary = workspace.train("bm25")
    assert (summary.conversations, summary.comparison) == (40, None)


@pytest.mark.slow
def test_a_worse_model_does_not_take_over_and_can_be_rolled_back(tmp_path):
    history = invent_history(260)
    workspace = trained(tmp_path, history[:200], model="bm25")
    before = workspace.suggest(LATE, model="bm25")
    with pytest.raises(InputError, match="no earlier"):
        workspace.rollback("bm25")
    workspace.import_files(write(tmp_path / "new.jsonl", numbered(history)[200:]))
    refused = workspace.train("bm25", match="response")
    assert (refused.version, refused.conversations) == (None, 260 - 26)
    assert refused.comparison.new < refused.comparison.current
    assert workspace.suggest(LATE, model="bm25") == before

    workspace.train("bm25", match="response", force=True)
    assert workspace.suggest(LATE, model="bm25") != before
    assert workspace.rollback("bm25") == "0001"
    assert workspace.suggest(LATE, model="bm25") == before
    accepted = workspace.train("bm25")
    assert (accepted.version, accepted.comparison.conversations) == ("0003", 26)
    assert workspace.rollback("bm25") == "0001"


def test_a_question_that_is_only_a_bounce_is_kept_with_its_reply(team):
    bounce = "Delivery has failed to these recipients or groups: bo@example.org"
    team.feedback({"id": "bounced"} | chat(bounce) | {"outcome": "dismissed", "text": NEW})
    assert bounce.encode() in stored_bytes(team)
