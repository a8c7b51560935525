"""What a trained workspace suggests, on the invented sample and on tiny histories."""

import random
from itertools import combinations

import pytest
from support.helpers import chat, conversations, texts, trained

from rejoinder import InputError
from rejoinder.evaluation.suggestions import cases
from rejoinder.sample import invent_history
from rejoinder.text.meaning import negations_and_numbers, polarity
from rejoinder.text.overlap import CLOSE, word_f1
from rejoinder.text.tokens import words


@pytest.fixture(scope="module")
def replayed(shop):
    unseen = cases(conversations(invent_history(150, seed=1)))
    return [(request, sent, shop.suggest(request, always=True)) for request, sent in unseen]


def test_it_suggests_what_agents_go_on_to_send(replayed):
    close = [max(word_f1(s.text, sent) for s in shown) >= CLOSE for _, sent, shown in replayed]
    assert sum(close) / len(close) > 0.7


def test_confidence_is_the_chance_of_being_close(replayed):
    pairs = [(s.confidence, word_f1(s.text, sent) >= CLOSE) for _, sent, ss in replayed for s in ss]
    for band in ([p for p in pairs if p[0] < 0.35], [p for p in pairs if p[0] >= 0.35]):
        assert abs(sum(said - was for said, was in band) / len(band)) < 0.1


def test_suggestions_come_best_first_and_differ(replayed):
    for _, _, shown in replayed:
        assert 1 <= len(shown) <= 3
        assert shown == sorted(shown, key=lambda suggestion: -suggestion.confidence)
        for a, b in combinations(texts(shown), 2):
            assert word_f1(a, b) < 0.9 or negations_and_numbers(a) != negations_and_numbers(b)


def test_it_speaks_on_the_teams_subjects(shop, replayed):
    assert sum(bool(shop.suggest(request)) for request, _, _ in replayed) > 0.8 * len(replayed)


def test_a_small_history_speaks_on_what_few_have_said(shop):
    assert shop.suggest("My tent arrived damaged")
    assert shop.suggest(chat("Where is my parcel?", "Which order is it?", "Sure, order 48213907"))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  ",
        "🙂🙂",
        "asdf qwer zxcv",
        "Где мой заказ?",
        "Who painted the Sistine Chapel ceiling?",
    ],
)
def test_it_is_silent_on_the_rest_unless_told_otherwise(shop, text):
    assert shop.suggest(text) == []
    assert len(shop.suggest(text, always=True)) == 3


def test_a_megabyte_of_text_is_answered(shop):
    assert shop.suggest("My parcel has not arrived. " * 40_000, always=True)


def test_the_language_holds_when_the_last_message_is_a_number(shop):
    spanish = chat("Hola, mi paquete no ha llegado", "¿Me indica su número de pedido?", "48213377")
    english = chat("Hi, my parcel has not arrived", "What is your order number?", "48213377")
    common = {"el", "la", "su", "de", "le", "en", "tu", "gracias"}
    for request, is_english in ((spanish, False), (english, True)):
        shown = texts(shop.suggest(request, always=True))
        assert [common.isdisjoint(words(text)) for text in shown] == [is_english] * 3


def test_a_question_answered_both_ways_gets_both(tmp_path):
    yes = [
        "Yes, it is in stock.",
        "Yes, plenty left on the shelves.",
        "We ship those this afternoon.",
    ]
    records = [chat("Is the tent in stock?", reply) for reply in yes * 15]
    records += [chat("Is the tent in stock?", "Sorry, it is not in stock.")] * 4
    records += [chat("Where is my parcel?", "It left our depot yesterday.")] * 20
    shown = texts(trained(tmp_path, records).suggest("Is the tent in stock?"))
    assert sorted(map(polarity, shown)) == [-1, 1, 1]


def test_paraphrases_do_not_stand_side_by_side(tmp_path):
    replies = ["thanks Ana.", "Thank you Ana", "Thanks so much, Ana!", "Which size is it?"]
    records = [
        chat("Here it is", r, customer=f"Ana {'BCD'[i % 3]}x") for i, r in enumerate(replies * 6)
    ]
    shown = texts(
        trained(tmp_path, records, model="bm25").suggest("Here it is", True, model="bm25")
    )
    assert sorted(text.lower()[:5] for text in shown) == ["thank", "which"]


def test_it_continues_a_run_without_repeating_it(tmp_path):
    first, second = "I have reset your password.", "Look for the link in your inbox."
    started = chat("I am locked out", first)
    whole = {"messages": [*started["messages"], {"role": "agent", "text": second}]}
    workspace = trained(tmp_path, [whole, chat("Late parcel", "It left our depot.")] * 15)
    assert texts(workspace.suggest("I am locked out"))[0] == first
    shown = texts(workspace.suggest(started))
    assert shown[0] == second
    assert first not in shown


