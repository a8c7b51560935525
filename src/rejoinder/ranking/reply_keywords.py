"""The word that a reply should hold: the one with the most mutual information with the context.

Mou et al. 2016, "Sequence to Backward and Forward Sequences". A keyword w scores the sum over the
context's words q of log(p(q|w) / p(q)), with p(q|w) = (c(q,w) + k p(q)) / (c(w) + k). That is
log(k / (c(w) + k)) for every q, plus log(1 + c(q,w) / (k p(q))), which is sparse.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import regex

from rejoinder.core.arrays import Floats, SparseRows, nest
from rejoinder.examples.turns import Exchange, Turns
from rejoinder.store.models import Saved
from rejoinder.text.lexicon import FUNCTION_WORDS
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import LETTER, UNSPACED, clip, fold, words

_SMOOTHING = 1000  # k. Raw PMI would choose the rarest word every time.
_MIN_USES = 5
_MAX_KEYWORDS, _MAX_CUES = 2000, 10_000
_TURNS, _TURN_LENGTH = 2, 600
_CANDIDATE = regex.compile(rf"(?V1)(?<![\w'’]){LETTER}{{3,}}(?![\w'’])|[{UNSPACED}]")


@dataclass(frozen=True)
class Keywords:
    keywords: list[str]  # each as it is mostly spelled
    cues: list[str]  # the contexts' words
    unseen: Floats  # [keywords], what any cue adds
    seen: SparseRows  # [cues, keywords], what a cue adds beyond that

    @classmethod
    def learn(cls, cases: Sequence[Exchange], known: Collection[str]) -> Self:
        """Count the words of the cases. Only `known` ones become cues, as others may be private."""
        from scipy.sparse import csr_array

        replies = [_CANDIDATE.findall(SLOT.sub(" ", case.reply)) for case in cases]
        spellings = Counter(word for reply in replies for word in reply)
        spelling = {fold(word): word for word, _ in reversed(spellings.most_common())}
        said = [{*map(fold, reply)} - FUNCTION_WORDS for reply in replies]
        heard = [{word for word in _cues(case.context) if word in known} for case in cases]

        def incidence(bags: list[set[str]], limit: int) -> tuple[list[str], csr_array]:
            counts = Counter(word for bag in bags for word in sorted(bag))
            kept = [word for word, count in counts.most_common(limit) if count >= _MIN_USES]
            column_of = {word: column for column, word in enumerate(kept)}
            cells = [
                (row, column_of[w]) for row, bag in enumerate(bags) for w in bag if w in column_of
            ]
            rows, columns = np.array(cells, int).reshape(-1, 2).T
            return kept, csr_array((np.ones(len(rows)), (rows, columns)), (len(bags), len(kept)))

        cues, by_cue = incidence(heard, _MAX_CUES)
        keywords, by_keyword = incidence(said, _MAX_KEYWORDS)
        together = (by_cue.T @ by_keyword).tocoo()  # c(q, w)
        chances = together.sum(1) / max(1, together.sum())  # p(q)
        unseen = np.log(_SMOOTHING / (together.sum(0) + _SMOOTHING), dtype=np.float32)
        together.data = np.log1p(together.data / (_SMOOTHING * chances[together.row]))
        return cls([spelling[w] for w in keywords], cues, unseen, SparseRows.from_scipy(together))

    def best(self, context: Turns) -> str | None:
        """Return the best keyword, or None if the context has no known word."""
        rows = np.array(sorted(self._rows[q] for q in _cues(context) if q in self._rows), int)
        if not len(rows) or not self.keywords:
            return None
        scores = len(rows) * self.unseen
        self.seen.add_to(scores, rows, np.ones(len(rows)))
        return self.keywords[scores.argmax()]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {cue: row for row, cue in enumerate(self.cues)}

    def save(self) -> Saved:
        arrays = {"unseen": self.unseen} | nest("seen", vars(self.seen))
        return Saved({"keywords": self.keywords, "cues": self.cues}, arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        seen = SparseRows.within(saved.arrays, "seen")
        return cls(**saved.config, unseen=saved.arrays["unseen"], seen=seen)


def _cues(context: Turns) -> set[str]:
    return {word for turn in context[-_TURNS:] for word in words(clip(turn.text, _TURN_LENGTH))}
