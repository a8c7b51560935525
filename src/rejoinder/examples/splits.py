"""Holding examples out. A conversation is never split between the two sides."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from rejoinder.examples.history import Example

_MAX_FOLDS = 5


class Fold(NamedTuple):
    train: list[Example]
    held_out: list[Example]


def folds(examples: Sequence[Example], wanted: int, seed: int) -> list[Fold]:
    """Hold out about `wanted` examples, over as few folds as will give that many.

    A fold holds out a fifth at most. A single conversation gives no folds.
    """
    conversations = list(dict.fromkeys(example.conversation for example in examples))
    if len(conversations) < 2:
        return []
    random.Random(seed).shuffle(conversations)
    parts = min(len(conversations), max(_MAX_FOLDS, len(examples) // wanted))
    part_of = {conversation: i % parts for i, conversation in enumerate(conversations)}
    return [
        Fold(
            [example for example in examples if part_of[example.conversation] != part],
            [example for example in examples if part_of[example.conversation] == part],
        )
        for part in range(min(parts, math.ceil(0.8 * wanted * parts / len(examples))))
    ]


def subsample(examples: Sequence[Example], wanted: int, seed: int) -> list[Example]:
    """Keep whole conversations at random, so that about `wanted` examples remain."""
    rng, share = random.Random(seed), wanted / len(examples)
    conversations = dict.fromkeys(example.conversation for example in examples)
    kept = {conversation for conversation in conversations if rng.random() < share}
    return [example for example in examples if example.conversation in kept]
