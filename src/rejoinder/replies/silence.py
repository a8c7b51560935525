"""The trigger (after Kannan et al. 2016): is this the kind of message that the team answers?

A ranker always finds a best reply, even for gibberish. A history holds no examples of what is
foreign to it, so they are made: real messages with their subject swapped for other words.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import SparseRows, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.examples.splits import folds
from rejoinder.privacy.names import answers_with_name
from rejoinder.replies.familiarity import Familiarity
from rejoinder.replies.logistic import Logistic
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import tokens
from rejoinder.text.vocabulary import Vocabulary

_MAX_EXAMPLES = 20_000
_STUDIED = 2500  # real messages to learn from
_PASSED = 0.68  # the share of real messages, slightly reworded, that should get through
_MIN_THRESHOLD, _MAX_THRESHOLD = 0.65, 0.95
_REPEATS = (0.3, 0.6)  # the shares of repeated openings that make a history varied, and repetitive
_GRAMMAR_SHARE = 0.55  # The commonest words, making up this much of running text, are grammar.
_UNKNOWN = "\0"
_TOPICAL = 0.95  # the topicality from which a word gives a subject
_OTHER_LANGUAGE_SHARE = 0.2
_LOANED = 0.15  # the share of words that another language has in common
_UNKNOWN_SHARE = 0.2  # of the words swapped in
_SHORTENED_SHARE = 0.3
_MAX_REWORDED = 0.15


@dataclass(frozen=True)
class OnTopicClassifier:
    familiarity: Familiarity
    model: Logistic
    thresholds: list[float]  # for openings, and for later messages

    def fires(self, context: Context) -> bool:
        if not context.latest:  # Unless the agent has opened, there is nothing to answer.
            return bool(context.begun)
        found = _customer_tokens(context)
        if not any(token[0].isalnum() or token[0] == "<" for token in found):
            return False
        # Answers are names, numbers and asides. A new question must be as apt as an opening.
        threshold = self.thresholds[bool(context.earlier) and "?" not in found]
        if self.model([self.familiarity.describe(found)])[0] >= threshold:
            return True
        if context.earlier and "?" not in found and any(token[0] == "<" for token in found):
            return True  # an order number or an address, in whatever words it is handed over
        is_name = answers_with_name(context.asked, context.latest)
        return is_name or self.familiarity.has_precedent(found)

    @classmethod
    def learn(cls, examples: Sequence[Example], seed: int) -> Self:
        rng = random.Random(seed)
        examples = examples[-_MAX_EXAMPLES:]
        real, is_later, foreign = [], [], []
        for fold in folds(examples, _STUDIED, seed):
            familiarity = Familiarity.learn(fold.train)
            stranger = _Stranger(fold.train, familiarity, rng)
            for context in (example.context for example in fold.held_out):
                if context.awaits_reply and not answers_with_name(context.asked, context.latest):
                    found = stranger.shorten(_customer_tokens(context))
                    real.append(familiarity.describe(stranger.reword(found)))
                    is_later.append(bool(context.earlier))
                    if (changed := stranger.estrange(found)) != found:
                        foreign.append(familiarity.describe(changed))
        familiarity = Familiarity.learn(examples)
        if not foreign:  # Too little to learn from: ask that half of the words be known.
            others = [0.0] * (len(familiarity.describe([])) - 1)
            return cls(familiarity, Logistic([-8.0, *others], 4.0), [0.5, 0.5])
        targets = np.repeat([1.0, 0.0], [len(real), len(foreign)])
        model = Logistic.fit(np.array(real + foreign), targets, np.ones(len(targets)))
        # A repetitive history makes any new phrasing look foreign, so it earns no high threshold.
        most = np.interp(_repeated_share(examples), _REPEATS, [_MAX_THRESHOLD, _MIN_THRESHOLD])
        groups = (model(real)[np.equal(is_later, later)] for later in (False, True))
        thresholds = [np.quantile(group, 1 - _PASSED) if len(group) else 0 for group in groups]
        return cls(familiarity, model, np.array(thresholds).clip(_MIN_THRESHOLD, most).tolist())

    def save(self) -> Saved:
        config = {"model": asdict(self.model), "thresholds": self.thresholds}
        arrays = nest("vocabulary", vars(self.familiarity.vocabulary))
        arrays |= nest("postings", vars(self.familiarity.postings))
        return Saved(config, arrays | {"topicality": self.familiarity.topicality})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = Vocabulary(**unnest("vocabulary", saved.arrays))
        postings = SparseRows.within(saved.arrays, "postings")
        familiarity = Familiarity(vocabulary, saved.arrays["topicality"], postings)
        return cls(familiarity, Logistic(**saved.config["model"]), saved.config["thresholds"])


def _customer_tokens(context: Context) -> list[str]:
    return tokens(" ".join(context.latest))


def _repeated_share(examples: Sequence[Example]) -> float:
    """Return the share of opening requests whose first words are another's too."""
    openings = {e.conversation: tuple(tokens(" ".join(e.context.opening))[:8]) for e in examples}
    return sum(count for count in Counter(openings.values()).values() if count > 1) / len(openings)


class _Stranger:
    """Rewrites real messages as someone new to the team might have put them."""

    def __init__(
        self, examples: Sequence[Example], familiarity: Familiarity, rng: random.Random
    ) -> None:
        counts = Counter(token for e in examples for token in _customer_tokens(e.context))
        words = [word for word, _ in counts.most_common()]
        running = np.cumsum([0, *(counts[word] for word in words)])
        common = words[: running.searchsorted(running[-1] * _GRAMMAR_SHARE)]
        self._topical = {
            w for w, t in zip(words, familiarity.is_topical(words, _TOPICAL), strict=True) if t
        }
        self._grammar = set(common) - self._topical
        self._bland = [word for word in words if word not in self._topical] or [_UNKNOWN]
        self._rng = rng

    def shorten(self, found: list[str]) -> list[str]:
        """Now and then keep only a few words around one that gives the subject."""
        places = [i for i, token in enumerate(found) if token in self._topical]
        if not places or self._rng.random() > _SHORTENED_SHARE:
            return found
        place = self._rng.choice(places)
        return found[max(0, place - self._rng.randint(1, 4)) : place + self._rng.randint(1, 5)]

    def estrange(self, found: list[str]) -> list[str]:
        """Keep the grammar and swap the subject, or else act as another language."""
        if self._rng.random() < _OTHER_LANGUAGE_SHARE and len(found) > 1:
            return [
                t if not t.isalpha() or self._rng.random() < _LOANED else _UNKNOWN for t in found
            ]
        return [token if token in self._grammar else self._other_word() for token in found]

    def reword(self, found: list[str]) -> list[str]:
        """Keep the subject and swap a few other words, in case the history is repetitive."""
        if self._topical.isdisjoint(found):
            return found
        share = self._rng.uniform(0, _MAX_REWORDED)
        return [
            self._other_word() if t not in self._topical and self._rng.random() < share else t
            for t in found
        ]

    def _other_word(self) -> str:
        if self._rng.random() < _UNKNOWN_SHARE:
            return _UNKNOWN
        return self._bland[int(len(self._bland) ** self._rng.random()) - 1]  # by Zipf's law
