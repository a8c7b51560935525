"""Which past replies each template says, and so who sent it, how often and when."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from rejoinder.core.template import Template, Usage
from rejoinder.examples.history import Example
from rejoinder.text.overlap import f1
from rejoinder.text.sameness import NearDuplicateIndex, Wording, as_wording

_EXAMPLES_SHOWN = 5
_SAME_ANSWER = 0.5  # the F1 of the content stems from which a macro gives a proposal's answer


def said_by(templates: Sequence[Template], wordings: Sequence[Wording]) -> list[set[int]]:
    """Return the indexes of the wordings that each template says, or said before an edit."""
    index = NearDuplicateIndex(wordings)
    return [{i for text in t.wordings for i in index.find(as_wording(text))} for t in templates]


def covering_macros(mined: Sequence[Template], macros: Sequence[Template]) -> list[str | None]:
    """Return, for each mined template, the id of the closest macro that says it, if any does."""
    wordings = [Wording(template.text) for template in mined]
    found: list[dict[str, float]] = [{} for _ in mined]
    for macro, indexes in zip(macros, said_by(macros, wordings), strict=True):
        own = Wording(macro.text)
        for i in indexes:
            found[i][macro.id] = f1(own.words, wordings[i].words)
    return [max(scores, key=scores.__getitem__, default=None) for scores in found]


def answering_macros(proposals: Sequence[Template], macros: Sequence[Template]) -> list[str | None]:
    """Return, for each proposal, the id of the closest macro that says much the same, if any."""
    stems = [(macro.id, as_wording(macro.text).content_stems) for macro in macros]
    found = []
    for proposal in proposals:
        own = Wording(proposal.text).content_stems
        scores = {key: score for key, other in stems if (score := f1(own, other)) >= _SAME_ANSWER}
        found.append(max(scores, key=scores.__getitem__, default=None))
    return found


def usage(templates: Sequence[Template], examples: Sequence[Example]) -> list[Usage]:
    """Count the messages that say each template, whole or in one of their paragraphs."""
    return [summarise(own) for own in uses(templates, examples)]


def uses(templates: Sequence[Template], examples: Sequence[Example]) -> list[list[Example]]:
    """Return the examples that say each template, oldest first, and one at most for a message."""
    by_wording: dict[tuple[str, ...], list[int]] = {}
    for i, example in enumerate(examples):
        by_wording.setdefault(example.wording, []).append(i)
    groups = list(by_wording.values())
    # Paragraphs follow the message that they are part of.
    message_of = list(accumulate(int(not example.is_paragraph) for example in examples))
    found = []
    for said in said_by(templates, [Wording(examples[group[0]].reply) for group in groups]):
        indexes = sorted(i for group in said for i in groups[group])
        messages = {message_of[i]: examples[i] for i in indexes}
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
