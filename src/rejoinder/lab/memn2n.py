"""A memory network that answers a question about a story in one word, and its training.

The schedule is that of Sukhbaatar et al. 2015, "End-To-End Memory Networks".
One file of stories is a task, and a folder of them is learned jointly.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from statistics import mean
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.settings import Count, Rate, Share, changed
from rejoinder.lab import Record, TestJob, TrainJob
from rejoinder.lab.readers.babi import Question, questions_asked, read_questions, task_files
from rejoinder.neural.models.memn2n import MemoryNetwork
from rejoinder.neural.training.loop import LoopConfig, Stages, device_named
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.ranking.memories import Batch, Sentence, Shape, Stories
from rejoinder.ranking.training import seconds_allowed
from rejoinder.store.models import Saved
from rejoinder.text.tokens import fold, words

_QUESTIONS_AT_ONCE = 100
_MAX_ERROR = 5  # percent, above which a task counts as failed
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


def _chunks(count: int) -> list[Ints]:
    rows = np.arange(count)
    return [rows[at : at + _QUESTIONS_AT_ONCE] for at in range(0, count, _QUESTIONS_AT_ONCE)]


@dataclass(frozen=True)
class ReaderHyperparameters(Shape):
    """These defaults are for one task.

    For a folder of tasks, `dimensions` is 50, `epochs` 60, `linear_epochs` 30 and `restarts` 5.
    """

    epochs: Count = 100  # The rate is halved after each quarter of them.
    linear_epochs: Annotated[int, Field(ge=0, le=1_000_000)] = 20  # before those, with no softmax
    learning_rate: Rate = 0.005
    noise: Share = 0.1  # empty memories for each real one, at most
    restarts: Annotated[int, Field(ge=1, le=100)] = 10  # The best is kept.
    held_out: Share = 0.1  # the share of each training file that is not trained on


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
        self._targets = torch.as_tensor(reader.targets(questions)).to(reader.network.slopes.device)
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


def _train_restarts(
    questions: Sequence[Question], hparams: ReaderHyperparameters, job: TrainJob
) -> tuple[StoryReader, dict[str, int]]:
    """Return a reader with all the restarts, and the epochs that each stage began."""
    longest = max(len(question.story) for question in questions)
    # An age that training never meets would stay random, so the memory is cut to fit.
    oldest, options = max(1, longest + math.ceil(hparams.noise * longest)), job.options
    hparams = replace(hparams, memories=min(hparams.memories, oldest))
    reader = StoryReader.untrained(questions, hparams.shape, hparams.restarts, options.seed)
    reader.network.to(device_named(options.device))
    plan = {"Linear start": hparams.linear_epochs, "Training": hparams.epochs}
    plan = {stage: epochs for stage, epochs in plan.items() if epochs}
    stages, done = Stages(plan, seconds_allowed(options), job.checkpoints, job.progress), {}
    for stage, epochs in plan.items():
        task = partial(StoryTask, reader, questions, hparams, linear=stage != "Training")
        done[stage] = stages.train(stage, task, LoopConfig(epochs, options.seed)).epochs
    return reader, done


def train(job: TrainJob) -> tuple[Saved, Record]:
    files = task_files(job.data, "train")
    hparams = changed(JOINT if len(files) > 1 else SINGLE_TASK, job.options.settings or {})
    job.progress("Reading", 0)
    share, seed = hparams.held_out, job.options.seed
    splits = [_split(read_questions(path), share, seed) for path in files.values()]
    taught, held_out = ([q for task in side for q in task] for side in zip(*splits, strict=True))
    reader, epochs = _train_restarts(taught, hparams, job)
    job.progress("Choosing a restart", 0)
    wrong, wrong_unseen = reader.mistakes(taught), reader.mistakes(held_out)
    errors = 100 * (wrong + wrong_unseen) / (len(taught) + len(held_out))
    best = int(errors.argmin())
    figures = {
        "tasks": len(files),
        "questions": len(taught),
        "linear_epochs": epochs.get("Linear start", 0),
        "epochs": epochs["Training"],
        "restart_errors": errors.round(2).tolist(),
        "training_error": round(100 * int(wrong[best]) / len(taught), 2),
    }
    if held_out:
        figures["held_out_error"] = round(100 * int(wrong_unseen[best]) / len(held_out), 2)
    return replace(reader, network=reader.network.restart(best)).save(), figures


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    reader, questions = _load(saved, options), questions_asked(lines)
    for asked, (answer, chance, attention) in zip(questions, reader.answer(questions), strict=True):
        forgotten = len(asked.story) - attention.shape[1]
        story = asked.story[forgotten:]
        used = dict.fromkeys(word for text in (*story, asked.question) for word in words(text))
        yield {
            "question": asked.question,
            "answer": answer,
            "probability": round(chance, 4),
            "story": [*story],
            "attention": attention.astype(np.float64).round(4).tolist(),
            "forgotten": forgotten,
            "unknown_words": [word for word in used if word not in reader.vocabulary],
        }


def show(answer: Record) -> str:
    hops = answer["attention"]
    rows = [*zip(zip(*hops, strict=True), answer["story"], strict=True)]
    rows.append((tuple(max(0, 1 - sum(hop)) for hop in hops), "(empty memories)"))
    lines = ["  ".join(f"hop {number}" for number in range(1, len(hops) + 1))]
    lines += ["".join(f"{w:5.2f}  " for w in weights) + text for weights, text in rows]
    lines.append(f"{answer['question']} {answer['answer']} ({answer['probability']:.0%})")
    if answer["forgotten"]:
        lines.append(f"Older statements that did not fit in memory: {answer['forgotten']}.")
    if answer["unknown_words"]:
        lines.append(f"Unknown words, left out: {', '.join(answer['unknown_words'])}.")
    return "\n".join(lines) + "\n"


def test(saved: Saved, job: TestJob) -> Record:
    reader = _load(saved, replace(job.drafting, count=DraftOptions().count))
    files, errors, cases = task_files(job.data, "test"), dict[str, float](), 0
    for task, path in files.items():
        job.progress("Answering", len(errors) / len(files))
        questions = job.sample(read_questions(path))
        errors[task] = 100 * int(reader.mistakes(questions)[0]) / len(questions)
        cases += len(questions)
    return {
        "error": round(mean(errors.values()), 2),
        "failed_tasks": sum(error > _MAX_ERROR for error in errors.values()),
        "cases": cases,
        "tasks": {task: round(error, 2) for task, error in errors.items()},
    }


def _split(
    questions: Sequence[Question], share: float, seed: int
) -> tuple[Sequence[Question], Sequence[Question]]:
    """Hold out a stretch of the file, since neighbouring questions share their story."""
    count = int(share * len(questions))
    start = random.Random(seed).randint(0, len(questions) - count)
    return [*questions[:start], *questions[start + count :]], questions[start : start + count]


def _load(saved: Saved, options: DraftOptions) -> StoryReader:
    if options != DraftOptions(seed=options.seed):
        raise InputError(
            "memn2n picks one answer, and takes no --decoder, --count, --keyword or --set here. "
            "Leave them out."
        )
    return StoryReader.load(saved)
