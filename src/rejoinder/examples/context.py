"""What a ranker sees of a conversation: a few short fields, however long the conversation is."""

from collections.abc import Sequence
from typing import NamedTuple

from rejoinder.core.conversation import Message
from rejoinder.text.tokens import clip

_MAX_LENGTH = 1000
_MAX_RECENT = 24
_MAX_RUN = 4
_MAX_SAID = 7
_MIN_OPENING_LENGTH = 40  # Shorter than this, it is a greeting and the request is still to come.


class Context(NamedTuple):
    """Each field is a few texts. A run is one side's messages in a row; bots count as agents."""

    latest: tuple[str, ...]  # the customer's latest run
    opening: tuple[str, ...]  # the customer's opening request
    subject: tuple[str, ...]
    earlier: tuple[str, ...]  # the customer's run before the latest
    asked: tuple[str, ...]  # the agent's run that the latest answers
    begun: tuple[str, ...]  # what the agent has sent since the latest
    said: tuple[str, ...]  # what the agent has said so far
    turn: tuple[str, ...]  # how far along the conversation is

    @classmethod
    def of(cls, messages: Sequence[Message], subject: str | None = None) -> "Context":
        public = [m for m in messages if m.role in ("customer", "agent", "bot") and m.text.strip()]
        runs: list[list[str]] = [[]]  # newest first, the agent's at even indexes
        said, was_customer = [], False
        for message in public[: -_MAX_RECENT - 1 : -1]:
            text, is_customer = message.text, message.role == "customer"
            if len(text) > _MAX_LENGTH:
                text = clip(text, _MAX_LENGTH)
            if is_customer != was_customer:
                runs.append([])
                was_customer = is_customer
            runs[-1].append(text)
            if not is_customer:
                said.append(text)
        begun, latest, asked, earlier = [
            tuple(run[_MAX_RUN - 1 :: -1]) for run in [*runs[:4], [], [], []][:4]
        ]
        return cls(
            latest=latest,
            opening=_opening(public),
            subject=(clip(subject, _MAX_LENGTH),) if subject else (),
            earlier=earlier,
            asked=asked,
            begun=begun,
            said=tuple(reversed(said[:_MAX_SAID])),
            turn=(
                f"message {min(len(public), _MAX_RECENT)}",
                f"run {min(len(runs), 16)}",
                f"begun {len(begun)}",
                f"latest {len(latest)}",
            ),
        )

    def followed_by(self, paragraph: str) -> "Context":
        """Return the context once the agent has written one more paragraph of the same reply."""
        text = clip(paragraph, _MAX_LENGTH)
        begun, said = (*self.begun, text)[-_MAX_RUN:], (*self.said, text)[-_MAX_SAID:]
        turn = (*self.turn[:2], f"begun {len(begun)}", *self.turn[3:])
        return self._replace(begun=begun, said=said, turn=turn)

    @property
    def awaits_reply(self) -> bool:
        return bool(self.latest) and not self.begun

    @property
    def just_said(self) -> tuple[str, ...]:
        return self.asked + self.begun

    @property
    def recent(self) -> tuple[str, ...]:
        """The last few messages in order, for rankers that read one text."""
        return self.subject + self.earlier + self.asked + self.latest + self.begun


def _opening(messages: Sequence[Message]) -> tuple[str, ...]:
    texts: list[str] = []
    for message in messages[:8]:
        if message.role == "customer":
            texts.append(clip(message.text, _MAX_LENGTH))
            if sum(map(len, texts)) >= _MIN_OPENING_LENGTH:
                break
    return tuple(texts)
