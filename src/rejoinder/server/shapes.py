"""The records that several routes share, as the OpenAPI page shows them.

Conversations and requests are only described here, and routes take them as `Unchecked`.
`core.conversation` checks them, so that the command line need not load pydantic.
tests/server/test_shapes.py keeps the two in step.
"""

from typing import Annotated, NotRequired, TypeVar

from fastapi import Body
from pydantic import BaseModel, ConfigDict, Field, SkipValidation
from typing_extensions import TypedDict

from rejoinder.core.conversation import Role

T = TypeVar("T")
Unchecked = Annotated[T, SkipValidation, Body()]  # a body that the page describes and `core` checks
Text = str | int | None  # A number is read as text.
Names = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=100)]

_AUTHOR = "A name. Giving it is the surest way to keep names out of suggestions."
_TIME = "ISO 8601. Without a zone it is taken as UTC."
_CONTACT = "The author's e-mail address, handle or id, which tells customers apart."
_ID = "The conversation's, by which a retry, `forget` and a later import recognise it."
_AGENT = "Who is answering, as the history names them. An agent's token overrides this."
_TYPED = "The reply so far. Suggestions and drafts go on from it."
_DeskNumber = Annotated[Text, Field(description="The desk's number, which a scope may name too.")]


class Strict(BaseModel):
    """A body that refuses unknown fields, so that a misspelt change is not silently ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Refusal(TypedDict):
    error: Annotated[str, Field(description="The cause and the remedy.")]
    code: Annotated[str, Field(description="The kind of error. Unlike the wording, it is fixed.")]


class Message(TypedDict):
    role: Annotated[Role, Field(description="Only an agent's messages become replies.")]
    text: Annotated[str, Field(examples=["Where is my parcel?"])]
    author: NotRequired[Annotated[Text, Field(description=_AUTHOR)]]
    time: NotRequired[
        Annotated[str | None, Field(description=_TIME, examples=["2026-03-02T09:00:00Z"])]
    ]
    contact: NotRequired[Annotated[Text, Field(description=_CONTACT)]]
    raw: NotRequired[
        Annotated[Text, Field(description="The text before cleaning.", examples=[None])]
    ]


class Thread(TypedDict):
    messages: list[Message]
    id: NotRequired[Annotated[Text, Field(description=_ID)]]
    subject: NotRequired[Text]
    inbox: NotRequired[Text]
    language: NotRequired[Annotated[Text, Field(description="An ISO 639-1 code.", examples=["en"])]]


class Conversation(Thread):
    tags: NotRequired[list[str] | None]
    status: NotRequired[
        Annotated[Text, Field(description="In the desk's own word.", examples=["solved"])]
    ]
    url: NotRequired[Annotated[Text, Field(examples=["https://desk.example.com/tickets/7"])]]


class ConversationSoFar(Thread):
    agent: NotRequired[Annotated[Text, Field(description=_AGENT)]]
    typed: NotRequired[Annotated[Text, Field(description=_TYPED, examples=[""])]]
    team: NotRequired[Text]
    inbox_id: NotRequired[_DeskNumber]
    team_id: NotRequired[_DeskNumber]
