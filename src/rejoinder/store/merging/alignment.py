"""Lining up the messages of two exports of a ticket.

The stored export is `old`, indexed by `i`, and the arriving one is `new`, indexed by `j`.

An export is an unbroken run of its ticket's messages, so two that overlap are in step from the
start of one to the end of either. That is tried first. Failing it, as when one export lacks the
notes, messages that have one possible copy anchor the rest, as in patience diff.

What is stored may have gaps between exports that did not overlap. Each run is lined up alone.

Some things no export shows. Without times, a text that ends one export and begins the next is
taken for one message, and runs that share no message stay in the order of import.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from rejoinder.core.conversation import Message
from rejoinder.privacy.requesters import same_author
from rejoinder.store.merging.clocks import Precision, Timestamp, has_one_time, zone_shift
from rejoinder.text.copies import Likeness, message_likeness, outline, simplified, squeezed
from rejoinder.text.meaning import content_prefixes, is_pleasantry
from rejoinder.text.tokens import words

Pairs = dict[int, int]  # for a new message's index, the index of the same message among the old

_MIN_LONG = 20  # characters. A shorter text, such as "Yes", is often sent twice.
_MIN_EDIT_SHARE = 0.8  # of a message's words that an edit keeps
_MAX_EDIT_WORDS = 300
# These keep the work linear in the number of messages.
_MAX_CANDIDATES, _MAX_RUNS, _MAX_SHIFTS, _PROBES = 20, 20, 4, 3
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Alignment:
    pairs: Pairs = field(default_factory=dict)
    conflicts: frozenset[int] = frozenset()  # new indices whose pair says something else
    shift: int = 0  # seconds that put the new export on the stored clock
    evidence: int = 0  # shared customer messages that another customer would hardly send
    disputes: int = 0  # how often the exports have different messages
    customer_disputes: int = 0  # how often both of those are a customer's

    @property
    def score(self) -> int:
        return len(self.pairs) - len(self.conflicts) - self.disputes


def align(old: Sequence[Message], new: Sequence[Message], gaps: Collection[int] = ()) -> Alignment:
    """Pair each new message with its stored copy. A gap is the index of a run's first message."""
    exports = _Export(old), _Export(new)
    ends = sorted({0, *(gaps if len(gaps) < _MAX_RUNS else ()), len(old)})
    runs = [range(*run) for run in pairwise(ends)]
    found = [_align_run(*exports, run) for run in runs]
    if shift := next((part.shift for part in found if part.shift), 0):  # One run has proved it.
        found += [
            _Aligner(*exports, run, shift).align()
            for run, part in zip(runs, found, strict=True)
            if not part.pairs
        ]
    whole = Alignment()
    for part in sorted(found, key=lambda part: (-part.evidence, -part.score)):
        if part.pairs and whole.pairs.keys().isdisjoint(part.pairs):
            whole = Alignment(
                whole.pairs | part.pairs,
                whole.conflicts | part.conflicts,
                whole.shift if whole.pairs else part.shift,
                whole.evidence + part.evidence,
                whole.disputes + part.disputes,
                whole.customer_disputes + part.customer_disputes,
            )
    return whole


def is_edit(one: Message, other: Message) -> bool:
    """Say whether two texts have the same numbers and nearly the same words."""
    if _NUMBER.findall(one.text) != _NUMBER.findall(other.text):
        return False
    a, b = (words(message.text)[:_MAX_EDIT_WORDS] for message in (one, other))
    return bool(a) and SequenceMatcher(None, a, b).ratio() >= _MIN_EDIT_SHARE


class _Export:
    """One side's messages, with what is precomputed for comparing them."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages = messages
        self.stamps = [Timestamp.of(message.time) for message in messages]
        self.texts = [squeezed(message.text) for message in messages]
        said = [(message.role, text) for message, text in zip(messages, self.texts, strict=True)]
        self.recurs = _are_repeated(said)
        # An alert or a mail loop recurs at the same point of a quarter of an hour, as a zone would.
        self.loops = _are_repeated([*zip(said, (s.phase for s in self.stamps), strict=True)])
        self.opening = next((i for i, m in enumerate(messages) if m.role == "customer"), None)

    def keys(self, at: int) -> list[object]:
        """Return what a message's copies are likely to share with it, besides the minute."""
        text = self.texts[at]
        starts = text[:_MIN_LONG], simplified(text[: 2 * _MIN_LONG])[:_MIN_LONG]
        return [text, (text, self.stamps[at].day), *set(map(outline, starts))]

    @cached_property
    def by_key(self) -> dict[object, list[int]]:
        indices = defaultdict(list)
        for at, stamp in enumerate(self.stamps):
            for key in {*self.keys(at), stamp.minute} - {None}:
                indices[key].append(at)
        return indices


