"""Training the classifier that decides when to stay silent.

A history holds no off-topic messages, so negatives are made from real ones by swapping out the
words that give their subject.
"""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rejoinder.core.arrays import Logistic, SparseRows
from rejoinder.examples.history import Example, folds
from rejoinder.privacy.name_cues import answers_with_name
from rejoinder.replies.greetings import Greetings, first_request
from rejoinder.replies.silence import SMALL_HISTORY, Familiarity, OnTopicClassifier, customer_tokens
from rejoinder.text.ngrams import Bags, Vocabulary, tokens, word_ngrams
from rejoinder.text.tokens import words

_MAX_EXAMPLES = 20_000
_HELD_OUT = 2500  # real messages to learn from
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
_MIN_GREETED, _MIN_GREETED_SHARE = 10, 0.2  # of customers, for a word to be kept in a greeting
_SMOOTHING = 6  # conversations' worth of the prior, in a word's topicality


def learn_on_topic(examples: Sequence[Example], seed: int) -> OnTopicClassifier:
    rng = random.Random(seed)
    examples = examples[-_MAX_EXAMPLES:]
    positives, is_later, negatives = [], [], []
    for fold in folds(examples, _HELD_OUT, seed):
        familiarity = _count_words(fold.train)
        rewriter = _Rewriter(fold.train, familiarity, rng)
        for context in (example.context for example in fold.held_out):
            if context.awaits_reply and not answers_with_name(context.asked, context.latest):
                found = rewriter.shorten(customer_tokens(context))
                positives.append(familiarity.features(rewriter.reword(found)))
                is_later.append(bool(context.earlier))
                if (changed := rewriter.make_negative(found)) != found:
                    negatives.append(familiarity.features(changed))
    familiarity, greetings = _count_words(examples), _usual_greetings(examples)
    if not negatives:  # Too little to learn from: ask that half of the words be known.
        others = [0.0] * (len(familiarity.features([])) - 1)
        return OnTopicClassifier(familiarity, Logistic([-8.0, *others], 4.0), [0.5, 0.5], greetings)
    targets = np.repeat([1.0, 0.0], [len(positives), len(negatives)])
    model = Logistic.fit(np.array(positives + negatives), targets)
    # A repetitive history makes any new phrasing look off-topic, so it earns no high threshold.
    ceiling = np.interp(_repeated_share(examples), _REPEATS, [_MAX_THRESHOLD, _MIN_THRESHOLD])
    groups = (model(positives)[np.equal(is_later, later)] for later in (False, True))
    thresholds = [np.quantile(group, 1 - _PASSED) if len(group) else 0 for group in groups]
    return OnTopicClassifier(
        familiarity, model, np.array(thresholds).clip(_MIN_THRESHOLD, ceiling).tolist(), greetings
    )


def _usual_greetings(examples: Sequence[Example]) -> Greetings | None:
    """Return what most often stands before a customer's first request."""
    opened = {e.customer: e.context for e in examples if first_request(e.context)}
    if len(opened) < _MIN_GREETED:
        return None
    greeted = [("".join(c.earlier[-1:]), "".join(c.asked[-1:])) for c in opened.values()]
    (usual, _), *_ = Counter((bool(hello), bool(own)) for hello, own in greeted).most_common()
    alike = [(hello, own) for hello, own in greeted if (bool(hello), bool(own)) == usual]
    return Greetings(*map(_commonest, zip(*alike, strict=True)))


def _commonest(greetings: Sequence[str]) -> str:
    """Return the commonest greeting, in words so widely used that they are no one's details."""
    counts = Counter(word for greeting in greetings for word in {*words(greeting)})
    least = max(_MIN_GREETED, _MIN_GREETED_SHARE * len(greetings))
    common = {word for word, count in counts.items() if count >= least}
    cut = (" ".join(run for run in g.split() if common.issuperset(words(run))) for g in greetings)
    kept = Counter(filter(words, cut))
    return max(kept, key=kept.__getitem__, default="")


def _count_words(examples: Sequence[Example]) -> Familiarity:
    asked: dict[str, list[int]] = {}
    said: dict[str, list[int]] = {}
    for example in examples:
        unigrams, bigrams = word_ngrams(tokens(" ".join(example.context.latest)))
        asked.setdefault(example.conversation, []).extend(unigrams + bigrams)
        said.setdefault(example.conversation, []).extend(word_ngrams([*example.wording])[0])
    vocabulary, answers = Vocabulary.fit(asked.values()), Vocabulary.fit(said.values(), 3, 2000)
    recurring = np.flatnonzero(vocabulary.counts >= 3)
    used = _incidence(vocabulary, [*asked.values()])
    together = (used[:, recurring].T @ _incidence(answers, [*said.values()])[:, :-1]).tocoo()
    prior = (answers.counts[together.col] + 1) / (len(said) + 2)
    given = (together.data + _SMOOTHING * prior) / (
        vocabulary.counts[recurring[together.row]] + _SMOOTHING
    )
    topicality = np.zeros(vocabulary.unknown + 1, np.float32)
    np.maximum.at(topicality, recurring[together.row], given * np.log(given / prior))
    min_count = 1 if len(asked) < SMALL_HISTORY else 3
    postings = used.multiply(vocabulary.counts >= min_count).T.tocsr()
    postings.eliminate_zeros()
    return Familiarity(vocabulary, np.sqrt(topicality), SparseRows.from_scipy(postings))


def _incidence(vocabulary: Vocabulary, documents: Sequence[Sequence[int]]) -> Any:
    """Return a SciPy matrix [documents, n-grams], with a one for each known n-gram used."""
    bags = Bags.of(documents)
    indexes = vocabulary.find(bags.hashes)
    shape = len(documents), vocabulary.unknown + 1
    return csr_array((np.ones(len(indexes), np.float32), (bags.bag, indexes)), shape=shape)


def _repeated_share(examples: Sequence[Example]) -> float:
    """Return the share of opening requests whose first words are another's too."""
    openings = {e.conversation: tuple(tokens(" ".join(e.context.opening))[:8]) for e in examples}
    return sum(count for count in Counter(openings.values()).values() if count > 1) / len(openings)


class _Rewriter:
    """Rewrites real messages as someone new to the team might have put them."""

    def __init__(
        self, examples: Sequence[Example], familiarity: Familiarity, rng: random.Random
    ) -> None:
        counts = Counter(token for e in examples for token in customer_tokens(e.context))
        known = [word for word, _ in counts.most_common()]
        running = np.cumsum([0, *(counts[word] for word in known)])
        common = known[: running.searchsorted(running[-1] * _GRAMMAR_SHARE)]
        self._topical = {
            w for w, t in zip(known, familiarity.is_topical(known, _TOPICAL), strict=True) if t
        }
        self._grammar = set(common) - self._topical
        self._neutral = [word for word in known if word not in self._topical] or [_UNKNOWN]
        self._rng = rng

    def shorten(self, found: list[str]) -> list[str]:
        """Now and then keep only a few words around one that gives the subject."""
        indexes = [i for i, token in enumerate(found) if token in self._topical]
        if not indexes or self._rng.random() > _SHORTENED_SHARE:
            return found
        index = self._rng.choice(indexes)
        return found[max(0, index - self._rng.randint(1, 4)) : index + self._rng.randint(1, 5)]

    def make_negative(self, found: list[str]) -> list[str]:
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
        return self._neutral[int(len(self._neutral) ** self._rng.random()) - 1]  # by Zipf's law
