"""The end-to-end memory network as a ranker, running in NumPy.

The last message is the question, and the turns before it are the memories. A reply is embedded as
an answer would be, and its score is its cosine with the state after the last hop.
`neural/training/memn2n.py` trains it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, nest, unit, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.ranking.memories import Sentence, Sentences, Shape, Stories, Texts
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import Vocabulary, stable_hash, tokens
from rejoinder.text.tokens import clip

_LENGTH = 1000  # characters
_CHUNK = 200  # replies


@dataclass(frozen=True)
class MemoryRanker:
    shape: Shape
    vocabulary: Vocabulary
    weights: Arrays  # the network's, of one restart

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        return self.search(context, {"vectors": self.encode(replies)})

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        return {"vectors": self.encode([examples[0].reply for examples in examples_by_wording])}

    def search(self, context: Context, index: Arrays) -> Floats:
        return np.asarray(index["vectors"] @ unit(self.state(context)))

    def state(self, context: Context) -> Floats:
        batch = as_stories([context], self.vocabulary, self.shape).take(np.arange(1))
        (state,) = self._embed(batch.questions, 0)
        for inputs, outputs in self.shape.reads:
            scores = np.zeros(self.shape.memories, np.float32)  # Empty slots score zero.
            scores[batch.slots] = self._embed(batch.memories, inputs) @ state
            odds = np.exp(scores - scores.max())
            if "carry" in self.weights:
                state = state @ self.weights["carry"][:, 0]
            state = state + odds[batch.slots] / odds.sum() @ self._embed(batch.memories, outputs)
        return np.asarray(state)

    def encode(self, replies: Sequence[str]) -> Floats:
        texts, rows = as_answers(replies, self.vocabulary, self.shape), np.arange(len(replies))
        chunks = np.split(rows, rows[_CHUNK::_CHUNK])
        return unit(np.vstack([self._embed(texts.take(c), self.shape.tables - 1) for c in chunks]))

    def save(self) -> Saved:
        arrays = nest("vocabulary", vars(self.vocabulary)) | nest("weights", self.weights)
        return Saved(asdict(self.shape), arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = Vocabulary(**unnest("vocabulary", saved.arrays))
        return cls(Shape(**saved.config), vocabulary, unnest("weights", saved.arrays))

    def _embed(self, sentences: Sentences, table: int) -> Floats:
        """Return [sentences, dimensions]. None is empty, since each has a token for its speaker."""
        _, rows, positions, weights = sentences
        encoding = (1 + positions[:, None] * self.shape.slopes) * weights[:, None]
        words = encoding * self.weights[f"tables.{table}"][rows, 0]
        return np.asarray(np.add.reduceat(words, sentences.starts))


def as_stories(contexts: Iterable[Context], vocabulary: Vocabulary, shape: Shape) -> Stories:
    stories = [[_numbered(turn, vocabulary) for turn in turn_hashes(c)] for c in contexts]
    return Stories(stories, shape, length_normalized=True)


def as_answers(replies: Iterable[str], vocabulary: Vocabulary, shape: Shape) -> Texts:
    sentences = [_numbered(reply_hashes(reply), vocabulary) for reply in replies]
    return Texts(sentences, shape, length_normalized=True)


def turn_hashes(context: Context) -> list[Sentence]:
    """Return the turns that a context keeps, oldest first. The last also has its turn number."""
    recent = context.earlier + context.latest
    runs = (
        ("subject", context.subject),
        ("customer", [text for text in context.opening if text not in recent]),
        ("agent", [text for text in context.said if text not in context.just_said]),
        ("customer", context.earlier),
        ("agent", context.asked),
        ("customer", context.latest),
        ("agent", context.begun),
    )
    *turns, last = [_sentence(speaker, text) for speaker, texts in runs for text in texts] or [()]
    return [*turns, (*(stable_hash(f"={label}") for label in context.turn), *last)]


def reply_hashes(reply: str) -> Sentence:
    return _sentence("agent", clip(reply, _LENGTH))


@lru_cache(maxsize=8192)  # Each turn of a conversation brings its earlier messages again.
def _sentence(speaker: str, text: str) -> Sentence:
    # A first capital and a final stop tell one agent's style from another's.
    ending = "" if (last := text.rstrip()[-1:]).isalnum() else last
    label = f"={speaker} {text[:1].isupper()} {ending}"
    return tuple(map(stable_hash, [*tokens(text), label]))


def _numbered(hashes: Sentence, vocabulary: Vocabulary) -> Sentence:
    return tuple(vocabulary.find(np.array(hashes)).tolist())
