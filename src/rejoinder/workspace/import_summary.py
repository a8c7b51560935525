"""What an import did, and what it left out."""

from dataclasses import dataclass
from typing import Self

from rejoinder.formats.source import ReadLog


@dataclass(frozen=True)
class Skipped:
    reason: str
    count: int
    places: list[str]  # the first few

    @classmethod
    def all_in(cls, log: ReadLog) -> list[Self]:
        return [cls(why, count, log.places.get(why, [])) for why, count in log.skipped.items()]

    def __str__(self) -> str:
        more = self.count - len(self.places)
        places = [*self.places, *([f"and {more:,} more"] if self.places and more else [])]
        return "\n    ".join([f"Skipped {self.count:,}: {self.reason}", *places])


@dataclass(frozen=True)
class ImportSummary:
    added: int
    updated: int
    unchanged: int
    formats: dict[str, int]  # files, by format
    skipped: list[Skipped]
    agents: dict[str, int]  # messages, for the busiest of those taken for agents
    notices: list[str]
    conflicts: list[str]  # ids of those with a message whose stored text was kept against another

    @property
    def conversations(self) -> int:
        return self.added + self.updated + self.unchanged

    def __str__(self) -> str:
        lines = [f"Files read as {name}: {count:,}" for name, count in self.formats.items()]
        lines.append(
            f"Conversations: {self.added:,} added, {self.updated:,} updated, "
            f"{self.unchanged:,} unchanged."
        )
        if self.agents:
            agents = ", ".join(f"{name:.60} ({count:,})" for name, count in self.agents.items())
            lines.append(f"Taken for agents, with their messages: {agents}")
        elif self.conversations:
            lines.append("Nobody was taken for an agent. Name the team with --agent or --map.")
        return "\n".join([*lines, *map(str, self.skipped), *self.notices])
