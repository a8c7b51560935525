"""Letting a new model take over only if it is no worse, and going back to an earlier one."""

import math
import random
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.options import TrainingOptions
from rejoinder.evaluation.suggestions import cases, is_useful
from rejoinder.examples.turns import Turns, exchanges
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.sample import sample_ids
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import fingerprints
from rejoinder.text.sameness import reply_id
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import GENERATORS, check_name, has_history

if TYPE_CHECKING:
    from rejoinder.neural.decoding.drafter import Drafter

_MIN_HELD_OUT, _MAX_COMPARED = 10, 200  # conversations
_SHARE_OF_NEW, _SHARE_OF_ALL = 1 / 2, 1 / 10
_SIGNIFICANCE = 0.05
# What a model has seen it partly knows by heart, so there a small loss shows nothing.
_TOLERATED_SHARE, _TOLERATED_BITS = 0.2, 0.5


@dataclass(frozen=True)
class Promotion:
    """Two rankers' shares of replies for which a suggestion was close."""

    conversations: int
    new: float
    current: float
    p_value: float  # of a sign test, that the new model does worse in more conversations
    is_held_out: bool = False  # Neither model saw the conversations.
    has_collapsed: bool = False  # It lost most of the replies, and has few in their place.

    @property
    def is_worse(self) -> bool:
        return self.has_collapsed or (self.p_value < _SIGNIFICANCE and self._is_loss_large)

    @property
    def _is_loss_large(self) -> bool:
        return self.is_held_out or self.new < (1 - _TOLERATED_SHARE) * self.current

    @property
    def _scores(self) -> str:
        return f"a suggestion was close in {self.new:.0%} of cases, against {self.current:.0%}"

    def __str__(self) -> str:
        which = "that neither saw" if self.is_held_out else "from the history"
        text = (
            f"On {self.conversations:,} conversations {which}, {self._scores} for the model before."
        )
        return text + self.has_collapsed * " It has lost most of that model's replies."


class GeneratorComparison(Promotion):
    """Two generators' bits for each character of the replies. Fewer are better."""

    @property
    def _is_loss_large(self) -> bool:
        return self.new > self.current + _TOLERATED_BITS

    @property
    def _scores(self) -> str:
        return f"replies took it {self.new:.2f} bits a character, against {self.current:.2f}"


@dataclass(frozen=True)
class Rival:
    """The model in use, which a new one must match."""

    saved: Saved

    @classmethod
    def of(cls, folder: Folder, model: str, history: Iterable[Conversation]) -> "Rival | None":
        """Return none if there is no such model, or it is damaged, or it is the demo's."""
        model_store = folder.model_store(model)
        try:
            rival = cls(model_store.load(model_store.current() or ""))
        except RejoinderError:
            return None
        saw_sample = np.isin(fingerprints(sample_ids()), rival.seen).any()
        if saw_sample and not np.isin(fingerprints(c.id for c in history), rival.seen).any():
            return None
        return rival if model in GENERATORS or has_history(rival.saved) else None

    @property
    def seen(self) -> Ints:
        return self.saved.arrays["seen"]

    def is_laxer_than(self, options: TrainingOptions) -> bool:
        return bool(self.saved.config["options"]["min_customers"] < options.min_customers)


def hold_out(conversations: Sequence[Conversation], seen: Ints, seed: int) -> list[Conversation]:
    """Choose among the conversations that the current model never saw, if there are enough.

    They are drawn at random, so that the newest answers are still learned.
    """
    is_new = ~np.isin(fingerprints(c.id for c in conversations), seen)
    new = [c for c, flag in zip(conversations, is_new, strict=True) if flag and any(cases([c]))]
    most = max(_MIN_HELD_OUT, _SHARE_OF_ALL * len(conversations))
    count = int(min(_MAX_COMPARED, _SHARE_OF_NEW * len(new), most))
    return random.Random(seed).sample(new, count) if count >= _MIN_HELD_OUT else []


def compare(
    new: ReplyModel,
    current: ReplyModel,
    held_out: Sequence[Conversation],
    taught: Iterable[Conversation],
    is_stricter: bool,
) -> Promotion:
    """Try both on the held-out conversations, or failing those on the latest that were taught.

    If the new model's privacy rule `is_stricter`, the current one keeps only what that admits.
    """
    replies = {reply.id for reply in new.pool.replies}
    if is_stricter:
        is_kept = np.array([reply.id in replies for reply in current.pool.replies])
        pool = replace(current.pool, weights=current.pool.weights * is_kept)
        current = replace(current, pool=pool, large_index=None)
    tried = held_out or deque((c for c in taught if any(cases([c]))), _MAX_COMPARED)
    replayed = [list(cases([conversation])) for conversation in tried]
    ours, theirs = (
        np.array([sum(is_useful(suggest(r, True), sent) for r, sent in own) for own in replayed])
        for suggest in (Suggester(new).suggest, Suggester(current).suggest)
    )
    total, pool = max(1, sum(map(len, replayed))), current.pool
    uses = {
        pool.replies[i].id: math.exp(pool.reply_log_counts[i]) for i in pool.weights.nonzero()[0]
    }
    return Promotion(
        conversations=len(tried),
        new=float(ours.sum() / total),
        current=float(theirs.sum() / total),
        p_value=_sign_test(ours, theirs),
        is_held_out=bool(held_out),
        has_collapsed=_has_collapsed(replies, uses),
    )


def compare_generators(
    new: "Drafter", current: "Drafter", dialogues: Sequence[Turns], is_stricter: bool
) -> Promotion:
    """Compare how well both predict the replies that the new one was taught to write."""
    tried = random.Random(0).sample(dialogues, min(len(dialogues), _MAX_COMPARED))
    owners = [place for place, turns in enumerate(tried) for _ in exchanges([turns])]
    contexts, replies = zip(*exchanges(tried), strict=True)
    ours, theirs = (np.bincount(owners, own.log_probs(contexts, replies)) for own in (new, current))
    scale = -math.log(2) * sum(map(len, replies))
    uses = {} if is_stricter else dict.fromkeys(map(reply_id, current.pool), 1.0)
    return GeneratorComparison(
        conversations=len(tried),
        new=float(ours.sum() / scale),
        current=float(theirs.sum() / scale),
        p_value=_sign_test(ours, theirs),
        has_collapsed=_has_collapsed({*map(reply_id, new.pool)}, uses),
    )


def _sign_test(ours: Floats | Ints, theirs: Floats | Ints) -> float:
    from scipy.stats import binom

    return float(binom.cdf((ours > theirs).sum(), (ours != theirs).sum(), 0.5))


def _has_collapsed(replies: set[str], uses: Mapping[str, float]) -> bool:
    """Say whether under half as many replies are left, and most of the former uses are lost.

    Replaying cannot show this if the history itself is damaged, since the new model fits it well.
    """
    kept = sum(count for reply, count in uses.items() if reply in replies)
    return 2 * len(replies) < len(uses) and 2 * kept < sum(uses.values())


def roll_back(folder: Folder, model: str) -> str:
    check_name(model)
    folder.require()
    if (version := folder.model_store(model).roll_back()) is None:
        raise InputError(
            f"There is no earlier {model} model to go back to. `rejoinder train` makes a new one."
        )
    return version
