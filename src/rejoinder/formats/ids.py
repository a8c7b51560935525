"""Ids for conversations that come without one."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rejoinder.conversation import Conversation


def with_ids(conversations: Iterable[Conversation]) -> Iterator[Conversation]:
    """Name a conversation that has no id after its content, so that importing again is safe."""
    seen: Counter[str] = Counter()
    for conversation in conversations:
        if not conversation.id:
            content = replace(conversation, status=None, url=None)  # These change, or come later.
            digest = hashlib.sha256(json.dumps(content.to_record()).encode()).hexdigest()[:16]
            seen[digest] += 1
            copy = f"-{seen[digest]}" if seen[digest] > 1 else ""
            conversation = replace(conversation, id=digest + copy)
        yield conversation
