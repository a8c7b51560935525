"""Holding drafts to the policy, the slots and the team's links."""

import pytest
from support.helpers import chat, conversations, texts

from rejoinder import Draft
from rejoinder.core.conversation import Request
from rejoinder.core.template import Curation, Template
from rejoinder.drafting.filter import DraftFilter
from rejoinder.examples.dialogues import Dialogues
from rejoinder.policy import Policy


def test_an_identifier_is_filled_only_where_agents_repeated_the_customers():
    old, new = "Order {} left today.", "A new one is on its way as order {}."
    records = [
        chat(f"My order number is 55500{i}", reply.format(f"{start}{i}"))
        for reply, start, count in ((old, 55500, 30), (new, 77700, 10))
        for i in range(100, 100 + count)
    ]
    dialogues = Dialogues.of(conversations(records))
    drafts = [Draft(reply.format("[order number]"), 0) for reply in (old, new)]
    draft_filter = DraftFilter(Policy(), dialogues.non_name_words, dialogues.fills)
    shown = draft_filter.allowed(Request.of("My order number is 55500999"), drafts)
    assert texts(shown) == [old.format(55500999), new.format("[order number]")]


def test_a_blocked_wording_is_withheld_within_a_draft_and_typed_line_breaks_stay():
    blocked = "Is there anything else I can help you with today?"
    draft_filter = DraftFilter(
        Policy(Curation((Template("1", blocked, "", "blocked", "added"),))), (), ()
    )
    typed = "Sorry about the trouble with those jeans, that sounds annoying.\n\n"
    endings = blocked, f"We will refund the postage to you in full next week. {blocked}", "Bye."
    drafts = [Draft(f"{typed.strip()} {ending}", 0) for ending in endings]
    assert texts(draft_filter.allowed(Request((), typed=typed), drafts)) == [f"{typed}Bye."]


def test_a_draft_with_no_word_is_not_shown():
    drafts = [Draft(text, 0) for text in (".", "[first name].", "Thanks!", "thanks")]
    assert texts(DraftFilter(Policy(), (), ()).allowed(Request.of("Hi"), drafts)) == ["Thanks!"]


@pytest.mark.parametrize(
    "link",
    [
        "https://shop.example/pay/now",
        "https://shop.example/pa",
        "shop.example.org",
        "(www.other.example)",
        "[here](http://localhost/x)",
        "10.0.0.1:8080",
        "help@other.example",
        "магазин.рф",
    ],
)
def test_a_draft_holds_only_links_that_the_team_sent_or_the_agent_typed(link):
    macro = Template("1", "Our terms are at shop.example/terms for all.", "", "new", "added")
    draft_filter = DraftFilter(Policy(Curation((macro,))), (), (), ["https://shop.example/pay"])
    sound = [
        "Go to https://shop.example/pay.",
        "请看shop.example/terms。",
        "It is 4.50, e.g.",
    ]
    drafts = [Draft(text, 0) for text in (f"See {link} today.", *sound)]
    assert texts(draft_filter.allowed(Request.of(f"I saw {link}"), drafts)) == sound
    typed = Request((), typed=f"See {link}")
    assert texts(draft_filter.allowed(typed, drafts[:1])) == [f"See {link} today."]
