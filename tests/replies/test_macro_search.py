import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.core.conversation import Message
from rejoinder.core.template import Template
from rejoinder.examples.context import Context
from rejoinder.replies.sources.macros import MacroSearch

MACROS = [
    Template("a", "Choose a new password with the link that we send you.", "Reset password"),
    Template("b", "You will have the money within ten days.", "Refund", tags=("chargeback",)),
    Template("c", "You can track the parcel on our site.", "Late delivery"),
    Template("d", "Hello [first name], how can I help?", "Opening"),
    Template("e", "You're welcome!", "Closing"),
]


def context(*texts, subject=None):
    roles = ("customer", "agent")
    return Context.of([Message(roles[i % 2], text) for i, text in enumerate(texts)], subject)


def chances(*texts, macros=MACROS, subject=None):
    return MacroSearch(macros).chances(context(*texts, subject=subject))


def among(count):
    draw = random.Random(0)
    vocabulary = ["".join(draw.choices("bcdfgjkqvxz", k=7)) for _ in range(3000)]
    texts = [" ".join(draw.choices(vocabulary, k=12)) for _ in range(count)]
    return (MACROS + [Template(t, f"Can you do that with the {t}?", t[:15]) for t in texts])[:count]


@pytest.mark.parametrize("count", [1, 5, 2000])
def test_chances_mean_the_same_with_few_macros_and_with_many(count):
    search = MacroSearch(among(count))
    assert 0.5 < search.chances(context("I forgot my password, how do I get in?"))[0] <= 0.8
    for text in "What is the weather in Paris?", "Can you do that with the one we have?", "🙂":
        assert search.chances(context(text)).sum() < 0.02


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("lost my pasword", 0),
        ("when am I refunded", 1),
        ("I want a rfeund", 1),
        ("I will start a chargeback", 1),
        ("tracking for my parcels", 2),
        ("Hi there", 3),
        ("Thank you so much!", 4),
    ],
)
def test_endings_typos_tags_and_courtesies_find_their_macro(text, place):
    found = chances(text)
    assert found.argmax() == place
    assert found[place] > 0.3


@pytest.mark.parametrize(
    ("title", "text", "question", "off_topic"),
    [
        ("Rechnung", "Sie ist im Konto.", "Wo ist die Rechnungskopie?", "Wo ist die Katze?"),
        ("Devolución", "Es en la tienda.", "quiero una devolucion", "¿Qué hay en la sopa?"),
        ("Сброс пароля", "Это в профиле.", "Я забыл пароль", "Что это в небе?"),
        ("تتبع الطلب", "في حسابك", "أين طلبي؟", "كيف الطقس في مصر؟"),
        ("开具发票", "您可以在这里下载。", "可以给我发票吗", "您可以唱歌吗"),
        ("返品について", "いつでもできます。", "返品したいです", "天気はどうですか"),
        ("환불 안내", "곧 처리됩니다.", "환불을 원해요", "날씨 어때요?"),
        ("ลืมรหัสผ่าน", "กดลิงก์ได้ครับ", "จำรหัสผ่านไม่ได้", "อากาศดีไหมครับ"),
    ],
)
def test_any_script(title, text, question, off_topic):
    macros = [Template("x", text, title), *MACROS]
    assert chances(question, macros=macros)[0] > 0.4
    assert chances(off_topic, macros=macros).sum() < 0.05


def test_the_latest_message_outweighs_earlier_ones():
    found = chances("I forgot my password", "Try now.", "And my refund?")
    assert found[1] > 0.5 > found[0] > 0


def test_the_subject_speaks_when_the_message_does_not():
    assert chances("Hello", subject="Refund")[1] > 0.5
    assert chances("See above, any news?", subject="Refund")[1] > 0.4


def test_macros_that_fit_equally_share_the_chance():
    first, second = chances("reset my password", macros=[MACROS[0], MACROS[0]])
    assert first == second == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("text", ["How much is a bus pass?", "How was your interview?"])
def test_a_word_that_merely_starts_alike_is_no_match(text):
    macros = [*MACROS, Template("x", "We ship abroad.", "International orders")]
    assert chances(text, macros=macros).sum() < 0.1


def test_a_macro_needs_no_title():
    macros = [Template("x", "Your refund takes ten days.", ""), *MACROS[2:]]
    assert chances("Where is my refund?", macros=macros)[0] > 0.5


def test_another_number_is_no_typo():
    macros = [Template("x", "Restart it.", "E4012"), Template("y", "Unplug it.", "E4013")]
    unmatched, matched = chances("it shows E4013", macros=macros)
    assert unmatched == 0
    assert matched > 0.5


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text(), max_size=4), st.text())
def test_chances_are_chances(texts, question):
    macros = [Template(text, text, text[:9]) for text in texts]
    found = chances(" ".join([question, *texts[:1]]), macros=macros)
    assert found.shape == (len(macros),)
    assert np.all(found >= 0)
    assert found.sum() < 1
