"""Which answer is proposed for each problem, and what is said about it."""

from datetime import date, timedelta

import numpy as np
import pytest
from support.helpers import chat
from support.tickets import FIXES, HELP, many, one_of_each, ticket

from rejoinder.answers.articles import ArticleIndex
from rejoinder.answers.build import build_index
from rejoinder.answers.build.pairs import read_pairs
from rejoinder.answers.encoder import digest
from rejoinder.answers.index import AnswerIndex
from rejoinder.core.answer import Article
from rejoinder.core.arrays import Ragged
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.templates.problems import Likeness
from rejoinder.templates.proposals import from_answer, propose

RETURNS = "How long is the window for returning a kettle?"
WINDOW = "The window for returning a kettle is {} days from delivery, with its box and receipt."


def index_of(records):
    return build_index([*read_pairs([*map(Conversation.from_record, records)])], {})


def daily(name, *threads, start=date(2026, 1, 1)):
    return [
        ticket(f"{name}-{i}", *texts, day=start + timedelta(i)) for i, texts in enumerate(threads)
    ]


def proposed(name, *threads):
    """Return the proposals that come from these threads, amid tickets on other things."""
    found = propose(index_of(many(30) + daily(name, *threads)))
    return [template for template in found if template.problem.sources[0].startswith(name)]


def test_each_problem_gets_one_proposal_and_the_most_asked_comes_first():
    found = propose(index_of(many(40) + daily("more", *[FIXES["oven"]] * 3)))
    assert len(found) == len(FIXES)
    assert [template.problem.asked for template in found] == [7] + [4] * 9
    question, fix = FIXES["oven"]
    first = found[0]
    assert (first.state, first.origin) == ("proposed", "answer")
    assert first.title == first.problem.question == question.rstrip(".")
    assert first.text.startswith(fix)
    assert all(source.startswith(("oven", "more")) for source in first.problem.sources)


def test_a_count_keeps_the_most_asked():
    index = index_of(many(43))
    assert [template.problem.asked for template in propose(index, count=3)] == [5, 5, 5]
    assert propose(index, count=0) == []


def test_a_good_answer_may_rest_on_one_ticket():
    assert {t.text for t in propose(index_of(one_of_each()))} == {fix for _, fix in FIXES.values()}


@pytest.mark.parametrize(
    "records", [[], daily("a", ("My lamp flickers.", "Which bulb model fits?"))]
)
def test_nothing_is_proposed_without_answers(records):
    assert propose(index_of(records)) == propose(AnswerIndex.empty()) == []


def test_wordings_are_grouped_and_the_answer_that_others_agree_with_wins():
    fix = "Tighten the bulb in its socket, and swap the dimmer for one that suits diodes."
    (found,) = proposed(
        "lamp",
        ("Hello, why does my desk lamp flicker?", fix),
        (
            "The lamp flickers on its lowest setting.",
            "Swap the dimmer, and tighten the bulb in its socket.",
        ),
        ("My desk lamp is flickering badly. Mail ann@example.org.", f"{fix} Cheap ones buzz."),
        (
            "Why does my desk lamp flicker?",
            "Storms upset the mains supply across whole streets in winter.",
        ),
    )
    assert "dimmer" in found.text
    assert found.problem.asked == 4
    asked = [found.title, *found.problem.wordings]
    assert "Why does my desk lamp flicker?" in asked
    assert len(asked) == len({*asked}) > 1
    assert all("flicker" in wording and "[" not in wording for wording in asked)


@pytest.mark.parametrize(
    "reply",
    [
        "Which bulb, socket and dimmer model does the lamp have?",
        f"{HELP}/lamp-flicker-dimmer-guide",
        "For a flickering lamp with a dimmer and diodes, the cure goes as follows:",
    ],
)
def test_what_cannot_stand_alone_is_not_proposed_however_often_it_was_sent(reply):
    assert not proposed("lamp", *[("Why does my desk lamp flicker?", reply)] * 6)


