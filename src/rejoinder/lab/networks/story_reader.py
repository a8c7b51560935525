"""A memory network with a vocabulary, which answers a question about a story in one word."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rejoinder.core.arrays import Floats, Ints
from rejoinder.lab.readers.babi import Question
from rejoinder.neural.models.memn2n import MemoryNetwork
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.ranking.memories import Batch, Sentence, Shape, Stories
from rejoinder.store.models import Saved
from rejoinder.text.tokens import fold, words

_CHUNK = 100


@dataclass(frozen=True)
class StoryReader:
    """The answers come first in the vocabulary. One such as "milk,apple" counts as a word."""

    network: MemoryNetwork
    vocabulary: dict[str, int]
    answers: list[str]

    @classmethod
    def untrained(cls, known: Sequence[Question], shape: Shape, restarts: int, seed: int) -> Self:
        answers = {fold(q.answer): q.answer for q in known}
        texts = dict.fromkeys(text for q in known for text in (*q.story, q.question))
        every = dict.fromkeys([*answers, *(word for text in texts for word in words(text))])
        network = MemoryNetwork(shape, len(every), restarts, seed)
        return cls(network, {word: i for i, word in enumerate(every)}, [*answers.values()])

    def stories(self, questions: Sequence[Question]) -> Stories:
        """Unknown words are left out."""

        @cache
        def numbered(text: str) -> Sentence:
            return tuple(self.vocabulary[word] for word in words(text) if word in self.vocabulary)

        stories = [[*map(numbered, (*q.story, q.question))] for q in questions]
        return Stories(stories, self.network.shape)

    def targets(self, questions: Sequence[Question]) -> Ints:
        """An unknown answer gets a number that is never predicted."""
        return np.array([self.vocabulary.get(fold(q.answer), -1) for q in questions])

    def logits(self, batch: Batch, linear: bool = False) -> tuple[Tensor, list[Tensor]]:
        """Return [restarts, stories, answers], and each hop's attention."""
        state, attention = self.network(batch, linear)
        answers = self.network.tables[-1].narrow(0, self.network.shape.memories, len(self.answers))
        return state.transpose(0, 1) @ answers.permute(1, 2, 0), attention

    @torch.no_grad()
    def mistakes(self, questions: Sequence[Question]) -> Ints:
        """Count each restart's wrong answers."""
        stories, targets = self.stories(questions), self.targets(questions)
        wrong = np.zeros(self.network.restarts, int)
        for rows in _chunks(len(questions)):
            logits, _ = self.logits(stories.take(rows))
            wrong += (logits.argmax(-1).cpu().numpy() != targets[rows]).sum(1)
        return wrong

    @torch.no_grad()
    def answer(self, questions: Sequence[Question]) -> Iterator[tuple[str, float, Floats]]:
        """Yield each answer, its chance, and the attention [hops, memories], oldest first."""
        stories = self.stories(questions)
        for rows in _chunks(len(questions)):
            logits, attention = self.logits(batch := stories.take(rows))
            weights = torch.stack(attention)[..., 0].numpy()
            for story, chances in enumerate(logits[0].softmax(-1).numpy()):
                own = weights[:, batch.stories == story][:, ::-1]
                yield self.answers[chances.argmax()], float(chances.max()), own

    def save(self) -> Saved:
        config = {"shape": asdict(self.network.shape), "words": [*self.vocabulary]}
        return Saved(config | {"answers": self.answers}, weights_of(self.network))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = {word: i for i, word in enumerate(saved.config["words"])}
        network = MemoryNetwork(Shape(**saved.config["shape"]), len(vocabulary))
        load_weights(network, saved.arrays)
        return cls(network, vocabulary, saved.config["answers"])


def _chunks(count: int) -> Iterator[Ints]:
    return (np.arange(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK))
