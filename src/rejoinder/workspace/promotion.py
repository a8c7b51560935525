"""Letting a new model take over only if it is no worse, and going back to an earlier one."""

import math
import random
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.conversation import Conversation, Request
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.evaluation.suggestions import cases, is_useful
from rejoinder.examples.turns import Corpus, exchanges
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.sample import sample_ids
from rejoinder.store.models import ModelStore, Saved
from rejoinder.text.ngrams import fingerprints
from rejoinder.text.sameness import reply_id
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import ModelKind, has_history, kind_named

_MIN_HELD_OUT, _MAX_COMPARED = 10, 200  # conversations
_SHARE_OF_NEW, _SHARE_OF_ALL = 1 / 2, 1 / 10
_SIGNIFICANCE = 0.05
# What a model has seen it partly knows by heart, so there a small loss shows nothing.
_TOLERATED_SHARE, _TOLERATED_BITS = 0.2, 0.5


@dataclass(frozen=True)
class Promotion:
    """How a new ranker did against the current one: the shares of close suggestions."""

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
        tried = f"On {self.conversations:,} conversations {which}"
        collapse = " It has lost most of that model's replies." if self.has_collapsed else ""
        return f"{tried}, {self._scores} for the model before.{collapse}"


class GeneratorPromotion(Promotion):
    """The same for generators, in bits for each character of the replies. Fewer are better."""

    @property
    def _is_loss_large(self) -> bool:
        return self.new > self.current + _TOLERATED_BITS

    @property
    def _scores(self) -> str:
        return f"replies took it {self.new:.2f} bits a character, against {self.current:.2f}"


@dataclass(frozen=True)
class CurrentModel:
    """The model in use, which a new one must match."""

    kind: ModelKind
    saved: Saved

    @classmethod
    def of(cls, store: ModelStore, kind: ModelKind, history: Iterable[Conversation]) -> Self | None:
        """Return None if it is missing, damaged, the demo's, or made for templates alone."""
        if not (saved := store.load_if_intact()):
            return None
        seen = saved.arrays["seen"]
        saw_sample = np.isin(fingerprints(sample_ids()), seen).any()
        if saw_sample and not np.isin(fingerprints(c.id for c in history), seen).any():
            return None
        return cls(kind, saved) if kind.generator_class or has_history(saved) else None

    def is_laxer_than(self, options: TrainingOptions) -> bool:
        return bool(self.saved.config["options"]["min_customers"] < options.min_customers)

    def hold_out(self, conversations: Sequence[Conversation], seed: int) -> list[Conversation]:
        """Choose among the conversations that this model never saw, if there are enough.

        They are drawn at random, so that the newest answers are still learned.
        """
        is_new = ~np.isin(fingerprints(c.id for c in conversations), self.saved.arrays["seen"])
        new = [c for c, flag in zip(conversations, is_new, strict=True) if flag and any(cases([c]))]
        limit = max(_MIN_HELD_OUT, _SHARE_OF_ALL * len(conversations))
        count = int(min(_MAX_COMPARED, _SHARE_OF_NEW * len(new), limit))
        return random.Random(seed).sample(new, count) if count >= _MIN_HELD_OUT else []

    def compare_ranker(
        self,
        new: ReplyModel,
        held_out: Sequence[Conversation],
        taught: Iterable[Conversation],
        is_stricter: bool,
    ) -> Promotion:
        """Try both on the held-out conversations, or failing those on the latest that were taught.

        If the new model's privacy rule `is_stricter`, this one keeps only what that admits.
        """
        current = ReplyModel.load(self.saved, self.kind.ranker())
        replies, pool = {reply.id for reply in new.pool.replies}, current.pool
        if is_stricter:
            is_kept = np.array([reply.id in replies for reply in pool.replies])
            pool = replace(pool, weights=pool.weights * is_kept)
            current = replace(current, pool=pool, large_index=None)
        tried = held_out or deque((c for c in taught if any(cases([c]))), _MAX_COMPARED)
        replayed = [list(cases([conversation])) for conversation in tried]
        ours, theirs = _useful_counts(new, replayed), _useful_counts(current, replayed)
        total, allowed = max(1, sum(map(len, replayed))), pool.weights.nonzero()[0]
        uses = {pool.replies[i].id: math.exp(pool.reply_log_counts[i]) for i in allowed}
        return Promotion(
            conversations=len(tried),
            new=float(ours.sum() / total),
            current=float(theirs.sum() / total),
            p_value=sign_test(ours, theirs),
            is_held_out=bool(held_out),
            has_collapsed=_has_collapsed(replies, uses),
        )

    def compare_generator(self, saved: Saved, corpus: Corpus, is_stricter: bool) -> Promotion:
        """Compare how well both predict the replies that the new one was taught to write."""
        new, current = (self.kind.drafter(each).model for each in (saved, self.saved))
        dialogues = [*corpus.dialogues, *corpus.held_out]
        tried = random.Random(0).sample(dialogues, min(len(dialogues), _MAX_COMPARED))
        owners = [i for i, turns in enumerate(tried) for _ in exchanges([turns])]
        contexts, replies = zip(*exchanges(tried), strict=True)
        ours, theirs = (np.bincount(owners, m.log_probs(contexts, replies)) for m in (new, current))
        scale = -math.log(2) * sum(map(len, replies))
        uses = {} if is_stricter else dict.fromkeys(map(reply_id, current.pool), 1.0)
        return GeneratorPromotion(
            conversations=len(tried),
            new=float(ours.sum() / scale),
            current=float(theirs.sum() / scale),
            p_value=sign_test(ours, theirs),
            has_collapsed=_has_collapsed({*map(reply_id, new.pool)}, uses),
        )


def _useful_counts(model: ReplyModel, replayed: Sequence[Sequence[tuple[Request, str]]]) -> Ints:
    """Count, for each conversation, the cases in which a suggestion was close."""
    suggest = Suggester(model).suggest
    return np.array([sum(is_useful(suggest(r, True), sent) for r, sent in own) for own in replayed])


def sign_test(ours: Floats | Ints, theirs: Floats | Ints) -> float:
    """Return the chance of so few wins, if neither were better. Ties do not count."""
    wins, decided = int((ours > theirs).sum()), int((ours != theirs).sum())
    # SciPy's `binom.cdf` gives the same, but its import takes longer than a small training.
    return math.ldexp(sum(math.comb(decided, count) for count in range(wins + 1)), -decided)


def _has_collapsed(replies: set[str], uses: Mapping[str, float]) -> bool:
    """Say whether under half as many replies are left, and most of the former uses are lost.

    Replaying cannot show this if the history itself is damaged, since the new model fits it well.
    """
    kept = sum(count for reply, count in uses.items() if reply in replies)
    return 2 * len(replies) < len(uses) and 2 * kept < sum(uses.values())


def roll_back(folder: Folder, model: str) -> str:
    """Make the version before the current one current, and return its name."""
    kind_named(model)
    folder.require()
    if (version := folder.model_store(model).roll_back()) is None:
        raise InputError(
            f"There is no earlier {model} model to go back to. `rejoinder train` makes a new one."
        )
    return version
