"""Conversations as plain text, a turn to a line."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rejoinder.core.conversation import ROLES, Message, Role
from rejoinder.text.languages import word_list

_TURN = re.compile(r"^([^\s:：][^\n:：]{0,29})(?:: |：)", re.MULTILINE)
_ROLES: dict[str, Role] = {role: role for role in ROLES}
_ROLES |= dict.fromkeys(word_list("transcripts.customer"), "customer")
_ROLES |= dict.fromkeys(word_list("transcripts.agent"), "agent")

# Each finds the space before a speaker's label, and the label with the space after it.
_BRACKETED = r"[\[<][^\n\]>]{1,30}[\]>]:? ?"
_LABEL = re.compile(rf"(\A|(?:\r?\n){{1,2}})({_BRACKETED}|[^\s:：][^\n:：]{{0,29}}(?:: |：))")
_INLINE_LABEL = re.compile(rf"(\A| )({_BRACKETED}|[^\s:：]{{1,30}}(?:: |：))")
_AROUND_NAME = " :：[]<>#*"
_NUMBERED = re.compile(r"\d|\b[a-z]$")  # Person1, Speaker A
_MAX_SAMPLED = 500


def read_transcript(text: str) -> tuple[Message, ...]:
    """Read lines such as "Customer: ...". Any other text is one message from the customer.

    A speaker who is not named by role is the customer, if there is none yet, or else an agent.
    """
    before, *parts = _TURN.split(text.strip())
    speakers, said = parts[::2], parts[1::2]
    roles = {speaker: _ROLES.get(speaker.lower()) for speaker in speakers}
    if before or not (len(roles) < len(speakers) or any(roles.values())):
        return (Message("customer", text),)
    for speaker, role in roles.items():
        roles[speaker] = role or ("agent" if "customer" in roles.values() else "customer")
    turns = zip(speakers, said, strict=True)
    return tuple(Message(roles[speaker] or "agent", own.strip()) for speaker, own in turns)


@dataclass(frozen=True)
class Layout:
    """How a corpus writes a conversation out."""

    customer: str = "Customer: "
    agent: str = "Agent: "
    separator: str = "\n"
    is_numbered: bool = False  # The first label is for whoever speaks first, of either role.

    @classmethod
    def of(cls, sources: Sequence[str]) -> Self:
        """Infer a layout from the two labels that most sources give their speakers."""
        sample = [text.strip() for text in sources[:: 1 + len(sources) // _MAX_SAMPLED]]
        found = [(_LABEL if "\n" in text else _INLINE_LABEL).findall(text) for text in sample]
        uses = Counter(label for own in found for label in {label: 1 for _, label in own})
        labels = [label for label, count in uses.most_common(2) if count >= len(sample) / 2]
        if len(labels) < 2:  # Where each has other people's names, the roles will pass for names.
            is_named = sum(len(own) > 2 for own in found) > len(sample) / 2
            return cls() if is_named else cls("", "")
        openers = Counter(own[0][1] for own in found if own)
        names = {label: label.strip(_AROUND_NAME).lower() for label in labels}
        ranks = {"customer": 0, None: 1, "agent": 2}
        labels.sort(key=lambda x: (ranks.get(_ROLES.get(names[x]), 1), -openers[x]))
        gaps = Counter(gap for own in found for gap, label in own if gap and label in labels)
        is_numbered = all(_NUMBERED.search(name) for name in names.values())
        return cls(labels[0], labels[1], max(gaps, key=gaps.__getitem__, default=" "), is_numbered)

    def write(self, messages: Sequence[Message], subject: str | None = None) -> str:
        """Write a conversation out, subject first. A note or a bot counts as an agent."""
        labels, spoken = self._labels(messages), _spoken(messages)
        texts = [message.text.strip() for message in spoken]
        if subject and texts:
            texts[0] = f"{subject.strip().rstrip('.')}. {texts[0]}"
        if len(texts) == 1 and not self.customer:
            return texts[0]  # Its own lines may be turns.
        turns = zip(spoken, texts, strict=True)
        return self.separator.join(labels[_side(m)] + " ".join(text.split()) for m, text in turns)

    def with_roles(self, summary: str, messages: Sequence[Message]) -> str:
        """Put "Customer" and "Agent" for labels such as #Person1#, which tell a reader nothing."""
        for side, label in self._labels(messages).items() if self.is_numbered else ():
            if len(name := label.strip(" :：")) > 1:
                summary = summary.replace(name, side.title())
        return summary

    def _labels(self, messages: Sequence[Message]) -> dict[str, str]:
        if self.is_numbered and [*map(_side, _spoken(messages))][:1] == ["agent"]:
            return {"agent": self.customer, "customer": self.agent}
        return {"customer": self.customer, "agent": self.agent}


def _spoken(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.role != "system" and message.text.strip()]


def _side(message: Message) -> str:
    return "customer" if message.role == "customer" else "agent"
