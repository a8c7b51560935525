"""Spotting remarks on a customer's health, family or travels, however often they recur.

"Enjoy your trip" is a remark from a shoe shop and a standard reply from an airline. So a topic
is judged by whether the team also speaks of it in the course of business.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from rejoinder.text.languages import pattern
from rejoinder.text.tokens import fold, sentences


class Topic(NamedTuple):
    business: re.Pattern[str]  # the words of a trade; a remark only beside a sentiment
    private: re.Pattern[str]  # a remark whenever it is said of the customer
    is_intimate: bool  # sympathy about it is no standard reply, even in that trade


_HEALTH = Topic(
    pattern(r"\b<remarks.health_trade>s?\b"),
    pattern(r"\b<remarks.health_private>s?\b"),
    is_intimate=True,
)
_FAMILY = Topic(
    pattern(r"\b<remarks.family_trade>s?\b"),
    pattern(
        r"\b<remarks.relatives>(?!<remarks.not_after_relative>)s?\b|\b<remarks.family_private>s?\b"
    ),
    is_intimate=True,
)
_TRAVEL = Topic(
    pattern(r"\b<remarks.travel_trade>s?\b"),
    pattern(r"\b<remarks.travel_private>s?\b"),
    is_intimate=False,
)
TOPICS = (_HEALTH, _FAMILY, _TRAVEL)

_SENTIMENT = pattern(r"\b<remarks.sentiments>s?\b")
_OF_THE_CUSTOMER = pattern(r"\b<remarks.you>s?\b")
_MIN_TRADE_SHARE = 0.05  # of all customers; a topic raised with so many is the team's business


def business_of(replies: Iterable[tuple[str, Collection[str]]]) -> set[Topic]:
    """Return the topics of a team's trade, from its replies and the customers that each went to."""
    everyone: set[str] = set()
    told: defaultdict[Topic, set[str]] = defaultdict(set)
    for reply, customers in replies:
        everyone.update(customers)
        for topic in _trades(reply):
            told[topic].update(customers)
    return {
        topic for topic, theirs in told.items() if len(theirs) >= _MIN_TRADE_SHARE * len(everyone)
    }


def _trades(text: str) -> set[Topic]:
    """Return the topics that a reply speaks of as business."""
    return {
        topic
        for sentence in _sentences(text)
        for topic in TOPICS
        if topic.business.search(sentence) and not _SENTIMENT.search(sentence)
    }


def remarked_on(text: str) -> Iterator[Topic | None]:
    """Yield, for each personal remark, the trade that would excuse it, or None if none would."""
    for sentence in _sentences(text):
        is_felt = bool(_SENTIMENT.search(sentence))
        if is_felt or _OF_THE_CUSTOMER.search(sentence):
            for topic in TOPICS:
                if topic.private.search(sentence):
                    yield None if is_felt and topic.is_intimate else topic
                elif is_felt and topic.business.search(sentence):
                    yield topic


def confided_in(text: str) -> set[Topic]:
    """Return the topics on which a customer says something private, such as "my wife is ill"."""
    folded = fold(text)
    return {topic for topic in TOPICS if topic.private.search(folded)}


def _sentences(text: str) -> list[str]:
    return [each.rstrip().rstrip(".!?。") for each in sentences(fold(text), run_on=True)]
