"""Reading the public corpora that the benchmarks use."""

import json
from pathlib import Path

from rejoinder.core.conversation import Conversation


def read(path: Path) -> list[Conversation]:
    with path.open(encoding="utf-8") as lines:
        return [Conversation.from_record(json.loads(line)) for line in lines]