def _align_run(old: _Export, new: _Export, run: range) -> Alignment:
    """Line a stored run up on the same clock, or on another zone's if that explains more."""
    plain = _Aligner(old, new, run, shift=0)
    best = plain.align()
    if best.pairs and not best.disputes:
        return best
    shifts = plain.possible_shifts()
    for shift in shifts:
        aligner = _Aligner(old, new, run, shift)
        trial = aligner.align()
        is_better = not best.pairs or trial.score > best.score
        if is_better and aligner.proves_shift(trial, len(shifts) == 1 and not best.pairs):
            best = trial
    return best


class _Aligner:
    """Lines one run of stored messages up with an export, for one shift between their clocks."""

    def __init__(self, old: _Export, new: _Export, run: range, shift: int) -> None:
        self._old, self._new, self._run, self._shift = old, new, run, shift
        self._size = len(new.messages)

    def align(self) -> Alignment:
        in_step = self._in_step()
        best = self._scored(in_step)
        if len(in_step) < min(len(self._run), self._size):
            anchored = self._scored(self._anchored())
            if anchored.pairs and (not in_step or anchored.score > best.score):
                best = anchored
        return self._with_conflicts(best if best.pairs else self._same_opening())

    def possible_shifts(self) -> list[int]:
        """Return how far the clocks may be apart. An overlap holds one export's first messages."""
        news = range(self._size)
        probes = [[(i, j) for j in news] for i in self._run[:_PROBES]]
        probes += [[(i, j) for i in self._run] for j in news[:_PROBES]]
        found = []
        for probe in probes:
            shifts = ((self._zone_shift(i, j), i, j) for i, j in probe)
            found.append({shift for shift, i, j in shifts if shift and self._likeness(i, j)})
        if len(every := set().union(*found)) > _MAX_SHIFTS:  # A text recurs, which proves nothing.
            every = set().union(*(shifts for shifts in found if len(shifts) == 1))
        return sorted(every, key=abs)

    def proves_shift(self, trial: Alignment, is_only: bool) -> bool:
        """Tell a change of time zone from a text that was sent again some hours later."""
        copies = [(i, j) for j, i in trial.pairs.items() if j not in trial.conflicts]
        timed = [(i, j) for i, j in copies if self._precision(i, j) >= Precision.MINUTE]
        rare = [
            (i, j)
            for i, j in timed
            if not self._recurs(i, j)
            or (self._precision(i, j) == Precision.SECOND and not self._loops(i, j))
        ]
        if len(timed) != 1 or not rare:
            return bool(rare) or (is_only and len(timed) > 1)
        [(i, j)] = rare
        message, stamps = self._old.messages[i], self._new.stamps
        is_sure = (
            message.role != "customer"  # who may well ask "Any news?" again
            or self._is_long(i, j)
            or bool(_NUMBER.search(message.text))
            or self._precision(i, j) == Precision.SECOND
            or stamps[0].seconds < self._old.stamps[i].seconds < stamps[-1].seconds
        )
        may_be_later = self._size == 1 < len(self._run)
        is_stock = content_prefixes(message.text) in ({"<thanks>"}, {"<agreeing>"})
        if i == j == 0 and not (may_be_later or is_stock):
            return bool(trial.evidence) or not trial.disputes
        return is_sure and not trial.disputes

    def _in_step(self) -> Pairs:
        """Return the longest overlap in which every message has its copy."""
        run, size = self._run, self._size

        def overlap(offset: int) -> range:
            return range(max(0, run.start - offset), min(size, run.stop - offset))

        budget = _MAX_CANDIDATES * (len(run) + size)
        offsets = range(run.start - size + 1, run.stop)
        for offset in sorted(offsets, key=lambda offset: -len(overlap(offset))):
            indices, fits = overlap(offset), []
            for j in reversed(indices):
                if not (fit := self._fit(j + offset, j)):
                    break
                fits.append(fit)
            else:
                if len(fits) > 1 or fits == [Likeness.SURE] or self._is_cut_off(j + offset, j):
                    return {j: j + offset for j in indices}
            if (budget := budget - len(fits)) < 0:
                break
        return {}

    def _is_cut_off(self, i: int, j: int) -> bool:
        """Say whether a possible copy is all that a file which was cut off holds of the ticket."""
        is_alone = 1 in (len(self._run), self._size)
        return is_alone and (i == j == 0 or self._precision(i, j) >= Precision.MINUTE)

    def _anchored(self) -> Pairs:
        """Pair the messages that have one copy each, then those beside and between them."""
        copies = {j: self._copies(j, self._run.start) for j in range(self._size)}
        claims = Counter(i for indices in copies.values() for i in indices)
        sure = {j: at[0] for j, at in copies.items() if len(at) == 1 and claims[at[0]] == 1}
        pairs = _increasing(sure)
        self._extend(pairs, self._follows)
        for olds, news in [*self._between(pairs)]:
            start = olds.start
            for j in news:
                found = self._copies(j, start, is_supported=bool(pairs))
                if found and found[0] < olds.stop:
                    pairs[j], start = found[0], found[0] + 1
        self._extend(pairs, self._follows)
        return pairs | self._moved(pairs, copies)

    def _moved(self, pairs: Pairs, copies: dict[int, list[int]]) -> Pairs:
        """Pair the messages that are out of order, as in a sheet that was sorted again."""
        moved, taken = {}, set(pairs.values())
        for j in sorted(copies.keys() - pairs.keys()):
            if (i := next((i for i in copies[j] if i not in taken), None)) is not None:
                moved[j] = i
                taken.add(i)
        sizes = len(self._run), self._size
        if len(taken) == min(sizes) and (len(taken) > 2 or len(taken) == max(sizes)):
            return moved
        return {
            j: i
            for j, i in moved.items()
            if (precision := self._precision(i, j)) == Precision.SECOND
            or (precision and self._is_long(i, j))
        }

    def _copies(self, j: int, start: int, is_supported: bool = False) -> list[int]:
        """Return the first indices from `start` on that may hold a new message."""
        keys = self._new.keys(j)
        if (minute := self._new.stamps[j].minute) is not None:
            keys += [minute + self._shift // 60 + step for step in (-1, 0, 1)]
        near: set[int] = set()
        for key in keys:
            indices = self._old.by_key.get(key, [])
            first = bisect_left(indices, start)
            near.update(indices[first : first + _MAX_CANDIDATES])
        return [
            i
            for i in sorted(near)
            if i < self._run.stop
            and (fit := self._fit(i, j))
            and (fit == Likeness.SURE or (is_supported and self._precision(i, j) > Precision.DAY))
        ]

    def _follows(self, i: int, j: int) -> bool:
        """Say whether two messages next to a pair are copies, even if the clock has changed."""
        is_rare = not (self._loops(i, j) if self._zone_shift(i, j) else self._recurs(i, j))
        return bool(self._fit(i, j)) or (is_rare and self._likeness(i, j) == Likeness.SURE)

    def _same_opening(self) -> Alignment:
        """Pair exports that share no message at one time, but are in step from the start."""
        old, new, start = self._old, self._new, self._run.start
        pairs = dict(zip(range(self._size), self._run, strict=False))
        if not pairs:
            return Alignment()
        are_copies = (self._likeness(i, j) and not self._recurs(i, j) for j, i in pairs.items())
        is_stamped = has_one_time(old.messages) != has_one_time(new.messages)
        if is_stamped and len(pairs) > 1 and all(are_copies):
            return self._scored(pairs)
        if self._precision(start, 0) >= Precision.MINUTE and self._is_edit(start, 0):
            return Alignment({0: start}, frozenset({0}), self._shift, evidence=1)
        is_timed = all(self._precision(i, j) >= Precision.MINUTE for j, i in pairs.items())
        are_same_turns = is_timed and all(self._is_same_turn(i, j) for j, i in pairs.items())
        if are_same_turns and len({new.stamps[j] for j in pairs}) > 1:  # Every text was replaced.
            return Alignment(pairs, frozenset(pairs), self._shift, customer_disputes=1)
        return Alignment()

    def _scored(self, pairs: Pairs) -> Alignment:
        """Score the pairs, and drop them if they are only stock phrases among other messages."""
        if not pairs:
            return Alignment()
        explained = dict(pairs)
        self._extend(explained, self._is_edit)
        taken, disputes, customer_disputes = set(explained.values()), 0, 0
        for olds, news in self._between(_increasing(explained)):
            ours = [self._old.messages[i].role for i in olds if i not in taken]
            theirs = [self._new.messages[j].role for j in news if j not in explained]
            disputes += min(len(ours), len(theirs))
            customer_disputes += min(ours.count("customer"), theirs.count("customer"))
        evidence = sum(self._evidence(i, j) for j, i in pairs.items())
        if disputes and not evidence:
            is_timed = not self._shift and any(self._precision(i, j) for j, i in pairs.items())
            opens = pairs.get(0) == self._run.start and not customer_disputes
            if not (is_timed or opens):
                return Alignment()
        edits = frozenset(explained.keys() - pairs.keys())
        return Alignment(explained, edits, self._shift, evidence, disputes, customer_disputes)

    def _evidence(self, i: int, j: int) -> int:
        """Return, from 0 to 2, how strongly a pair shows that the tickets are one."""
        old, new = self._old.messages[i], self._new.messages[j]
        if "customer" not in (old.role, new.role):
            return 0
        if self._precision(i, j) == Precision.SECOND:
            return 1 if is_pleasantry(old.text) else 2
        opens = i == self._old.opening and j == self._new.opening
        return int((opens or self._is_long(i, j)) and not is_pleasantry(old.text))

    def _with_conflicts(self, found: Alignment) -> Alignment:
        """Add as conflicts the differing texts, next to a pair, of one sender at one time."""
        pairs = dict(found.pairs)
        self._extend(pairs, self._is_same_turn)
        added = pairs.keys() - found.pairs.keys()
        conflicts = {j for j in added if not self._likeness(pairs[j], j)}
        return replace(found, pairs=pairs, conflicts=found.conflicts | conflicts)

    def _extend(self, pairs: Pairs, accepts: Callable[[int, int], bool]) -> None:
        """Add the messages that go on in step from a pair, forwards and then backwards."""
        taken = set(pairs.values())
        for step in 1, -1:
            for j, i in sorted(pairs.items()):
                j, i = j + step, i + step
                while 0 <= j < self._size and i in self._run and j not in pairs and i not in taken:
                    if not accepts(i, j):
                        break
                    pairs[j] = i
                    taken.add(i)
                    j, i = j + step, i + step

    def _between(self, increasing: Pairs) -> Iterator[tuple[range, range]]:
        """Yield the old and the new indices that lie before, between and after the pairs."""
        first, last = (-1, self._run.start - 1), (self._size, self._run.stop)
        for (j, i), (next_j, next_i) in pairwise([first, *sorted(increasing.items()), last]):
            yield range(i + 1, next_i), range(j + 1, next_j)

    def _fit(self, i: int, j: int) -> Likeness:
        return self._likeness(i, j) if self._coincide(i, j) else Likeness.NONE

    def _likeness(self, i: int, j: int) -> Likeness:
        old, new = self._old.messages[i], self._new.messages[j]
        found = message_likeness(old, new)
        if not found or old.role == new.role:
            return found
        # Either the role is corrected, or both said "Hello".
        is_same, is_long = same_author(old, new), self._is_long(i, j)
        if is_same or (is_long and (is_same is None or self._precision(i, j) > Precision.DAY)):
            return found
        return Likeness.POSSIBLE if is_same is None or is_long else Likeness.NONE

    def _is_same_turn(self, i: int, j: int) -> bool:
        return self._old.messages[i].role == self._new.messages[j].role and self._coincide(i, j)

    def _is_edit(self, i: int, j: int) -> bool:
        return self._is_same_turn(i, j) and is_edit(self._old.messages[i], self._new.messages[j])

    def _zone_shift(self, i: int, j: int) -> int:
        return zone_shift(self._old.stamps[i], self._new.stamps[j])

    def _coincide(self, i: int, j: int) -> bool:
        return self._old.stamps[i].coincides(self._new.stamps[j], self._shift)

    def _precision(self, i: int, j: int) -> Precision:
        """Return how closely two messages are known to have been sent at one time."""
        known = min(self._old.stamps[i].precision, self._new.stamps[j].precision)
        return known if self._coincide(i, j) else Precision.NONE

    def _recurs(self, i: int, j: int) -> bool:
        return self._old.recurs[i] or self._new.recurs[j]

    def _loops(self, i: int, j: int) -> bool:
        return self._old.loops[i] or self._new.loops[j]

    def _is_long(self, i: int, j: int) -> bool:
        return min(len(self._old.texts[i]), len(self._new.texts[j])) >= _MIN_LONG


def _are_repeated(values: Sequence[object]) -> list[bool]:
    counts = Counter(values)
    return [counts[value] > 1 for value in values]


def _increasing(pairs: Pairs) -> Pairs:
    """Return the longest subsequence of the pairs that is in the same order in both exports."""
    chain_ends: list[int] = []  # for each length, the new index that ends the best chain of it
    previous: dict[int, int | None] = {}
    for j in sorted(pairs):
        length = bisect_right(chain_ends, pairs[j], key=pairs.__getitem__)
        previous[j] = chain_ends[length - 1] if length else None
        chain_ends[length : length + 1] = [j]
    chain, last = {}, chain_ends[-1] if chain_ends else None
    while last is not None:
        chain[last], last = pairs[last], previous[last]
    return chain
