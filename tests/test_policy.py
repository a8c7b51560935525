"""One policy decides alike for a list of replies, for one reply, and for a free text."""

import numpy as np
import pytest

from rejoinder.core.conversation import Request
from rejoinder.core.rules import Rules, StopTopic
from rejoinder.core.template import Curation, Scope, Template
from rejoinder.policy import Audience, Policy
from rejoinder.reply import Reply, as_reply, unapproved

SALES, BILLING = Audience("sales", None, "en"), Audience("billing", None, "en")
APPROVED = Template("a", "Your refund is on its way.", "", "approved", "added")
EDITED = Template("e", "Returns are free for 60 days.", "", former=("Returns take a month.",))
SCOPED = Template("s", "Invoices are under Account.", "", origin="added", scope=Scope(("billing",)))
BLOCKED = Template("b", "Use the spring voucher at checkout.", "", "blocked")
ESCALATION = Template("x", "A manager will call you.", "", "approved", "added")
TEMPLATES = APPROVED, EDITED, SCOPED, BLOCKED, ESCALATION
RULES = Rules(blocked_phrases=("old shop",), stop_topics=(StopTopic("injury", ("hurt",), "x"),))
POLICY = Policy(Curation(TEMPLATES, RULES))


@pytest.mark.parametrize(
    ("reply", "in_sales", "in_billing"),
    [
        (Reply("The parcel left today."), True, True),
        (as_reply(APPROVED), True, True),
        (as_reply(SCOPED), False, True),
        (as_reply(ESCALATION), False, False),
        (Reply("Please use the spring voucher at checkout!"), False, False),
        (Reply("Visit the old shop."), False, False),
        (unapproved("Please send me your card number.", []), False, False),
    ],
)
def test_every_way_of_asking_gives_the_same_verdict(reply, in_sales, in_billing):
    weights = POLICY.weigh([reply], np.ones(1))
    for audience, expected in ((SALES, in_sales), (BILLING, in_billing)):
        assert (weights(audience)[0] > 0) == expected
        assert (POLICY.resolve(reply, audience) is not None) == expected
        if not reply.asks_secret:
            assert POLICY.allows(reply.text, audience) == expected


def test_an_edited_wording_resolves_to_its_template_and_is_not_shown_as_it_stands():
    assert POLICY.resolve(Reply("Returns take a month"), SALES).text == EDITED.text
    assert not POLICY.allows("Sorry about that. Returns take a month.", SALES)


def test_a_stop_topic_leaves_only_its_escalation():
    topics = POLICY.stop_topics(Request.of("The tent pole hurt my son"))
    assert POLICY.escalation(topics, SALES).text == ESCALATION.text
    assert POLICY.stop_topics(Request.of("The tent pole is bent")) == []


def test_approved_only_mode_allows_nothing_else():
    strict = Policy(Curation(TEMPLATES, Rules(approved_only=True)))
    replies = [Reply("The parcel left today."), as_reply(EDITED), as_reply(APPROVED)]
    assert (strict.weigh(replies, np.ones(3))(SALES) > 0).tolist() == [False, False, True]
