"""Admitting the wordings that agents write as they work, by the same rules as in training."""

from collections.abc import Sequence
from dataclasses import replace

from rejoinder.conversation import Conversation
from rejoinder.examples.history import History
from rejoinder.privacy import Privacy
from rejoinder.suggesting.admission import admit
from rejoinder.suggesting.guards import guarded
from rejoinder.suggesting.pool import Reply
from rejoinder.suggesting.pooling import witnesses
from rejoinder.text.customers import identify_customers
from rejoinder.text.remarks import remarked_on


def admit_new(conversations: Sequence[Conversation], privacy: Privacy) -> list[Reply | None]:
    """Return each conversation's reply with slots, or a paragraph of it, if that is admitted.

    It is always the agent's own text, since a near-duplicate may hold another link. So few
    conversations cannot show that a personal topic is the team's trade, so none passes.
    """
    numbered = [replace(c, id=str(place)) for place, c in enumerate(conversations)]  # Ids recur.
    examples = History.of(numbered, identify_customers(conversations), privacy).examples
    uses = witnesses(examples)
    admitted = {uses[i][0].wording for i in admit(uses, privacy.min_customers)} if uses else set()
    found: dict[str, Reply] = {}
    for example in examples:  # A whole reply comes before its paragraphs.
        if example.wording in admitted and not any(remarked_on(example.reply)):
            found.setdefault(
                example.conversation, guarded(example.reply, sorted(example.fills), [])
            )
    return [found.get(conversation.id) for conversation in numbered]
