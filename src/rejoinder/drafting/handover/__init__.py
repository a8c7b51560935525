"""The extractive hand-over summary: labelled lines that quote what people wrote.

thread.py     who said which sentence, and how much it matters
gist.py       picking those that give the problem, the attempts, the answer and the last word
setting.py    products, versions, errors and the customer's details
promises.py   what the team did, promised or refused, once later turns have had their say
outcome.py    whether it worked, and who is waiting for whom

Cue words come from the language files. A line that they cannot establish is left out.
"""

from collections.abc import Sequence

from rejoinder.core.conversation import Conversation
from rejoinder.drafting.handover import gist, outcome, setting
from rejoinder.drafting.handover.promises import Promises
from rejoinder.drafting.handover.thread import Sentence, Thread, quote

LABELS = (
    "Subject",
    "Customer",  # the problem, and any request that was added or changed later
    "Setting",  # products and versions, as last given
    "Error",
    "Details",  # the customer's identifiers, as last corrected
    "Tried",
    "Quoted by the customer",  # only in a mail's history, so never the team's promise
    "Other customers",  # Their details and results are not the requester's.
    "Bot",  # unless an agent has taken over
    "Agent",
    "Agent did or promised",  # until a promise is kept, replaced, withdrawn or declined
    "Refused or withdrawn",
    "Result",  # the customer's last word on whether it worked
    "Agent asked",  # and the customer has not answered
    "Last from the customer",
    "Note",
    "Status",
)
"""The lines that a summary may have, in order. Each is written as `Label: text`."""


def extract(conversation: Conversation) -> str:
    """Return the lines of `LABELS` that a conversation establishes. No sentence is quoted twice."""
    thread = Thread(conversation)
    promises, result = Promises.of(thread), outcome.Result.of(thread)
    shown: set[str] = set()

    def once(chosen: Sequence[Sentence]) -> str:
        fresh = [*{s.text: s for s in chosen if s.text not in shown}.values()]
        shown.update(s.text for s in fresh)
        return quote(fresh)

    lines = {"Result": once(result.sentences), "Customer": once(gist.problem(thread))}
    lines |= {
        "Subject": ""
        if thread.subject.casefold() in lines["Customer"].casefold()
        else thread.subject,
        "Setting": "; ".join(setting.versions(thread)),
        "Error": setting.error(thread, unless_in=lines["Customer"]),
        "Details": "; ".join(setting.details(thread)),
        "Tried": "; ".join(
            " → ".join(filter(None, map(once, attempt))).removesuffix(".")
            for attempt in gist.attempts(thread, shown)
        ),
        "Quoted by the customer": once(thread.best(thread.latest_run("quoted"), 2)),
        "Other customers": once(thread.best(thread.latest_run("other"), 1)),
        "Agent did or promised": once(promises.standing),
        "Refused or withdrawn": once(promises.refused),
        "Agent": once(gist.answer(thread, promises, result, shown)),
        "Bot": once(gist.bot(thread)),
        "Agent asked": ""
        if result.worked
        else once(thread.best(outcome.open_questions(thread), 2)),
        "Last from the customer": once(gist.last_words(thread, result, shown)),
        "Note": once(thread.best(thread.latest_run("note"), 3)),
        "Status": outcome.status(thread, result),
    }
    return "\n".join(f"{label}: {lines[label]}" for label in LABELS if lines[label])
