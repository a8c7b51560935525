"""What a generator is taught."""

from support.drafting import ANSWERS, RECORDS, SIZES
from support.helpers import chat, conversations

from rejoinder.core.conversation import Message
from rejoinder.drafting.teaching import admitted_only
from rejoinder.examples.dialogues import Dialogues, context_of
from rejoinder.examples.turns import Turn


def test_a_sentence_with_a_rare_word_is_not_taught_nor_its_word_in_the_vocabulary():
    rare = chat("My cat Zbyszek sat on it", "We ship to Norway. Give zbyszek my regards!")
    dialogues = Dialogues.of(conversations([*RECORDS, rare]))
    assert dialogues.turns[-1][-1] == Turn("agent", "We ship to Norway.", is_taught=True)
    assert "zbyszek" not in " ".join(dialogues.common_text()).lower()


def test_a_sentence_for_one_customer_is_not_taught_though_its_words_are_common():
    private = "I have refunded the boots to Sweden instead."
    records = [*RECORDS, *[chat("Why?", f"{private} {ANSWERS[SIZES]}", customer="Ana Ruiz")] * 5]
    dialogues = Dialogues.of(conversations(records))
    assert private in dialogues.turns[-1][-1].text
    assert admitted_only(dialogues, 3).turns[-1][-1].text == ANSWERS[SIZES]
    assert admitted_only(dialogues, 16).turns == []


def test_without_spaces_a_rare_pair_of_common_characters_is_not_taught():
    usual = [chat("你好", "已经发货。请等明天。")] * 3
    dialogues = Dialogues.of(conversations([*usual, chat("你好", "已经发货。明发已天。")]))
    assert dialogues.turns[-1][-1].text == "已经发货。"


def test_a_context_has_the_subject_and_slots_but_no_notes():
    messages = [
        Message("customer", "Write to ana@example.com", author="Ana Ruiz"),
        Message("note", "She is a VIP"),
        Message("bot", "Hello Ana, returns take 30 days."),
    ]
    assert context_of(messages, "Returns", ()) == (
        Turn("customer", "Returns"),
        Turn("customer", "Write to [email address]"),
        Turn("agent", "Hello [first name], returns take 30 days."),
    )
