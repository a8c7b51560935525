"""Who is asking, and the tokens that say so."""

from dataclasses import asdict
from typing import Annotated, Any, NotRequired

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from rejoinder.drafting.llm import Llm
from rejoinder.server.access import Asker
from rejoinder.server.bodies import JsonRoute
from rejoinder.server.service import Served
from rejoinder.server.shapes import Strict
from rejoinder.workspace.tokens import NewToken, Role, Token

router = APIRouter(prefix="/v1", tags=["Access"], route_class=JsonRoute)


class Me(TypedDict):
    name: str | None
    role: Role
    has_sign_in: bool
    language_model: str | None  # the name of the one that writes drafts, if a server is named


class Tokens(TypedDict):
    tokens: list[Token]


class Holder(Strict):
    name: str
    role: Role = "agent"


class Issued(TypedDict):
    name: str
    role: Role
    token: Annotated[str, Field(description="It cannot be shown again.")]
    lead: NotRequired[NewToken]


@router.get("/me")
async def me(service: Served, asker: Asker) -> Me:
    """The name and the role of whoever is asking."""
    llm = Llm.named()
    return {
        "name": asker.name,
        "role": asker.role,
        "has_sign_in": service.access.has_sign_in,
        "language_model": llm.name if llm else None,
    }


@router.get("/tokens")
def list_tokens(service: Served) -> Tokens:
    """Who has a token. The tokens themselves cannot be shown again."""
    return {"tokens": service.workspace.tokens.list()}


@router.post("/tokens", response_model=Issued)
async def add_token(body: Holder, service: Served, request: Request, response: Response) -> Any:
    """The first token turns sign-in on, so its maker is signed in as a lead.

    If that first token is an agent's, `lead` holds a second one, for the maker.
    """
    tokens, is_first = service.workspace.tokens, not service.access.has_sign_in

    def add() -> dict[str, Any]:
        issued = asdict(tokens.add(body.name, body.role))
        if is_first and body.role != "lead":
            name = "Team lead" if issued["name"].casefold() == "lead" else "Lead"
            issued["lead"] = asdict(tokens.add(name, "lead"))
        return issued

    issued = await service.write(add)
    if is_first:
        service.access.sign_in(request, response, issued.get("lead", issued)["token"])
    return issued


@router.delete("/tokens/{name:path}")
async def revoke_token(name: str, service: Served) -> Tokens:
    """Answers with the tokens that are left. The last lead's cannot be revoked here."""
    tokens = service.workspace.tokens

    def revoke() -> list[Token]:
        if all(token.name != name for token in tokens.list()):
            raise HTTPException(404, f"{name!r:.60} has no token. It may have been revoked.")
        tokens.revoke(name, keep_a_lead=not service.access.has_first_lead)
        return tokens.list()

    return {"tokens": await service.write(revoke)}
