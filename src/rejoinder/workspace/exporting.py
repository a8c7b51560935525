"""Exporting the stored conversations, or one customer's."""

from collections.abc import Iterator
from typing import Any

from rejoinder.store import conversations as stored
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.selection import of_customer


def export(folder: Folder, customer: str | None, raw: bool) -> Iterator[dict[str, Any]]:
    with folder.database().reading() as connection:
        if customer is None:
            yield from (c.to_record(raw=raw) for c in stored.by_id(connection))
            return
        theirs = of_customer(connection, customer)
    assert theirs.customer
    part_of = theirs.customer.part_of
    yield from (part_of(c).to_record(raw=raw) for c in (*theirs.conversations, *theirs.joined))
    for row in theirs.feedback:  # It holds parts of their conversations too.
        yield part_of(row.conversation).to_record() | {"feedback": row.time}
