"""The trigger (after Kannan et al. 2016): is this the kind of message that the team answers?

A ranker always finds a best reply, even for gibberish. A history holds no examples of what is
foreign to it, so they are made: real messages with their words swapped for rare and unknown ones.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from rejoinder.arrays import nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.examples.splits import folds
from rejoinder.store.models import Saved
from rejoinder.suggesting.logistic import Logistic
from rejoinder.text.names import answers_with_name
from rejoinder.text.ngrams import tokens, word_ngrams
from rejoinder.text.vocabulary import Vocabulary

_STUDIED = 3000  # real messages to learn from
_PASSED = 0.9  # the share of real messages that must get through
_FUNCTION_WORD_SHARE = 0.45  # of running text
_UNKNOWN = "\0"


@dataclass(frozen=True)
class Trigger:
    vocabulary: Vocabulary  # of customers' unigrams and bigrams, counted by conversation
    model: Logistic
    threshold: float

    def fires(self, context: Context) -> bool:
        if not context.latest:  # The agent is opening, unless the customer's message is blank.
            return bool(context.begun or context.subject)
        found = _customer_tokens(context)
        if not any(token[0].isalnum() or token[0] == "<" for token in found):
            return False
        if self.model([_describe(found, bool(context.earlier), self.vocabulary)])[0] >= self.threshold:
            return True
        return answers_with_name(context.asked, context.latest)

    @classmethod
    def learn(cls, examples: Sequence[Example], seed: int) -> Self:
        rng = random.Random(seed)
        answers = [e for e in examples if e.context.awaits_reply]
        real, foreign = [], []
        for fold in folds(answers, _STUDIED, seed):
            vocabulary = _vocabulary(fold.train)
            estrange = _Estranger(fold.train, rng)
            for context in (example.context for example in fold.held_out):
                found, is_later = _customer_tokens(context), bool(context.earlier)
                real.append(_describe(found, is_later, vocabulary))
                if (changed := estrange(found)) != found:
                    foreign.append(_describe(changed, is_later, vocabulary))
        if not foreign:
            return cls(_vocabulary(answers), Logistic([-8.0] + [0.0] * (_SIZE - 1), 4.0), 0.5)
        targets = np.repeat([1.0, 0.0], [len(real), len(foreign)])
        model = Logistic.fit(np.array(real + foreign), targets, np.ones(len(targets)))
        threshold = float(np.quantile(model(real), 1 - _PASSED))
        return cls(_vocabulary(answers), model, min(max(threshold, 0.3), MOST))

    def save(self) -> Saved:
        config = {"model": asdict(self.model), "threshold": self.threshold}
        return Saved(config, nest("vocabulary", vars(self.vocabulary)))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = Vocabulary(**unnest("vocabulary", saved.arrays))
        return cls(vocabulary, Logistic(**saved.config["model"]), saved.config["threshold"])


MOST = 0.7
_SIZE = 9


def _customer_tokens(context: Context) -> list[str]:
    return tokens(" ".join(context.latest))


def _vocabulary(examples: Sequence[Example]) -> Vocabulary:
    documents: dict[str, list[int]] = {}
    for example in examples:
        unigrams, bigrams = word_ngrams(_customer_tokens(example.context))
        documents.setdefault(example.conversation, []).extend(unigrams + bigrams)
    return Vocabulary.fit(documents.values())


def _describe(found: list[str], is_later: bool, vocabulary: Vocabulary) -> list[float]:
    """Say in a few numbers how familiar a message is."""
    unigrams, bigrams = word_ngrams(found)
    counts = vocabulary.counts[vocabulary.find(np.array(unigrams + bigrams))].tolist()
    words, pairs = sorted(counts[: len(found)]) or [0], counts[len(found) :]
    return [
        words.count(0) / len(words),
        sum(count < 4 for count in words) / len(words),
        math.log1p(words[0]),
        math.log1p(words[len(words) // 4]),
        pairs.count(0) / len(pairs),
        sum(map(math.log1p, pairs)) / len(pairs),
        math.log1p(len(pairs) - pairs.count(0)),
        math.log(len(words)),
        is_later,
    ]


class _Estranger:
    """Keeps a message's grammar and swaps its subject, or now and then swaps every word."""

    def __init__(self, examples: Sequence[Example], rng: random.Random) -> None:
        from collections import Counter

        counts = Counter(token for e in examples for token in _customer_tokens(e.context))
        self._rng, self._words = rng, [word for word, _ in counts.most_common()] or [_UNKNOWN]
        running = np.cumsum([counts[word] for word in self._words])
        self._function_words = set(self._words[: running.searchsorted(running[-1] * _FUNCTION_WORD_SHARE)])

    def __call__(self, found: list[str]) -> list[str]:
        if self._rng.random() < 0.15:
            return [_UNKNOWN] * len(found)
        return [token if token in self._function_words else self._stranger() for token in found]

    def _stranger(self) -> str:
        if self._rng.random() < 0.25:
            return _UNKNOWN
        return self._words[int(len(self._words) ** self._rng.random()) - 1]
