"""The OpenAPI page describes the very records that `core` accepts."""

from dataclasses import fields

import pytest
from pydantic import TypeAdapter, ValidationError

from rejoinder.core.conversation import Conversation, Message, Request, candidates_of
from rejoinder.core.errors import InputError
from rejoinder.core.feedback import read_feedback
from rejoinder.server import shapes
from rejoinder.server.routes.suggesting import Candidates, WhatHappened

MESSAGE = {"role": "customer", "text": "Hello"}
REQUEST = {"messages": [MESSAGE]}
VALUES = ["2026-03-02T09:00:00Z", 7, 1.5, True, None, [], ["one"], [7], {}]


def accepts(read, record):
    try:
        read(record)
    except (InputError, ValidationError):
        return False
    return True


@pytest.mark.parametrize(
    ("shape", "record"),
    [
        (shapes.Message, Message),
        (shapes.Conversation, Conversation),
        (shapes.ConversationSoFar, Request),
    ],
)
def test_a_shape_has_the_fields_of_its_record(shape, record):
    assert set(shape.__annotations__) == {field.name for field in fields(record)}


@pytest.mark.parametrize(
    ("shape", "read", "valid"),
    [
        (shapes.Message, lambda message: Request.of({"messages": [message]}), MESSAGE),
        (shapes.Conversation, Conversation.from_record, REQUEST),
        (shapes.ConversationSoFar, Request.of, REQUEST),
        (Candidates, lambda r: (Request.of(r), candidates_of(r)), REQUEST | {"candidates": []}),
        (WhatHappened, read_feedback, REQUEST | {"outcome": "dismissed"}),
    ],
)
def test_a_shape_allows_what_its_reader_accepts(shape, read, valid):
    schema = TypeAdapter(shape)
    records = [{key: valid[key] for key in valid if key != missing} for missing in valid]
    records += [valid | {key: value} for key in shape.__annotations__ for value in VALUES]
    assert accepts(read, valid)
    for record in records:
        is_allowed = accepts(lambda given: schema.validate_python(given, strict=True), record)
        assert accepts(read, record) == is_allowed, record
