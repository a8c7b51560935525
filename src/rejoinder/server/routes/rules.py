"""The lead's rules. Each change answers with the rules as they then stand."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from rejoinder.core.rules import Rules
from rejoinder.server.access import Asker
from rejoinder.server.bodies import JsonRoute
from rejoinder.server.service import Served
from rejoinder.server.shapes import Names, Strict
from rejoinder.workspace.rules import RuleBook

router = APIRouter(prefix="/v1/rules", tags=["Rules"], route_class=JsonRoute)

_VERSION = "The rules' `version` as you read it. If they have changed since, the answer is 409."


@dataclass(frozen=True)
class VersionedRules(Rules):
    version: str = ""


class RulesChange(Strict):
    approved_only: bool | None = None
    least_confidence: float | None = None
    open_inboxes: Names | None = None
    min_customers: int | None = None
    never_personal: list[str] | None = None
    frame_origins: Names | None = None


class Phrase(Strict):
    phrase: Annotated[
        str | Annotated[list[str], Field(min_length=1)], Field(description="One, or a list.")
    ]


class NewStopTopic(Strict):
    name: str
    phrases: list[str] | None = None
    escalation: Annotated[
        str | None, Field(description='A template\'s id, or "" for silence. Left out, it stays.')
    ] = None


class _Writer:
    """Changes the rules, unless the request names a version that they no longer have."""

    def __init__(
        self, service: Served, version: Annotated[str | None, Query(description=_VERSION)] = None
    ) -> None:
        self._service, self._book = service, service.workspace.rules.as_seen(version or None)

    async def __call__(self, change: Callable[[RuleBook], Rules]) -> dict[str, Any]:
        return _with_version(await self._service.write(lambda: change(self._book)))


Write = Annotated[_Writer, Depends()]


def _with_version(rules: Rules) -> dict[str, Any]:
    return asdict(rules) | {"version": rules.version}


@router.get("", response_model=VersionedRules)
def show_rules(service: Served) -> Any:
    """Show the rules. Send their `version` with a change, so that it overwrites nobody's."""
    return _with_version(service.workspace.rules.show())


@router.patch("", response_model=VersionedRules)
async def change_rules(body: RulesChange, write: Write, asker: Asker) -> Any:
    """Change the rules that are given.

    Suggestions are shown only if their confidences add up to `least_confidence`.
    Agents get past answers only from `open_inboxes`: "*" is all, and "" is tickets without one.
    Only the sites in `frame_origins` may frame the panel.
    """
    return await write(lambda rules: rules.set(**body.model_dump(), by=asker.by))


@router.post("/blocked-phrases", response_model=VersionedRules)
async def block_phrase(body: Phrase, write: Write, asker: Asker) -> Any:
    """Suggest no reply that holds the phrase, even an approved one."""
    phrases = [body.phrase] if isinstance(body.phrase, str) else body.phrase
    return await write(lambda rules: rules.block(*phrases, by=asker.by))


@router.delete("/blocked-phrases", response_model=VersionedRules)
async def unblock_phrase(phrase: str, write: Write, asker: Asker) -> Any:
    """Allow a phrase again."""
    return await write(lambda rules: rules.unblock(phrase, by=asker.by))


@router.post("/stop-topics", response_model=VersionedRules)
async def add_stop_topic(body: NewStopTopic, write: Write, asker: Asker) -> Any:
    """Stay silent on a topic, or offer only the approved template `escalation`.

    For a topic that exists, the phrases are added to its own.
    """
    phrases = body.phrases or ()
    return await write(
        lambda rules: rules.stop(body.name, phrases, escalation=body.escalation, by=asker.by)
    )


@router.delete("/stop-topics", response_model=VersionedRules)
async def remove_stop_topic(
    name: str, write: Write, asker: Asker, phrase: Annotated[tuple[str, ...], Query()] = ()
) -> Any:
    """Remove a stop topic, or with `phrase` only that phrase of it."""
    return await write(lambda rules: rules.unstop(name, *phrase, by=asker.by))
