"""Exporting the stored conversations, or one customer's."""

from collections.abc import Iterator
from typing import Any

from rejoinder.store import conversations as stored
from rejoinder.store.feedback import recorded
from rejoinder.text.customers import as_name, ways_to_name
from rejoinder.workspace.folder import Folder


def export(folder: Folder, customer: str | None, raw: bool) -> Iterator[dict[str, Any]]:
    with folder.database().reading() as connection:
        for conversation in stored.by_id(connection):
            if customer is None or as_name(customer) in ways_to_name(conversation):
                yield conversation.to_record(raw=raw)
        if customer is not None:  # Feedback holds parts of their conversations too.
            for row in recorded(connection):
                if as_name(customer) in ways_to_name(row.conversation):
                    yield row.conversation.to_record() | {"feedback": row.time}
