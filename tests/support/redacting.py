"""What becomes of a history's replies."""

from rejoinder.examples.history import History
from rejoinder.privacy.admission import admit, group_by_wording
from support.helpers import conversations

CUSTOMERS = ["Ana Ruiz", "Ben Okafor", "Chen Wei", "Dara Novak", "Eli Haddad", "Fay Lund"]


def replies(records):
    """Return each reply, with slots."""
    return [example.reply for example in History.of(conversations(records)).examples]


def pool(records, min_customers=3):
    """Return the replies that may be suggested."""
    uses = group_by_wording(History.of(conversations(records)).examples)
    return {uses[i][0].reply for i in admit(uses, min_customers)}
