"""A team's history as examples: every agent message, with the context that it answered.

Examples are weighted by their age, and held out a whole conversation at a time.
"""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejoinder.core.arrays import Floats
from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import DEFAULT_PRIVACY, MIN_CUSTOMERS, Privacy
from rejoinder.examples.context import Context
from rejoinder.privacy.redaction import FinderCache, Redaction
from rejoinder.text.procedures import has_steps, joined_up, stands_alone, whole_paragraphs
from rejoinder.text.slots import SLOT, slotted_words

_MAX_PAST = 200  # messages; keeps the cost of an endless thread linear
_MAX_FOLDS = 5
HALF_LIFE = np.timedelta64(90, "D")
_MIN_WEIGHT = 1 / 32  # A subject that nobody has raised lately must keep its answer.
_PRESENT = 0.98  # the quantile of times that counts as now, in case a few clocks were wrong


@dataclass(frozen=True, slots=True)
class Example:
    context: Context
    sent: str  # as the agent sent it
    reply: str  # with slots
    wording: tuple[str, ...]  # the reply's words and slots: equal for identical replies
    fills: frozenset[str]  # the slots that the conversation could have filled
    conversation: str
    customer: str
    agent: str | None = None
    time: str | None = None
    is_paragraph: bool = False  # a part of a longer reply, which is an example too


@dataclass(frozen=True)
class History:
    examples: list[Example]  # oldest first
    non_name_words: frozenset[str]  # the words that are not names

    @classmethod
    def of(
        cls,
        conversations: Sequence[Conversation],
        customers: Sequence[str] = (),
        privacy: Privacy = DEFAULT_PRIVACY,
        finders: FinderCache | None = None,
    ) -> "History":
        """Redact the agents' messages, and make an example of each.

        `customers` has a key for each conversation, if a longer history has shown them. `finders`
        keeps what was found, for the answer index to use again.
        """
        redaction = Redaction(conversations, customers, privacy, finders)
        examples = []
        for conversation, customer, replies in zip(
            conversations, redaction.customers, redaction.replies, strict=True
        ):
            for index, (reply, fills) in replies.items():
                if wording := tuple(slotted_words(reply)):
                    message = conversation.messages[index]
                    past = conversation.messages[max(0, index - _MAX_PAST) : index]
                    example = Example(
                        context=Context.of(past, conversation.subject),
                        sent=message.text,
                        reply=reply,
                        wording=wording,
                        fills=fills,
                        conversation=conversation.id,
                        customer=customer,
                        agent=message.author or message.contact,
                        time=message.time or conversation.started,
                    )
                    examples.append(example)
        return cls(list(_with_paragraphs(examples)), redaction.non_name_words)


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


def recency(examples: Sequence[Example]) -> Floats:
    """Weight each example by its age, so that old policies fade. Undated ones weigh 1."""
    return weights_by_age(times_of(examples))


def times_of(examples: Sequence[Example]) -> NDArray[np.datetime64]:
    return np.array([(e.time or "NaT").removesuffix("Z") for e in examples], "datetime64[s]")


def weights_by_age(times: NDArray[np.datetime64]) -> Floats:
    dated = np.sort(times[~np.isnat(times)])
    if not len(dated):
        return np.ones(len(times), np.float32)
    halvings = np.nan_to_num((dated[int(_PRESENT * len(dated))] - times) / HALF_LIFE)
    return np.asarray(np.maximum(0.5 ** halvings.clip(0, 64), _MIN_WEIGHT), np.float32)


def _with_paragraphs(examples: Sequence[Example]) -> Iterator[Example]:
    """Follow each e-mail that is not canned as a whole by those of its paragraphs that recur.

    A paragraph's context has the ones before it, as if they had been sent one by one.
    """
    repeats = Counter(example.wording for example in examples)
    split = [
        whole_paragraphs(e.reply) if repeats[e.wording] < MIN_CUSTOMERS else [] for e in examples
    ]
    joins = _joins(split)
    parts = [_paragraphs(e, own, joins) for e, own in zip(examples, split, strict=True)]
    repeats.update(part.wording for own in parts for part in own)
    for example, own in zip(examples, parts, strict=True):
        yield example
        context = example.context
        for part in own:
            if repeats[part.wording] > 1 and stands_alone(part.reply):
                yield replace(part, context=context)
                context = context.followed_by(part.sent)


def _joins(split: Sequence[Sequence[str]]) -> set[tuple[str, str]]:
    """Return the neighbours of which one has steps, and the other is never sent without them.

    That finds a warning in any language and in any words.
    """
    counts = Counter(part for parts in split for part in parts)
    pairs = Counter(pair for parts in split for pair in pairwise(parts))
    return {
        pair
        for pair, count in pairs.items()
        if count > 1
        for steps, other in (pair, pair[::-1])
        if counts[other] == count and has_steps(steps) and stands_alone(other)
    }


def _paragraphs(
    example: Example, replies: list[str], joins: Collection[tuple[str, str]]
) -> list[Example]:
    is_joined = [False, *(pair in joins for pair in pairwise(replies))]
    if is_joined.count(False) < 2:
        return []
    is_verbatim = example.sent == example.reply
    sent = replies if is_verbatim else whole_paragraphs(example.sent)
    is_aligned = len(sent) == len(replies)  # A slot may span two of them.
    replies = joined_up(example.reply, replies, is_joined)
    sent = joined_up(example.sent, sent, is_joined) if is_aligned else replies
    return [
        replace(
            example,
            sent=as_sent,
            reply=reply,
            wording=wording,
            fills=example.fills.intersection(SLOT.findall(reply)),
            is_paragraph=True,
        )
        for as_sent, reply in zip(sent, replies, strict=True)
        if (wording := tuple(slotted_words(reply)))
    ]
