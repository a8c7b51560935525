"""What `forget` erased, or would erase."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from rejoinder.core.conversation import Conversation

_SHOWN_LENGTH = 70


@dataclass(frozen=True)
class Listed:
    id: str
    description: str = ""  # Of what goes, only a dry run quotes anything.

    @classmethod
    def of(cls, conversation: Conversation) -> Self:
        own = [message for message in conversation.messages if message.role == "customer"]
        who = dict.fromkeys(part for m in own for part in (m.author, m.contact) if part)
        said = conversation.subject or next((m.text for m in own if m.text), "")
        parts = (conversation.started or "")[:10], ", ".join(who), " ".join(said.split())
        return cls(conversation.id, " | ".join(part[:_SHOWN_LENGTH] for part in parts if part))

    def __str__(self) -> str:
        return f"  {self.id}  {self.description}".rstrip()


@dataclass(frozen=True)
class ForgetSummary:
    erased: int  # conversations, with those that only feedback or `watch` had seen
    dry_run: bool = False
    conversations: tuple[Listed, ...] = ()
    feedback: tuple[Listed, ...] = ()
    votes: int = 0
    templates: tuple[Listed, ...] = ()  # those that are removed or lose words
    rankers: tuple[str, ...] = ()  # those that had learned from them, and are retrained
    generators: tuple[str, ...] = ()  # those that had learned from them, and are removed
    summarizer: bool = False  # A trained one is removed.
    report: bool = False  # The saved one is deleted.
    doubtful: tuple[Listed, ...] = ()  # conversations and feedback that stay, but may be theirs
    resumed: bool = False  # An earlier erasure had been cut short.
    notices: tuple[str, ...] = ()  # on the rankers that are not retrained
    caveat: str | None = None  # what PostgreSQL may still hold

    def __str__(self) -> str:
        lines = [*(self._preview() if self.dry_run else self._outcome())]
        if self.doubtful:
            lines.append(
                "These stay, since all or part of each may be someone else's. "
                "Erase one with `forget --conversation ID`:"
            )
            lines += map(str, self.doubtful)
        return "\n".join([*lines, *self.notices, *filter(None, [self.caveat])])

    def _preview(self) -> Iterator[str]:
        for name in ("conversations", "feedback", "templates"):
            listed = getattr(self, name)
            yield f"{name.capitalize()} that would go: {len(listed):,}."
            yield from map(str, listed)
        removed = [*self.generators, *["the summariser"] * self.summarizer]
        yield f"Votes on past answers that would go: {self.votes:,}."
        yield f"Models that would be retrained: {', '.join(self.rankers) or 'none'}."
        yield f"Models that would be removed: {', '.join(removed) or 'none'}."
        if self.report:
            yield "The saved report would be deleted."

    def _outcome(self) -> Iterator[str]:
        if self.resumed:
            yield "An earlier erasure had been cut short, and is now finished."
        if self.erased or self.feedback or self.votes:
            yield f"Conversations erased: {self.erased:,}. Later imports will leave them out."
            yield f"Feedback erased: {len(self.feedback):,}. Templates: {len(self.templates):,}."
        else:
            yield "Nothing that matches is left to erase."
        if self.rankers and not self.notices:
            yield f"Retrained without them: {', '.join(self.rankers)}."
        for name in self.generators:
            yield (
                f"{name} had learned from them, so it is removed. "
                f"Run `rejoinder train --model {name}`."
            )
        if self.summarizer:
            yield (
                "The summariser may have learned from them, so it is removed. If they were among "
                "its pairs, train it again without them; then run `rejoinder summarize --use DIR`."
            )
