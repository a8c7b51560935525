"""Rejoinder's own format: one conversation a line, as JSON."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rejoinder.conversation import Conversation
from rejoinder.errors import InputError
from rejoinder.formats.jsonl import read_lines


def read_native(path: Path) -> Iterator[Conversation]:
    try:
        with path.open("rb") as file:
            yield from with_ids(read_lines(file, str(path), Conversation.from_record))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def with_ids(conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Name a conversation that has no id after its content, so that importing again is safe."""
    seen: Counter[str] = Counter()
    for conversation in conversations:
        if not conversation.id:
            digest = hashlib.sha256(json.dumps(conversation.to_record()).encode()).hexdigest()[:16]
            seen[digest] += 1
            copy = f"-{seen[digest]}" if seen[digest] > 1 else ""
            conversation = replace(conversation, id=digest + copy)
        yield conversation