def test_a_procedure_stays_whole_with_its_warning():
    steps = (
        "Careful: this erases every saved recipe.\n\n1. Unplug the cooker.\n"
        "2. Hold the start key.\n3. Plug it in. Is the screen lit?"
    )
    reply = f"Hello,\n\n{steps}\n\nDid that solve the fault?"
    (found,) = proposed("cooker", *[("How do I reset my pressure cooker?", reply)] * 4)
    assert found.text == steps


def test_a_chat_is_answered_behind_a_request_for_the_name_and_over_several_messages():
    def thread(name):
        return (
            "Hi!",
            "Hello, how can I help you?",
            "What does engraving a teapot cost?",
            "May I have your full name?",
            name,
            "One moment please. Engraving is free on steel teapots.",
            "ok",
            "Glass ones cannot be engraved. Is there anything else I can help you with?",
        )

    (found,) = proposed("teapot", *map(thread, ["Ann Okafor", "Raj Patel", "Mia Larsen"]))
    assert found.title == "What does engraving a teapot cost?"
    assert found.text == "Engraving is free on steel teapots.\nGlass ones cannot be engraved."


def test_like_questions_with_their_own_answers_stay_apart():
    paint = (
        "How do I remove paint from my leather boots?",
        "Brush off the flakes, then dab with turpentine.",
    )
    gum = (
        "How do I remove gum from my leather boots?",
        "Rub peanut butter in, and scrape after ten minutes.",
    )
    found = proposed("boots", paint, gum, paint, gum, paint)
    assert [(t.title, t.text) for t in found] == [paint, gum]
    assert [template.problem.asked for template in found] == [3, 2]


def test_one_answer_is_not_proposed_twice():
    fix = "Unplug it for a minute, then hold the power key until the light blinks."
    questions = "My radio has frozen.", "The doorbell camera is offline."
    assert len(proposed("reset", *[(question, fix) for question in questions * 3])) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (WINDOW.format(30), WINDOW.format(14)),
        (
            "A used kettle can be returned to any branch.",
            "A used kettle cannot be returned to any branch.",
        ),
    ],
)
def test_after_a_change_of_policy_the_newer_side_is_proposed(old, new):
    (found,) = proposed("returns", *[(RETURNS, old)] * 8, *[(RETURNS, new)] * 3)
    assert found.text == new
    assert found.problem.asked == 11
    (other,) = found.problem.disagreements
    assert (other.text, other.conversation, other.date) == (old, "returns-7", "2026-01-08")


def test_one_slip_is_shown_but_does_not_win():
    usual, slip = WINDOW.format(30), WINDOW.format(3)
    (found,) = proposed("returns", *[(RETURNS, usual)] * 6, (RETURNS, slip))
    assert found.text == usual
    assert [other.text for other in found.problem.disagreements] == [slip]


def test_facts_about_different_things_do_not_disagree():
    threads = [
        (f"How long does {kind} shipping take?", f"Our {kind} shipping takes {days} working days.")
        for kind, days in [("standard", 5), ("express", 2)] * 3
    ]
    found = proposed("shipping", *threads)
    assert {(t.title, t.text) for t in found} == {*threads}
    assert not any(template.problem.disagreements for template in found)


def test_lately_is_counted_from_the_historys_own_end():
    old = daily("old", *[FIXES["oven"]] * 3, start=date(2015, 1, 1))
    (found,) = propose(index_of(old + daily("new", *[FIXES["oven"]] * 2, start=date(2016, 1, 1))))
    assert (found.problem.asked, found.problem.asked_lately) == (5, 2)


def test_lately_is_the_last_quarter_of_an_undated_history():
    topics = ["oven"] * 5 + ["iron"] * 2 + ["oven"]
    found = propose(index_of([chat(*FIXES[topic], id=str(i)) for i, topic in enumerate(topics)]))
    assert [(t.problem.asked, t.problem.asked_lately) for t in found] == [(6, 1), (2, 1)]


