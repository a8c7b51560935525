"""A history of any length in which no reply repeats, made from the real corpora's sentences."""

import json
import random
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from rejoinder.core.conversation import Conversation
from rejoinder.text.tokens import sentences, words

_DIGITS = re.compile(r"\d+")


def write(path: Path, real: Sequence[Conversation], replies: int, seed: int = 0) -> None:
    """Replay real conversations as new customers', with sentences added to each agent message.

    A message keeps its first sentence, so that there is still something to learn.
    """
    rng, seen = random.Random(seed), set()
    said = (m.text for conversation in real for m in conversation.messages if m.role == "agent")
    stock = sorted({s.strip() for text in said for s in sentences(text) if len(words(s)) > 3})

    def joined(text: str) -> str:
        while True:
            added = rng.sample(stock, rng.randint(1, 2))
            reply = " ".join([*(s.strip() for s in sentences(text)[:1]), *added])
            if (key := hash(tuple(words(_DIGITS.sub("", reply))))) not in seen:
                seen.add(key)
                return reply

    with path.open("w", encoding="utf-8") as file:
        for number in count():
            messages = [
                {"role": m.role, "text": joined(m.text), "author": m.author}
                if m.role == "agent"
                else {"role": m.role, "text": m.text, "contact": f"c{number}@example.com"}
                for m in rng.choice(real).messages
            ]
            print(json.dumps({"id": str(number), "messages": messages}), file=file)
            if len(seen) >= replies:
                return
