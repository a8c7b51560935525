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


class Strict(BaseModel):
    """A body that refuses unknown fields, so that a misspelt change is not silently ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Refusal(TypedDict):
    error: Annotated[str, Field(description="The cause and the remedy.")]
    code: Annotated[str, Field(description="The kind of error. Unlike the wording, it is fixed.")]


class Message(TypedDict):
    role: Role
    text: Annotated[str, Field(examples=["Where is my parcel?"])]
    author: NotRequired[Text]
    time: NotRequired[Annotated[str | None, Field(examples=["2026-03-02T09:00:00Z"])]]
    contact: NotRequired[Text]
    raw: NotRequired[
        Annotated[Text, Field(description="The text before cleaning.", examples=[None])]
    ]


class Thread(TypedDict):
    messages: list[Message]
    id: NotRequired[Text]
    subject: NotRequired[Text]
    inbox: NotRequired[Text]
    language: NotRequired[Annotated[Text, Field(examples=["en"])]]


class Conversation(Thread):
    tags: NotRequired[list[str] | None]
    status: NotRequired[Annotated[Text, Field(examples=["solved"])]]
    url: NotRequired[Annotated[Text, Field(examples=["https://desk.example.com/tickets/7"])]]


class ConversationSoFar(Thread):
    agent: NotRequired[Annotated[Text, Field(description="An agent's token overrides this.")]]
    typed: NotRequired[Annotated[Text, Field(description="What they have typed.", examples=[""])]]
    team: NotRequired[Text]
    inbox_id: NotRequired[Text]
    team_id: NotRequired[Text]
