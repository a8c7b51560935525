"""How familiar a customer's message is, and whether it touches the team's subjects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats, SparseRows
from rejoinder.examples.history import Example
from rejoinder.text.ngrams import tokens, word_ngrams
from rejoinder.text.vocabulary import Bags, Vocabulary

_PRECEDENT = 0.8  # of the words' weight
_SMALL_HISTORY = 1000  # conversations; with fewer, even a word used once is telling
_SMALL_PRECEDENT = 0.7
_BEARING = 0.75
_DOUBT = 6  # conversations' worth of doubt that a word has to overcome


@dataclass(frozen=True)
class Familiarity:
    vocabulary: Vocabulary  # customers' unigrams and bigrams, counted by conversation
    topicality: Floats  # for each of them, how strongly it foretells some word of the agent's
    postings: SparseRows  # each recurring word -> the conversations that used it

    @cached_property
    def _least_shared(self) -> float:
        is_small = self.postings.columns.max(initial=0) < _SMALL_HISTORY
        return _SMALL_PRECEDENT if is_small else _PRECEDENT

    def describe(self, found: list[str]) -> list[float]:
        """Sum a message's tokens up in a few numbers."""
        unigrams, bigrams = word_ngrams(found)
        places = self.vocabulary.find(np.array(unigrams + bigrams))
        counts = self.vocabulary.counts[places].tolist()
        words, pairs = sorted(counts[: len(found)]) or [0], counts[len(found) :]
        topics = sorted([0, 0, *{*self.topicality[places[: len(found)]].tolist()}], reverse=True)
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

    def has_precedent(self, found: list[str]) -> bool:
        """Say whether one past customer used nearly all of these words, in whatever order.

        Known words are precedent enough if two of them bear on the team's subjects.
        """
        hashes = word_ngrams([token for token in found if not token.isdigit()])[0]
        places = self.vocabulary.find(np.unique(np.array(hashes, np.int64)))
        is_all_known = (self.vocabulary.counts[places] >= 2).all()
        if is_all_known and np.count_nonzero(self.topicality[places] >= _BEARING) >= 2:
            return True
        weights = self.vocabulary.idf[places] ** 2
        sizes, conversations, _ = self.postings.take(places)
        shared = np.bincount(conversations, weights.repeat(sizes), 1)
        return bool(shared.max() > self._least_shared * weights.sum())

    def rare(self, found: list[str]) -> list[str]:
        places = self.vocabulary.find(np.array(word_ngrams(found)[0], np.int64))
        return [
            word for word, n in zip(found, self.vocabulary.counts[places], strict=True) if n < 3
        ]

    def is_topical(self, found: list[str], least: float) -> list[bool]:
        places = self.vocabulary.find(np.array(word_ngrams(found)[0], np.int64))
        return list(self.topicality[places] >= least)

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        heard: dict[str, list[int]] = {}
        said: dict[str, list[int]] = {}
        for example in examples:
            unigrams, bigrams = word_ngrams(tokens(" ".join(example.context.latest)))
            heard.setdefault(example.conversation, []).extend(unigrams + bigrams)
            said.setdefault(example.conversation, []).extend(word_ngrams([*example.wording])[0])
        vocabulary, answers = Vocabulary.fit(heard.values()), Vocabulary.fit(said.values(), 3, 2000)
        recurring = np.flatnonzero(vocabulary.counts >= 3)
        used = _incidence(vocabulary, [*heard.values()])
        together = (used[:, recurring].T @ _incidence(answers, [*said.values()])[:, :-1]).tocoo()
        usual = (answers.counts[together.col] + 1) / (len(said) + 2)
        given = (together.data + _DOUBT * usual) / (
            vocabulary.counts[recurring[together.row]] + _DOUBT
        )
        topicality = np.zeros(vocabulary.unknown + 1, np.float32)
        np.maximum.at(topicality, recurring[together.row], given * np.log(given / usual))
        least = 1 if len(heard) < _SMALL_HISTORY else 3
        postings = used.multiply(vocabulary.counts >= least).T.tocsr()
        postings.eliminate_zeros()
        return cls(vocabulary, np.sqrt(topicality), SparseRows.from_scipy(postings))


def _incidence(vocabulary: Vocabulary, documents: Sequence[Sequence[int]]) -> Any:
    """Return a SciPy matrix [documents, n-grams], with a one for each known n-gram used."""
    from scipy.sparse import csr_array

    bags = Bags.of(documents)
    places = vocabulary.find(bags.hashes)
    shape = len(documents), vocabulary.unknown + 1
    return csr_array((np.ones(len(places), np.float32), (bags.bag, places)), shape=shape)
