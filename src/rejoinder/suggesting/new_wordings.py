"""Admitting the wordings that agents write as they work, by the same rules as in training."""

from collections.abc import Sequence

from rejoinder.conversation import Conversation
from rejoinder.examples.history import History
from rejoinder.privacy import Privacy
from rejoinder.suggesting.admission import admit
from rejoinder.suggesting.guards import guarded
from rejoinder.suggesting.paraphrases import are_near_duplicates
from rejoinder.suggesting.pool import Reply
from rejoinder.suggesting.pooling import witnesses
from rejoinder.text.remarks import remarked_on


def admit_new(conversations: Sequence[Conversation], privacy: Privacy) -> list[Reply | None]:
    """Return, for each conversation, the reply that its agent's message may be suggested as.

    So few conversations cannot show that a personal topic is the team's trade, so none passes.
    """
    examples = History.of(conversations, privacy=privacy).examples
    uses = witnesses(examples)
    leading = (uses[i][0] for i in admit(uses, privacy.min_customers)) if uses else ()
    replies = [
        guarded(e.reply, sorted(e.fills), []) for e in leading if not any(remarked_on(e.reply))
    ]
    found: dict[str, Reply] = {}
    for example in examples:
        own = Reply(example.reply, [], [])
        for reply in sorted(replies, key=lambda reply: reply.id != own.id):
            if are_near_duplicates(own, reply):
                found.setdefault(example.conversation, reply)
    return [found.get(conversation.id) for conversation in conversations]
