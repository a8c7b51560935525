"""Use and typing saved, for each agent and each template, as feedback has recorded them.

Typing saved is the characters of a sent reply that the agent did not type: those that were inserted
and survived the agent's edits, and those that were taken from grey text. Each counts once.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from rejoinder.core.feedback import InsertionKind
from rejoinder.core.template import State

Help = Literal[InsertionKind, "completion"]
HELP: tuple[Help, ...] = get_args(Help)
Table = Literal["agents", "templates"]


@dataclass(frozen=True)
class AgentUsage:
    agent: str | None  # None for replies that named no agent, and for the whole team
    replies: int
    helped: int  # the replies in which any typing was saved
    characters: int  # of all the replies
    saved: int  # of those characters
    helped_by: dict[Help, int]  # One reply may have had several kinds of help.
    saved_by: dict[Help, int]

    @property
    def share_saved(self) -> float:
        return self.saved / (self.characters or 1)


@dataclass(frozen=True)
class TemplateUsage:
    id: str
    title: str
    state: State
    offered: int  # among the suggestions for a reply
    used: int  # One that was found by search can be used without being offered.
    unchanged: int  # sent as the whole reply, with only its slots filled in
    edited: int
    saved: int  # characters


@dataclass(frozen=True)
class TeamUsage:
    since: str | None  # the first and the last day, in UTC
    until: str | None
    total: AgentUsage
    agents: tuple[AgentUsage, ...]  # those who saved the most come first
    templates: tuple[TemplateUsage, ...]  # likewise