def test_the_article_that_says_the_same_is_named():
    articles = [Article(id, id, f"{HELP}/{id}", " ".join(FIXES[id])) for id in ("oven", "iron")]
    found = propose(index_of(many(30)), ArticleIndex(articles, {}))
    covered = {t.problem.sources[0].partition("-")[0]: t.problem.article for t in found}
    assert covered == dict.fromkeys(FIXES) | {"oven": "oven", "iron": "iron"}


@pytest.mark.parametrize(
    "threads",
    [
        [
            (
                "Wie entkalke ich meinen Wasserkocher?",
                "Kochen Sie Essig mit Wasser auf und spülen Sie zweimal nach.",
            ),
            (
                "Warum klemmt der Hebel am Toaster?",
                "Krümel blockieren den Magneten, bitte die Schublade leeren.",
            ),
        ],
        [
            ("水壶里的水垢怎么清除？", "把白醋和清水一起煮开，静置一夜后冲洗两遍。"),
            ("面包机的按钮卡住了怎么办？", "碎屑挡住了磁铁，请抽出托盘并倒过来摇晃。"),
        ],
    ],
)
def test_other_languages_are_grouped_by_their_words(threads):
    found = propose(index_of(daily("t", *threads * 3)))
    assert {(t.title, t.text, t.problem.asked) for t in found} == {(*pair, 3) for pair in threads}


def test_any_past_answer_becomes_a_proposal():
    index = index_of([*one_of_each(), ticket("odd", "?!", "Which bulb, socket and dimmer is it?")])
    first, last = (from_answer(index, index.answer(row, 1).id) for row in (0, len(index) - 1))
    assert (f"{first.title}.", first.text) == FIXES["kettle"]
    assert (first.state, first.origin, first.problem.sources) == ("proposed", "answer", ("kettle",))
    assert last.text == "Which bulb, socket and dimmer is it?"
    assert last.title
    with pytest.raises(InputError, match="No past answer"):
        from_answer(index, "nothing")


@pytest.mark.parametrize("ending", ['{\n  "retries": 3\n}', "make"])
def test_code_at_the_end_is_kept(ending):
    reply = f"The firmware must be rebuilt with more retries. Enter this in its folder:\n\n{ending}"
    (found,) = proposed("hub", *[("Why does my hub drop its connection?", reply)] * 4)
    assert found.text == reply


def test_questions_that_share_no_words_are_grouped_by_their_vectors():
    fix = "Tighten the bulb in its socket, and swap the dimmer for one that suits diodes."
    threads = [("My lamp flickers.", fix), ("The light keeps blinking.", fix)] * 2
    pairs = [*read_pairs([*map(Conversation.from_record, many(30) + daily("lamp", *threads))])]
    topics = [*FIXES, "lamp"]
    vectors = {
        digest(text): 127 * np.eye(len(topics), dtype=np.int8)[topics.index(topic)]
        for pair in pairs
        for topic in [pair.conversation.id.partition("-")[0]]
        for text in (pair.question.text, pair.answer)
    }
    first = propose(build_index(pairs, vectors))[0]
    assert (first.text, first.problem.asked) == (fix, 4)
    assert {*first.problem.questions} == {"My lamp flickers", "The light keeps blinking"}


@pytest.mark.parametrize(
    "reply",
    [
        "Your screenshot shows a cheap dimmer, which upsets the diodes in that bulb.",
        "Please post the dimmer's model, and the wattage printed on the bulb's socket.",
        "Auf dem Bildschirmfoto ist ein billiger Dimmer, der die Dioden der Lampe stört.",
    ],
)
def test_talk_about_one_ticket_is_not_proposed(reply):
    assert not proposed("lamp", *[("Why does my desk lamp flicker?", reply)] * 6)


def test_comparing_texts_leaves_their_terms_as_they_were():
    terms = Ragged.of([[7, 7, 3], [3, 9]], np.uint32)
    Likeness.of(terms, None)
    assert [list(terms.row(i)) for i in range(2)] == [[7, 7, 3], [3, 9]]
