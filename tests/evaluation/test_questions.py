from dataclasses import replace

import pytest
from support.helpers import chat, conversations

from rejoinder import Suggestion
from rejoinder.evaluation.questions import FrequentQuestion, unanswered
from rejoinder.evaluation.suggestions import cases, replay_case

KNOWN, NOVEL = "Our warehouse ships within two days.", "The engraver charges extra for that."
PEOPLE = ["Ana Ruiz", "Tom Okafor", "Mei Lindqvist", "Ravi Dubois"]


def listed(records, confidence=0.5):
    """Replay with a model that always suggests KNOWN."""
    held_out = conversations(records)
    results = [
        replay_case(lambda *_: [Suggestion("", KNOWN, confidence)], replace(request, id=c.id), sent)
        for c in held_out
        for request, sent in cases([c])
    ]
    return unanswered(held_out, results, 0.12, ())


def test_wordings_of_one_question_are_grouped_and_the_commonest_comes_first():
    engraving = ["Can you engrave a ring?"] * 2 + ["Is ring engraving possible?", "Engraved rings?"]
    records = [chat("Do you sell gift vouchers?", NOVEL)] * 3 + [chat(q, NOVEL) for q in engraving]
    records += [chat("Can you engrave a ring?", KNOWN), chat("Who founded the company?", NOVEL)]
    assert listed(records) == (
        FrequentQuestion("Can you engrave a ring?", 4, 5, ("c6", "c5", "c4", "c3")),
        FrequentQuestion("Do you sell gift vouchers?", 3, 3, ("c2", "c1", "c0")),
    )


def test_a_close_suggestion_is_no_help_if_it_stays_silent():
    records = [chat("When does my parcel ship?", KNOWN)] * 3
    assert listed(records) == ()
    assert [question.count for question in listed(records, confidence=0.05)] == [3]


@pytest.mark.parametrize(
    "records",
    [
        [chat("Can you engrave a ring?", "One moment please.")] * 4,
        [chat("Can you engrave a ring?", NOVEL, customer="Ana Ruiz") for _ in range(4)],
        [chat("Can you engrave a ring?", reply) for reply in [NOVEL] * 3 + [KNOWN] * 9],
    ],
    ids=["a pleasantry was the reply", "one customer", "mostly answered well"],
)
def test_what_is_not_listed(records):
    assert listed(records) == ()


@pytest.mark.parametrize(
    "answer",
    ["yes", "Ana Ruiz", "4471902", "Gold membership level", "My order number is 4471902", "ok?"],
)
def test_bare_answers_are_not_questions(answer):
    assert listed([chat("When does my parcel ship?", KNOWN, answer, NOVEL)] * 4) == ()


def test_personal_details_are_cut():
    text = "Can you engrave a ring for {} with {} and send the proof to {}@example.com?"
    mottos = ["quokka", "bumblebee", "snookums", "pumpkin"]
    records = [
        chat(text.format(name, motto, motto), NOVEL, customer=name)
        for name, motto in zip(PEOPLE, mottos, strict=True)
    ]
    assert [q.text for q in listed(records)] == [
        text.format("[full name]", "…", "@").replace("@@example.com", "[email address]")
    ]


def test_a_long_message_is_shown_by_its_question():
    story = "I visited your lovely boutique during the spring festival with several cousins. " * 4
    records = [chat(f"{story}Can you engrave a ring? Thanks!", NOVEL)] * 3
    assert [question.text for question in listed(records)] == ["Can you engrave a ring?"]


@pytest.mark.parametrize("question", ["戒指可以刻字吗？", "Можно сделать гравировку на кольце?"])
def test_other_scripts(question):
    assert [q.text for q in listed([chat(question, NOVEL)] * 3)] == [question]
