"""Spotting remarks on a customer's health, family or travels, however often they recur.

"Enjoy your trip" is a remark from a shoe shop and a standard reply from an airline. So a topic
is judged by whether the team also speaks of it in the course of business.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from rejoinder.text.tokens import fold


class Topic(NamedTuple):
    business: re.Pattern[str]  # the words of a trade; a remark only beside a sentiment
    private: re.Pattern[str]  # a remark whenever it is said of the customer
    is_intimate: bool  # sympathy about it is no standard reply, even in that trade


def _any_of(spaced: str, unspaced: str = "(?!)") -> re.Pattern[str]:
    return re.compile(rf"\b(?=\w)(?:{spaced})s?\b|{unspaced}")


_HEALTH = Topic(
    _any_of(
        "doctor|dentist|clinic|nurse|patient(?=s)|prescription|symptom|pharmacy|medicine|medication"
        "|treatment|health|get well|feel(?:ing)? better|speedy recovery|recover (?:soon|quickly)"
        "|gute besserung|arzt|rezept|médico|médecin|rétablissement|mejores|выздоравливайте|врач",
        "早日康复|医生|お大事に",
    ),
    _any_of(
        r"surgery|(?<=your )(?:operation|recovery(?! [a-z]{4})|diagnosis|accident)|hospital\w*"
        r"|illness|ill(?= |$)(?<=[en] ill)|sick|unwell|cancer|tumou?r|chemo\w*|dialysis|diabet\w+"
        r"|asthma|covid|flu|pneumonia|migraine|stroke|heart attack|depression|anxiety|dementia"
        r"|arthritis|injur(?:y|ies|ed)|(?<!physical )therapy|rehab|disability|miscarriage|ivf"
        r"|pregnan\w+|diagnosed|transplant|(?:broken|sprained|bad) (?:leg|arm|ankle|wrist|hip|back)"
        r"|(?:hip|knee) replacement|krankenhaus|krankheit|cirugía|enfermedad|embarazo|hôpital"
        r"|maladie|grossesse|больниц\w+|болезн\w+",
        "手术|住院|怀孕|手術|入院",
    ),
    is_intimate=True,
)
_FAMILY = Topic(
    _any_of("child|children|kid|baby|family|parent|nursery|pupil|guardian|birthday|anniversary"),
    _any_of(
        r"(?:husband|wife|spouse|fianc[eé]e?|[bg]\w+friend|mother|father|mum|mom|dad|son|daughter"
        r"|sister|brother|aunt|uncle|niece|nephew|cousin|grand(?:ma|pa|mother|father|son|daughter"
        r"|child|children)|twin(?=s))(?!'?s? (?:maiden|day))|newborn|new baby|wedding|divorce"
        r"|funeral|bereavement|condolence|passed away|(?<=your )(?:loss|engagement)|custody"
        r"|ehemann|ehefrau|tochter|sohn|hochzeit|beileid|espos[oa]|hij[oa]|madre|padre|boda"
        r"|mari|épouse|mère|père|mariage|condoléance|муж|жен[аеы]|свадьб\w+|соболезн\w+",
        "丈夫(?<!大丈夫)|妻子|女儿|儿子|婚礼|ご主人|奥様|ご結婚",
    ),
    is_intimate=True,
)
_TRAVEL = Topic(
    _any_of(
        r"flight|trip|travel\w*|journey|hotel|cruise|airport|luggage|baggage|itinerary|boarding"
        r"|safari|flug|reise|vuelo|viaje|voyage|рейс|поездк\w+",
        "航班|旅行|旅途",
    ),
    _any_of(
        r"(?:(?<=your )|(?<=on )|(?<=from ))holiday(?!s| (?:season|order|gift))|vacation|honeymoon"
        r"|(?<=your )(?:trip|cruise|flight)(?= to\b)|abroad(?<=[en] abroad)"
        r"|out of (?:town|the country)"
        r"|away (?:until|till|in|from home)|urlaub|vacaciones|vacances|отпуск\w?",
        "度假|蜜月",
    ),
    is_intimate=False,
)
TOPICS = (_HEALTH, _FAMILY, _TRAVEL)

_SENTIMENT = _any_of(
    r"hope|hoping|wish(?:ing|es)|(?:i|we) wish|sorry (?:to hear|about|for your|that your|your?)"
    r"|congrat\w+|condolence|sympath\w+|enjoy|glad|good luck|best of luck|all the best|my best"
    r"|say h(?:i|ello)|happy(?! to)|safe|have (?:an? \w+|fun)|get well|feel better|speedy"
    r"|hoffe\w*|gute|schönen?|glückwunsch|beileid|espero|disfrut\w+|felicidades|buen|espère|bon"
    r"|bonnes|prompt|félicitation|condoléance|надеюсь|жела\w+|поздравля\w+|выздоравливайте",
    "祝|希望|恭喜|お大事に|おめでとう",
)
_OF_THE_CUSTOMER = _any_of(r"your?|ihre?[mnr]?|dein\w*|su|tu|vo(?:tre|s)|ваш\w*", "[您你ご]")
_TRADE_SHARE = 0.05  # of all customers; a topic raised with so many is the team's business
_SENTENCE = re.compile(r"[^.!?。！？\n]+")


def business_of(replies: Iterable[tuple[str, Collection[str]]]) -> set[Topic]:
    """Return the topics of a team's trade, from its replies and the customers that each went to."""
    everyone: set[str] = set()
    told: defaultdict[Topic, set[str]] = defaultdict(set)
    for reply, customers in replies:
        everyone.update(customers)
        for topic in _trades(reply):
            told[topic].update(customers)
    return {topic for topic, theirs in told.items() if len(theirs) >= _TRADE_SHARE * len(everyone)}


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
    return _SENTENCE.findall(fold(text))
