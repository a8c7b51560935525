"""A reply that could be shown, and a candidate: a reply with its score."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from rejoinder.core.template import CACHED_TEMPLATES, Template
from rejoinder.privacy.name_cues import name_asked_for
from rejoinder.text.fragments import is_fragment
from rejoinder.text.guard_rails import commits, secrets_asked_for
from rejoinder.text.procedures import deletes
from rejoinder.text.sameness import Wording
from rejoinder.text.slots import IDENTIFIERS, NAMES, SLOT


@dataclass(frozen=True)
class Reply(Wording):
    """Saved models and stored feedback hold these fields by name."""

    fills: list[str] = field(default_factory=list)  # the slots that may be filled in
    sources: list[int] = field(default_factory=list)  # where it was sent, in `Pool.sources`
    check: bool = False  # it asserts, promises or deletes something, and is not approved
    asks_secret: bool = False  # it asks for a card number or a password, and is not approved
    template: str | None = None  # the id of the template that it stands for

    @cached_property
    def id(self) -> str:
        return self.template or self.wording_id

    @cached_property
    def is_fragment(self) -> bool:
        return is_fragment(self.text)

    @cached_property
    def name_asked_for(self) -> str | None:
        return name_asked_for(self.text)


class Candidate(NamedTuple):
    reply: Reply
    confidence: float
    text: str | None = None  # what to show in place of the whole reply, such as a completion


def unapproved(text: str, fills: list[str], sources: list[int] | None = None) -> Reply:
    """Return a reply with the marks that it carries until a lead approves it."""
    return Reply(text, fills, sources or [], *_marks(text))


def as_reply(template: Template) -> Reply:
    """Return a template's reply: the same object for as long as the template is unchanged."""
    return _as_reply(template.id, template.text, template.state == "approved")


@lru_cache(CACHED_TEMPLATES)
def _as_reply(id: str, text: str, is_approved: bool) -> Reply:
    fills = sorted((NAMES | IDENTIFIERS).intersection(SLOT.findall(text)))
    return replace(Reply(text, fills) if is_approved else unapproved(text, fills), template=id)


@lru_cache(maxsize=20_000)  # A generator's pool is marked again at each change of the rules.
def _marks(text: str) -> tuple[bool, bool]:
    """Return `check` and `asks_secret`. Asking for a support PIN is usual, so is only checked."""
    secrets = secrets_asked_for(text)
    return commits(text) or deletes(text) or "pin" in secrets, bool(secrets - {"pin"})
