"""When an approved answer is suggested."""

import pytest
from support.helpers import changeable, chat, texts, trained
from support.tickets import FIXES, FOREIGN, indexed, many, ticket

ASKED = "The wafflemaker smokes whenever I preheat it."
STEPS = "Old batter is burning on the plates.", "Scrub them with baking soda paste, then dry them."
ANSWER = " ".join(STEPS)
REWORDED = "Why does my wafflemaker give off smoke?"
HISTORY = [*many(80), ticket("waffle", ASKED, ANSWER)]


def approved(workspace):
    past = workspace.search("wafflemaker batter").tickets[0]
    return workspace.templates.approve(workspace.templates.from_answer(past.id).id)[0]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("problems"), HISTORY)


@pytest.fixture(scope="module")
def desk(original, tmp_path_factory):
    approved(copy := changeable(original, tmp_path_factory.mktemp("approved")))
    return copy


@pytest.mark.parametrize(
    "asked",
    [
        chat(ASKED),
        chat(REWORDED),
        chat("my wafflemakr is smoking"),
        chat("Batter keeps burning on the plates"),
        chat("Please see above.", subject="Smoking wafflemaker"),
        chat("Hi", "Hello, how can I help you?", REWORDED),
        chat(REWORDED, "May I have your name?", "Ana Ruiz"),
        chat(REWORDED, "One moment, please."),
        chat(*FIXES["kettle"], f"Thanks! {REWORDED}"),
    ],
)
def test_it_comes_while_its_question_is_open(desk, asked):
    assert ANSWER in texts(desk.suggest(asked))


@pytest.mark.parametrize(
    "asked",
    [
        chat(ASKED, ANSWER, "The wafflemaker still smokes. What now?"),
        chat(ASKED, STEPS[0], "Oh.", STEPS[1], "Will that stop the wafflemaker smoking?"),
        chat(ASKED, " ".join(fix for _, fix in [*FIXES.values()][:3]), "Thanks, that helped."),
        chat(FOREIGN),
    ],
)
def test_it_does_not_come_once_sent_or_settled_or_for_another_subject(desk, asked):
    assert ANSWER not in texts(desk.suggest(asked))


def test_it_leaves_the_replies_to_other_questions_alone(original, desk):
    for question, _ in FIXES.values():
        assert texts(desk.suggest(question))[0] == texts(original.suggest(question))[0]


def test_it_takes_the_place_of_the_historys_paraphrase(original, tmp_path):
    lead, (question, fix) = changeable(original, tmp_path), FIXES["kettle"]
    key = lead.templates.from_answer(lead.search("limescale").tickets[0].id).id
    lead.templates.edit(key, text=f"{fix} It works.")
    lead.templates.approve(key)
    assert lead.suggest(question)[0].id == key


@pytest.mark.slow
def test_it_has_a_place_beside_three_sure_stalls(tmp_path):
    stalls = [
        "Let me check that for you now.",
        "Let me check that with sales.",
        "Let me check that in stock.",
    ]
    asked = [question for question, _ in FIXES.values()] * 9
    history = [chat(question, stalls[i % 3]) for i, question in enumerate(asked)]
    history += [ticket(f"w{i}", ASKED, stalls[i], "Thanks.", ANSWER) for i in range(2)]
    approved(workspace := trained(tmp_path, history))
    assert ANSWER in texts(workspace.suggest(ASKED))


def test_scopes_and_rules_hold_for_it(original, tmp_path):
    lead = changeable(original, tmp_path)
    lead.templates.edit(approved(lead).id, inboxes=["Kitchen"])
    assert ANSWER not in texts(lead.suggest(ASKED, True))
    assert ANSWER in texts(lead.suggest(chat(ASKED, inbox="Kitchen")))
    lead.rules.block("baking soda")
    assert ANSWER not in texts(lead.suggest(chat(ASKED, inbox="Kitchen"), True))


@pytest.mark.parametrize("model", ["smart-reply", "bm25"])
def test_words_are_enough_without_a_reply_model_or_its_vectors(tmp_path, model):
    approved(workspace := indexed(tmp_path, HISTORY))
    assert ANSWER in texts(workspace.suggest(REWORDED, model=model))
    assert ANSWER not in texts(workspace.suggest(FOREIGN, model=model))
