"""Print every mask that an import would make in a corpus, in its context, and count them.

    python benchmarks/masks.py DATA/thunderbird/test.jsonl

The hidden value stands between ⟦ and ⟧. A mask in the raw text is printed only if the cleaned text
lacks it.

A mask is wrong if it hides anything but a password, key or token of the writer's.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from corpora import read

from rejoinder.core.conversation import Conversation
from rejoinder.privacy.masking import tidy
from rejoinder.text.cleaning.turns import clean_turns

SLOT = re.compile(r"\[(?:code|card number)\]")
CONTEXT_LENGTH = 70


def masks(original: str, masked: str) -> list[tuple[str, str]]:
    """Return each hidden value, alone and in its context."""
    match = re.fullmatch("(.+?)".join(map(re.escape, SLOT.split(masked))), original, re.DOTALL)
    assert match, "masking changed something else"
    found = []
    for start, end in match.regs[1:]:
        before, value = original[max(0, start - CONTEXT_LENGTH) : start], original[start:end]
        if not SLOT.fullmatch(value):
            found.append((value, f"{before}⟦{value}⟧{original[end : end + CONTEXT_LENGTH]}"))
    return found


def contexts(conversation: Conversation) -> Iterator[str]:
    tidied = tidy(conversation, lambda: None)
    yield from (context for _, context in masks(conversation.subject or "", tidied.subject or ""))
    cleaned = zip(conversation.messages, clean_turns(conversation), strict=True)
    kept = [(message, text) for message, text in cleaned if text is not None]
    for (message, text), stored in zip(kept, tidied.messages, strict=True):
        found = masks(text, stored.text)
        if stored.raw:
            values = {value for value, _ in found}
            in_raw = masks(message.raw or message.text, stored.raw)
            found += [(value, context) for value, context in in_raw if value not in values]
        yield from (context for _, context in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    conversations, count = read(parser.parse_args().corpus), 0
    for conversation in conversations:
        for context in contexts(conversation):
            print(conversation.id, repr(context))
            count += 1
    print(f"{count} masks in {len(conversations)} conversations")


if __name__ == "__main__":
    main()
