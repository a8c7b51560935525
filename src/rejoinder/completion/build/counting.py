"""Finding the phrases that went to enough customers, and the words that state facts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress, count
from typing import NamedTuple

import numpy as np

from rejoinder.completion.phrases import PhraseTrie
from rejoinder.completion.words import BREAK, MARKERS, START, UNKNOWN, pieces, read
from rejoinder.core.arrays import Ints
from rejoinder.examples.history import Example
from rejoinder.privacy.details import TOP_DOMAINS
from rejoinder.text.lexicon import EVERYDAY_WORDS, FUNCTION_WORDS
from rejoinder.text.tokens import words

_MAX_DEPTH = 24
_PLAIN_GAP = re.compile(r"""[\s.,;:!?'"()>→»«“”‘’¿¡…—–/&*=+؟،।。！？，、；：「」（）-]{0,5}""")
_LITERAL = re.compile(r"\d|\w[.@:]\S*\w\w")  # a number, a link or an address
_HOST = re.compile(rf"([\w-]+)\.(?:com?\.)?(?:{TOP_DOMAINS})(?:[/:]|$)")
_MIN_CAPITALISED = 0.5  # of a name's uses within a sentence
_MIN_TAKEN_UP = 0.5  # of a subject's uses, in which the conversation had it already
_OWN_NAME = 0.2  # A name in this share of all messages is the team's own, or its product's.


class PastMessage(NamedTuple):
    """A past message, as `read` gives it."""

    spellings: list[str]
    written: list[str]
    example: Example

    @classmethod
    def of(cls, text: str, example: Example) -> "PastMessage":
        """A slot that the conversation could not have filled ends a phrase, as a rare word does."""
        spellings, written = read(text)
        if "[" in text:
            spellings = [
                UNKNOWN if s[0] == "[" and s[1:-1] not in example.fills else s for s in spellings
            ]
        return cls([START, BREAK, *spellings], ["", "", *written], example)


class _Level(NamedTuple):
    """The phrases of one depth. See `PhraseTrie`."""

    parents: Ints
    tails: Ints
    words: Ints
    written: Ints
    depths: Ints
    lengths: Ints
    firsts: Ints
    counts: Ints


def count_phrases(messages: Sequence[PastMessage], min_customers: int) -> PhraseTrie:
    """Grow the phrases a word at a time, for as long as enough customers were sent them."""
    owners = np.arange(len(messages)).repeat([len(m.spellings) for m in messages])
    customers = _numbered([m.example.customer for m in messages])[1][owners]
    spellings, said = _numbered([*chain.from_iterable(m.spellings for m in messages)])
    is_common = _customers_of(said, customers) >= min_customers
    vocabulary = sorted({*MARKERS, *(spellings[i] for i in np.flatnonzero(is_common))})
    numbers = {spelling: number for number, spelling in enumerate(vocabulary)}
    text = np.array([numbers.get(spelling, 0) for spelling in spellings])[said]
    text = np.append(text, 0)
    forms, written = _numbered([*chain.from_iterable(m.written for m in messages)])
    forms = [*map(_plain, forms), ""]
    written[text[:-1] == 0] = len(forms) - 1  # A rare word leaves no trace.
    sizes = np.array([*map(len, forms)])

    level = _Level(*np.zeros((len(_Level._fields), 1), int))
    levels, base = [level], 0  # the number of this level's first phrase
    reached = np.zeros(len(text), int)  # the longest phrase so far that begins at each position
    alive = np.arange(len(text) - 1)
    for depth in range(_MAX_DEPTH):
        if depth:  # An unknown word, or a message's start, can only begin a phrase.
            alive = alive[text[alive + depth] >= numbers[BREAK]]
        keys = reached[alive] * len(vocabulary) + text[alive + depth]
        is_kept = _customers_of(groups := _ranks(keys), customers[alive]) >= min_customers
        alive, groups = alive[is_kept[groups]], (is_kept.cumsum() - 1)[groups[is_kept[groups]]]
        if not len(alive):
            break
        counts, one = np.bincount(groups), np.zeros(is_kept.sum(), int)
        one[groups] = alive
        parents, usual = reached[one], _commonest(groups, written[alive + depth])
        before = counts.cumsum() - counts
        before -= before[parents.searchsorted(parents)]  # now the uses of its elder siblings
        above, base = parents - base, base + len(level.counts)
        level = _Level(
            parents=parents,
            tails=reached[one + 1],
            words=text[one + depth],
            written=usual,
            depths=np.full(len(counts), depth + 1),
            lengths=level.lengths[above] + sizes[usual],
            firsts=level.firsts[above] + before,
            counts=counts,
        )
        levels.append(level)
        reached[alive] = base + groups
    trie = _Level(*map(np.concatenate, zip(*levels, strict=True)))
    return _in_order(trie, vocabulary, forms, reached[:-1], owners)


def _in_order(
    trie: _Level, vocabulary: list[str], forms: list[str], reached: Ints, owners: Ints
) -> PhraseTrie:
    """Number the phrases, and lay out their uses, so that all that go on from one lie together."""
    reached, owners = reached[reached > 0], owners[reached > 0]
    messages = owners[np.lexsort((-trie.depths[reached], (trie.firsts + trie.counts)[reached]))]
    order = np.lexsort((trie.depths, trie.firsts))
    used, written = np.unique(trie.written, return_inverse=True)
    place = order.argsort()
    trie = trie._replace(parents=place[trie.parents], tails=place[trie.tails], written=written)
    arrays = [*(array[order] for array in trie), messages]
    used_forms = ["", *(forms[i] for i in used[1:])]
    return PhraseTrie(vocabulary, used_forms, *(array.astype(np.int32) for array in arrays))


def find_facts(messages: Sequence[PastMessage], vocabulary: Sequence[str]) -> set[str]:
    """Return the numbers, links and names. A name is often capitalised within a sentence."""
    inner: Counter[tuple[str, str]] = Counter()
    for spellings, written, _ in messages:
        pairs = zip(spellings[1:], written[1:], strict=True)
        inner.update(compress(pairs, map(BREAK.__ne__, spellings)))
    uses, capitalised = Counter[str](), Counter[str]()
    for (spelling, form), times in inner.items():
        uses[spelling] += times
        capitalised[spelling] += times * (form != form.lower())
    spread = Counter(chain.from_iterable({*m.spellings} for m in messages))
    return {
        word
        for word in vocabulary
        if _LITERAL.search(word)
        or (
            capitalised[word] > _MIN_CAPITALISED * uses[word]
            and spread[word] < _OWN_NAME * len(messages)
            and not FUNCTION_WORDS.issuperset(words(word))
        )
    }


def find_subjects(messages: Sequence[PastMessage], facts: set[str]) -> set[str]:
    """Return the names, of hosts too, that agents mostly use once the conversation has."""
    names = {fact for fact in facts if fact.isalpha()} - EVERYDAY_WORDS
    names |= {host[1] for fact in facts if (host := _HOST.search(fact))}
    named = cache(lambda text: frozenset(names.intersection(words(text))))
    used, taken_up = Counter[str](), Counter[str]()
    for example in (message.example for message in messages):
        if own := named(example.reply):
            used.update(own)
            texts = example.context.opening + example.context.recent
            taken_up.update(own.intersection(chain.from_iterable(map(named, texts))))
    common = _OWN_NAME * len(messages)
    return {name for name, n in used.items() if _MIN_TAKEN_UP * n <= taken_up[name] and n < common}


def _numbered(texts: list[str]) -> tuple[list[str], Ints]:
    """Return the different texts, and each one's index among them."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    indexes = np.fromiter(map(numbers.__getitem__, texts), int, len(texts))
    return [*numbers], indexes


def _ranks(keys: Ints) -> Ints:
    return np.unique(keys, return_inverse=True)[1]


def _customers_of(groups: Ints, customers: Ints) -> Ints:
    """Count each group's different customers."""
    pairs = np.sort(groups << 32 | customers)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32)


def _commonest(groups: Ints, values: Ints) -> Ints:
    """Return each group's commonest value."""
    pairs, counts = np.unique(groups << 32 | values, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs >> 32))]
    return np.asarray(pairs[np.diff(pairs >> 32, prepend=-1) > 0] & 0xFFFFFFFF)


def _plain(form: str) -> str:
    """Drop a gap that is more than punctuation, since it may have gone to one customer alone."""
    gap, *rest = pieces(form)
    return form if _PLAIN_GAP.fullmatch(gap) else " " * bool(rest) + "".join(rest)