def test_the_subject_counts(tmp_path):
    answers = {"Invoice": "Your invoice is attached.", "Boots": "They run half a size small."}
    records = [chat("See above", reply, subject=subject) for subject, reply in answers.items()]
    workspace = trained(tmp_path, records * 15)
    for subject, reply in answers.items():
        assert workspace.suggest(chat("See above", subject=subject))[0].text == reply


def test_languages_without_spaces(tmp_path):
    answers = {
        "我的快递还没到": "包裹已经在派送途中",
        "我想退货退款": "七天内可以申请退货",
        "ลืมรหัสผ่าน": "กรุณาตั้งรหัสใหม่",
    }
    rng = random.Random(0)
    records = [chat(rng.choice(["", "!"]) + q, a) for q, a in [*answers.items()] * 12]
    workspace = trained(tmp_path, records)
    assert workspace.suggest("快递怎么还没到", always=True)[0].text == "包裹已经在派送途中"
    assert texts(workspace.suggest("ฉันลืมรหัสผ่าน", always=True)) == ["กรุณาตั้งรหัสใหม่"]


def test_notes_and_bots_never_become_replies(tmp_path):
    hidden = [{"role": role, "text": "Flag as difficult"} for role in ("note", "bot", "system")]
    record = {"messages": chat("Hi", "How can I help?")["messages"] + hidden}
    assert texts(trained(tmp_path, [record] * 5).suggest("Hi")) == ["How can I help?"]


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model(tmp_path):
    workspace = trained(tmp_path, invent_history(40), seed=5)
    workspace.train(seed=5)
    workspace.train(seed=6)
    manifests = sorted(workspace.path.glob("models/smart-reply/*/manifest.json"))
    a, b, c = (path.read_bytes() for path in manifests)
    assert a == b != c


def test_rank_scores_any_text(shop):
    fits, other = shop.rank("I forgot my password", ["Here is a reset link.", "The tent is green."])
    assert fits > other
    assert shop.rank(chat("Hi", candidates=[])) == []
    with pytest.raises(InputError, match="candidates"):
        shop.rank(chat("Hi"))


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "No conversation was found"),
        ([chat("Anyone there?")] * 5, "no agent replies"),
        ([chat("Hi", word) for word in ("One", "Two", "Three", "Four", "Five")], "--min-customers"),
    ],
)
def test_a_history_with_nothing_to_offer_says_why(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        trained(tmp_path, records)


@pytest.mark.parametrize("model", ["smart-reply", "tfidf", "bm25"])
@pytest.mark.parametrize(
    "messages", [chat("Hi", "Hello")["messages"], chat("", "Hello")["messages"][1:]]
)
def test_a_single_conversation_is_enough_when_privacy_allows(tmp_path, model, messages):
    workspace = trained(tmp_path, [{"messages": messages}], model=model, min_customers=1)
    assert texts(workspace.suggest("Hi", always=True, model=model)) == ["Hello"]


def test_it_speaks_on_a_message_that_it_was_trained_on(tmp_path):
    workspace = trained(tmp_path, [chat(f"help {i}", "We are on it.") for i in range(12)])
    for text in ("help 3", "help"):
        assert texts(workspace.suggest(text)) == ["We are on it."]


def test_two_canned_wordings_of_one_answer_are_not_both_shown(shop):
    shown = texts(shop.suggest("My rain jacket is covered in mud, can I machine wash it?"))
    assert sum("30°C" in text for text in shown) == 1


def test_a_customer_who_has_signed_is_neither_asked_for_her_name_nor_given_a_title(tmp_path):
    question, request = "My parcel has not arrived.", "May I have your full name?"
    names = ["Okafor", "Lindqvist", "Baptiste", "Nakamura", "Kowalczyk", "Oyelaran"]
    records = [
        chat(question, request, f"Tom {name}", f"Thank you for waiting, Mr. {name}.")
        for name in names
    ]
    workspace = trained(tmp_path, records * 3)
    signed = chat(f"{question}\n\nKind regards,\nAna Ruiz")

    def shown(record, **fields):
        return texts(workspace.suggest(record | fields, always=True))

    assert shown(signed) == ["Thank you for waiting, [title] Ruiz."]
    assert not any("Mr" in text for text in shown(signed, typed="Thank you for waiting, "))
    assert request in shown(signed, typed="May I ")
    assert request in shown(chat(f"{question}\n\nThanks,\nAna"))
    # In a chat, the history shows whether the team asks all the same.
    assert request in shown(chat(f"I am Ana Ruiz. {question}", customer="Ana Ruiz"))
