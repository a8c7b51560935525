"""Staying silent: is this the kind of message that the team answers?

A ranker always finds a best reply, even for gibberish, so a classifier decides first. It is the
triggering model of Kannan et al. 2016, on features of how familiar the message's words are.
"""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats, Logistic, SparseRows, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.privacy.name_cues import answers_with_name
from rejoinder.replies.greetings import Greetings, first_request
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import Vocabulary, tokens, word_ngrams

SMALL_HISTORY = 1000  # conversations; with fewer, even a word used once is informative
_MIN_SHARED, _MIN_SHARED_IF_SMALL = 0.8, 0.7  # of the words' weight, with one past customer
_ON_SUBJECT = 0.75  # the topicality from which a word bears on the team's subjects


@dataclass(frozen=True)
class Familiarity:
    """Counts of the words that past customers used."""

    vocabulary: Vocabulary  # customers' unigrams and bigrams, counted by conversation
    topicality: Floats  # for each of them, how strongly it predicts some word of the agent's
    postings: SparseRows  # each recurring word -> the conversations that used it

    @cached_property
    def _min_shared(self) -> float:
        is_small = self.postings.columns.max(initial=0) < SMALL_HISTORY
        return _MIN_SHARED_IF_SMALL if is_small else _MIN_SHARED

    def features(self, found: list[str]) -> list[float]:
        """Return the classifier's features for a message's tokens."""
        unigrams, bigrams = word_ngrams(found)
        indexes = self.vocabulary.find(np.array(unigrams + bigrams))
        counts = self.vocabulary.counts[indexes].tolist()
        words, pairs = sorted(counts[: len(found)]) or [0], counts[len(found) :]
        topics = sorted([0, 0, *{*self.topicality[indexes[: len(found)]].tolist()}], reverse=True)
        new_words, new_pairs = words.count(0) / len(words), pairs.count(0) / len(pairs)
        length = math.log(len(words))
        return [
            new_words,
            new_pairs,
            sum(count < 4 for count in words) / len(words),
            math.log1p(words[0]),
            sum(map(math.log1p, pairs)) / len(pairs),
            length,
            length * new_pairs,
            topics[0],
            topics[1],
            topics[0] * length,
        ]

    def was_asked_before(self, found: list[str]) -> bool:
        """Say whether one past customer used nearly all of these words, in whatever order.

        Known words are enough by themselves if two of them bear on the team's subjects.
        """
        hashes = word_ngrams([token for token in found if not token.isdigit()])[0]
        indexes = self.vocabulary.find(np.unique(np.array(hashes, np.int64)))
        is_all_known = (self.vocabulary.counts[indexes] >= 2).all()
        if is_all_known and np.count_nonzero(self.topicality[indexes] >= _ON_SUBJECT) >= 2:
            return True
        weights = self.vocabulary.idf[indexes] ** 2
        sizes, conversations, _ = self.postings.take(indexes)
        shared = np.bincount(conversations, weights.repeat(sizes), 1)
        return bool(shared.max() > self._min_shared * weights.sum())

    def rare(self, found: list[str]) -> list[str]:
        """Return the words that hardly any past customer used."""
        indexes = self.vocabulary.find(np.array(word_ngrams(found)[0], np.int64))
        return [
            word for word, n in zip(found, self.vocabulary.counts[indexes], strict=True) if n < 3
        ]

    def is_topical(self, found: list[str], threshold: float) -> list[bool]:
        indexes = self.vocabulary.find(np.array(word_ngrams(found)[0], np.int64))
        return list(self.topicality[indexes] >= threshold)


@dataclass(frozen=True)
class OnTopicClassifier:
    familiarity: Familiarity
    model: Logistic
    thresholds: list[float]  # for openings, and for later messages
    greetings: Greetings | None = None  # None in an older model, or after few conversations

    def accepts(self, context: Context) -> bool:
        if not context.latest:  # Unless the agent has opened, there is nothing to answer.
            return bool(context.begun)
        found = customer_tokens(context)
        if not any(token[0].isalnum() or _is_identifier(token) for token in found):
            return False
        # A later message is often a name or a number, but a new question is judged as an opening.
        is_later = bool(context.earlier) and "?" not in found and not first_request(context)
        threshold = self.thresholds[is_later]
        if self.model.of([self.familiarity.features(found)])[0] >= threshold:
            return True
        if context.earlier and "?" not in found and any(map(_is_identifier, found)):
            return True  # an order number or an address, in whatever words it is handed over
        is_name = answers_with_name(context.asked, context.latest)
        return is_name or self.familiarity.was_asked_before(found)

    def save(self) -> Saved:
        config: dict[str, Any] = {"model": asdict(self.model), "thresholds": self.thresholds}
        config["greetings"] = self.greetings and asdict(self.greetings)
        arrays = nest("vocabulary", vars(self.familiarity.vocabulary))
        arrays |= nest("postings", vars(self.familiarity.postings))
        return Saved(config, arrays | {"topicality": self.familiarity.topicality})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = Vocabulary(**unnest("vocabulary", saved.arrays))
        postings = SparseRows.within(saved.arrays, "postings")
        familiarity = Familiarity(vocabulary, saved.arrays["topicality"], postings)
        config = saved.config
        greetings = Greetings(**config["greetings"]) if config.get("greetings") else None
        return cls(familiarity, Logistic(**config["model"]), config["thresholds"], greetings)


def _is_identifier(token: str) -> bool:
    """Say whether a token stands for a number, a code or an address, as "<8 digits>" does."""
    return token[0] == "<"


def customer_tokens(context: Context) -> list[str]:
    return tokens(" ".join(first_request(context) or context.latest))
