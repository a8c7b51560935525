"""Who sent each template, how often, and when."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from rejoinder.core.template import Template, Usage
from rejoinder.examples.history import Example
from rejoinder.templates.matching import bare, said_by

_EXAMPLES_SHOWN = 5


def usage(templates: Sequence[Template], examples: Sequence[Example]) -> list[Usage]:
    """Count the messages that say each template, whole or in one of their paragraphs."""
    return [summarise(own) for own in uses(templates, examples)]


def uses(templates: Sequence[Template], examples: Sequence[Example]) -> list[list[Example]]:
    """Return the examples that say each template, oldest first, and one at most for a message."""
    by_wording: dict[tuple[str, ...], list[int]] = {}
    for place, example in enumerate(examples):
        by_wording.setdefault(example.wording, []).append(place)
    groups = list(by_wording.values())
    # Paragraphs follow the message that they are part of.
    message_of = list(accumulate(int(not example.is_paragraph) for example in examples))
    found = []
    for said in said_by(templates, [bare(examples[group[0]].reply) for group in groups]):
        places = sorted(place for group in said for place in groups[group])
        messages = {message_of[place]: examples[place] for place in places}
        found.append(sorted(messages.values(), key=lambda example: example.time or ""))
    return found


def summarise(sent: Sequence[Example]) -> Usage:
    conversations = dict.fromkeys(example.conversation for example in reversed(sent))
    return Usage(
        count=len(sent),
        by_agent=dict(Counter(example.agent for example in sent if example.agent).most_common()),
        last_used=sent[-1].time if sent else None,
        examples=tuple(conversations)[:_EXAMPLES_SHOWN],
    )
