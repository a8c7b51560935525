"""A memory network that answers a question about a story in one word, and its training.

The schedule is that of Sukhbaatar et al. 2015, "End-To-End Memory Networks".
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import Count, Rate, Share
from rejoinder.lab.readers.babi import Question
from rejoinder.neural.models.memn2n import MemoryNetwork
from rejoinder.neural.training.loop import LoopConfig, Stages, device_named
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.ranking.memories import Batch, Sentence, Shape, Stories
from rejoinder.store.models import Saved
from rejoinder.text.tokens import fold, words

_QUESTIONS_AT_ONCE = 100
_BATCH = 32
_MAX_GRADIENT_NORM = 40
_RATES = 4  # The rate is halved after each quarter of the epochs.


@dataclass(frozen=True)
class StoryReader:
    """A memory network with its vocabulary, in which the answers come first.

    An answer such as "milk,apple" counts as one word.
    """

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
        """Number the questions' words, and leave out unknown ones."""

        @cache
        def numbered(text: str) -> Sentence:
            return tuple(self.vocabulary[word] for word in words(text) if word in self.vocabulary)

        stories = [[*map(numbered, (*q.story, q.question))] for q in questions]
        return Stories(stories, self.network.shape)

    def targets(self, questions: Sequence[Question]) -> Ints:
        """Number the answers. An unknown one gets a number that is never predicted."""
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
        """Yield each answer, its probability, and the attention [hops, memories], oldest first."""
        stories = self.stories(questions)
        for rows in _chunks(len(questions)):
            logits, attention = self.logits(batch := stories.take(rows))
            weights = torch.stack(attention)[..., 0].numpy()
            for story, probs in enumerate(logits[0].softmax(-1).numpy()):
                story_weights = weights[:, batch.stories == story][:, ::-1]
                yield self.answers[probs.argmax()], float(probs.max()), story_weights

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
    return (
        np.arange(start, min(start + _QUESTIONS_AT_ONCE, count))
        for start in range(0, count, _QUESTIONS_AT_ONCE)
    )


@dataclass(frozen=True)
class ReaderHyperparameters(Shape):
    epochs: Count = 100
    linear_epochs: Annotated[int, Field(ge=0, le=1_000_000)] = 20  # before those, with no softmax
    learning_rate: Rate = 0.005
    noise: Share = 0.1  # empty memories for each real one, at most
    restarts: Annotated[int, Field(ge=1, le=100)] = 10
    held_out: Share = 0.1


SINGLE_TASK = ReaderHyperparameters()
JOINT = ReaderHyperparameters(dimensions=50, epochs=60, linear_epochs=30, restarts=5)


class StoryTask:
    """Trains all the restarts on the same batches. Each takes the step that it would take alone."""

    def __init__(
        self,
        reader: StoryReader,
        questions: Sequence[Question],
        hparams: ReaderHyperparameters,
        linear: bool,
    ) -> None:
        self._reader, self._hparams, self._linear = reader, hparams, linear
        self._stories = reader.stories(questions)
        self._targets = torch.as_tensor(
            reader.targets(questions), device=reader.network.slopes.device
        )
        self._batches = math.ceil(len(questions) / _BATCH)
        self._steps = torch.zeros((), dtype=torch.int64)
        self.model = nn.ModuleList([reader.network])
        self.model.register_buffer("steps", self._steps)  # The rate resumes with the weights.

    @property
    def rate(self) -> float:
        halvings = _RATES * int(self._steps) // (self._hparams.epochs * self._batches)
        return self._hparams.learning_rate * 0.5 ** (0 if self._linear else halvings)

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        return np.array_split(rng.permutation(len(self._targets)), self._batches)

    def step(self, batch: Ints, rng: np.random.Generator) -> float:
        stories = self._stories.take(batch, self._hparams.noise, rng)
        logits, _ = self._reader.logits(stories, self._linear)
        targets = self._targets[batch].repeat(len(logits))
        loss = cross_entropy(logits.flatten(0, 1), targets, reduction="sum")
        weights, rate = [*self.model.parameters()], self.rate
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            norms = gradient.square().sum(0).sum(-1, keepdim=True).sqrt()  # [restarts, 1]
            weight.data.addcmul_(gradient, (_MAX_GRADIENT_NORM / norms).clamp(max=1), value=-rate)
        self._steps += 1
        return loss.item()

    def measure(self) -> None:
        """Return no measure, since the schedule is fixed and nothing stops it early."""


def train_restarts(
    questions: Sequence[Question],
    hparams: ReaderHyperparameters,
    options: TrainingOptions,
    checkpoints: Path | None,
    progress: Progress,
) -> tuple[StoryReader, dict[str, int]]:
    """Return a reader with all the restarts, and the epochs that each stage began."""
    longest = max(len(question.story) for question in questions)
    hparams = replace(  # An age that training never meets would stay random.
        hparams,
        memories=min(hparams.memories, max(1, longest + math.ceil(hparams.noise * longest))),
    )
    reader = StoryReader.untrained(questions, hparams.shape, hparams.restarts, options.seed)
    reader.network.to(device_named(options.device))
    plan = {"Linear start": hparams.linear_epochs, "Training": hparams.epochs}
    plan = {stage: epochs for stage, epochs in plan.items() if epochs}
    stages, done = Stages(plan, 60 * (options.minutes or math.inf), checkpoints, progress), {}
    for stage, epochs in plan.items():
        task = partial(StoryTask, reader, questions, hparams, linear=stage != "Training")
        done[stage] = stages.train(stage, task, LoopConfig(epochs, options.seed)).epochs
    return reader, done
