"""Blocked phrases and stop topics. Every text here is invented."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.text.phrases import Phrases, starter_phrases


@pytest.mark.parametrize(
    ("phrase", "holding", "lacking"),
    [
        ("20% off", "Take 20 %\nOFF today", "120% off, 0.20% off or $20 off"),
        ("sale", "The SALE's on", "wholesale sales"),
        ("SUMMER24", "Use “summer24”.", "SUMMER245"),
        ("$5", "Only $5.", "Only $5.99"),
        ("free shipping", "Our free-shipping offer", "It's free. Shipping is slow"),
        ("example.com/old-help", "https://www.example.com/old-help.", "example.com/old-helper"),
        ("https://x.com/a?b=1", "See http://x.com/a?b=1", "https://x.com/a?b=12"),
        ("https://x.com/help/", "See x.com/help", "https://box.com/help/"),
        ("café", "CAFE\u0301", "cafés"),
        ("a.*(b", "a.*(b", "a and b"),
        ("скидка", "СКИД\u00adКА!", "суперскидка"),
        ("八折", "今天打八折哦", "八个折扣"),
        ("SALE24", "请用ＳＡＬＥ24优惠码", "请用SALE245"),
    ],
)
def test_a_blocked_phrase_is_found_whole(phrase, holding, lacking):
    phrases = Phrases([phrase], inflected=False)
    assert phrases.found_in(holding)
    assert not phrases.found_in(lacking)


@pytest.mark.parametrize(
    ("phrase", "found", "passed"),
    [
        ("injury", "injured, injuries, injure, injruy", "jury, insured"),
        ("sue", "suing, sued, sueing, I'll SUE!", "issue, suede, suit, sure"),
        ("lawyer", "lawyers, my lawyer's, laywer", "layer, lawn"),
        ("attorney", "atorney, attorny, attourney, attorneys", "attorn"),
        ("legal action", "LEGAL  action, legal-actions", "illegal action, legal team action"),
        ("fraud", "fraudulent, fraudsters, fraudulently", "frau, afraid"),
        ("scam", "scammed, scammers", "scan, scampi"),
        ("rat", "rats", "rated, rating, rate"),
        ("police", "the police", "policy, policies, polite"),
        ("hospital", "hospitals, hospitalized", "hospitality"),
        ("court", "courts", "courtesy, courier"),
        ("contract", "contracts", "contact, contacted"),
        ("lesión", "lesiones, lesion", "lesson"),
        ("abogado", "abogada, abogados", "ahogado"),
        ("Anwalt", "Anwälte, meines Anwalts", "Anhalt"),
        ("травма", "травму, травмой", "трава"),
        ("суд", "в суде, судом", "посуда, судьба"),
        ("محامي", "المحامي", "حمام"),
        ("律师", "我要找律师了", "法律老师"),
        ("訴える", "訴えます", "教えます"),
        ("변호사", "변호사를 부르겠습니다", "간호사"),
    ],
)
def test_a_stop_phrase_finds_forms_of_its_words(phrase, found, passed):
    phrases = Phrases([phrase], inflected=True)
    assert [text for text in found.split(", ") if not phrases.found_in(text)] == []
    assert [text for text in passed.split(", ") if phrases.found_in(text)] == []


@pytest.mark.parametrize("inflected", [False, True])
@pytest.mark.parametrize("phrase", ["a chargeback fee", "a charge back fee", "a charge-back fee"])
def test_spacing_matters_to_neither_kind(phrase, inflected):
    found_in = Phrases([phrase], inflected=inflected).found_in
    assert all(map(found_in, ["A chargeback fee?", "a Charge Back fee", "a charge-back fee"]))
    assert not any(map(found_in, ["a charge is back fee", "a surcharge back fee", "a charge fee"]))
    assert found_in("a charged back fee") == found_in("a chargebacks fee") == inflected


@pytest.mark.parametrize("inflected", [False, True])
def test_overlapping_phrases_are_found_and_blank_ones_never(inflected):
    phrases = Phrases(["", " ", "a a b", "a c d", "c e"], inflected=inflected)
    assert phrases.found_in("a a a b")
    assert phrases.found_in("a c e")
    assert not phrases.found_in("a a c")
    assert not phrases.found_in("")


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=20), st.booleans())
def test_any_phrase_is_found_in_a_text_that_quotes_it(text, inflected):
    phrase = f"go {text} on"
    assert Phrases([phrase], inflected=inflected).found_in(f"They said: {phrase}, twice")


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("Injuries", "The kettle burned my hand"),
        ("legal threats", "I'm suing you"),
        ("legal", "Ich gehe zum Anwalt"),
        ("fraud", "There is an unauthorised charge"),
    ],
)
def test_starter_phrases_stop_their_topic_and_not_everyday_messages(topic, message):
    phrases = Phrases(starter_phrases(topic), inflected=True)
    assert phrases.found_in(message)
    assert not phrases.found_in("Hi, I'm Sue. My suede boots came broken: what's your policy?")


def test_other_topics_have_no_starter_phrases():
    assert starter_phrases("shipping") == starter_phrases("") == ()
