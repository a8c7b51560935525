"""The differentiable neural computer in the lab, on generated tasks or on bAbI stories."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.draft import DEFAULT_COUNT, DraftOptions
from rejoinder.core.errors import InputError, writing
from rejoinder.core.settings import changed
from rejoinder.formats.source import parse_each
from rejoinder.lab import Record, TestJob, TrainJob
from rejoinder.lab.dnc_data import (
    BIT_TASKS,
    BitTask,
    Dataset,
    Episodes,
    StoryDataset,
    StoryExample,
    StoryLexicon,
    format_bits,
)
from rejoinder.lab.dnc_drawing import as_svg, as_text
from rejoinder.lab.dnc_model import (
    Dnc,
    DncHyperparameters,
    SequenceNetwork,
    Sizes,
    Slots,
    learn,
    network_of,
)
from rejoinder.lab.readers.babi import questions_asked, read_questions, task_files
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import Saved

_GENERATED_CASES = 1000
_ROWS = 50  # tested at once


@dataclass(frozen=True)
class _BitHyperparameters(DncHyperparameters):
    length: int = 0


@dataclass(frozen=True)
class _Testing:
    slots: Slots | None = None  # None leaves it as it was in training.
    length: int | None = None  # the longest sequence of a generated task


@dataclass(frozen=True)
class _Running(_Testing):
    weightings: bool = False  # Add `steps`, `write` and `reads` to the answer, and draw them.
    svg: Path | None = None  # a file to draw one input's weightings in


class _Asked(NamedTuple):
    episode: Episodes
    labels: list[str]  # for each step, what is shown
    record: Record


S = TypeVar("S", bound=_Testing)

_FOR_BIT_TASKS = {
    "copy": _BitHyperparameters(length=10, slots=16, epochs=20),
    "recall": _BitHyperparameters(length=6),
}
# Only short stories show what the memory is for, so the long ones are let in slowly.
_FOR_STORIES = DncHyperparameters(slots=16, batch=32, learning_rate=0.006, epochs=60, curriculum=60)


def train(job: TrainJob) -> tuple[Saved, Record]:
    dataset: Dataset
    name = str(job.data)
    hparams = changed(_FOR_BIT_TASKS.get(name, _FOR_STORIES), job.options.settings or {})
    if isinstance(hparams, _BitHyperparameters):
        dataset = BIT_TASKS[name](hparams.length)
        config: dict[str, Any] = {"task": name, "length": hparams.length}
    else:
        job.progress("Reading", 0)
        dataset = StoryDataset([*map(_examples, task_files(job.data, "train").values())])
        config = {"known": dataset.lexicon.known, "answers": dataset.lexicon.answers}
    network, figures = learn(dataset, hparams, job)
    sizes = {field.name: getattr(hparams, field.name) for field in fields(Sizes)}
    return Saved(config | {"sizes": sizes, "widths": dataset.widths}, weights_of(network)), figures


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    if options.count != DEFAULT_COUNT:
        raise InputError("dnc gives one answer. Leave out --count.")
    network, settings = _load(saved, options, _Running())
    is_drawn = settings.weightings or settings.svg
    if is_drawn and not isinstance(network, Dnc):
        raise InputError("This model has no memory to draw. Train one without memory=false.")
    if "task" in saved.config:
        asked = _bits_asked(saved, lines, settings, options.seed)
    else:
        asked = _questions_asked(_lexicon(saved), lines)
    first = [*islice(asked, 2)]
    if settings.svg and len(first) > 1:
        raise InputError("A drawing shows one input, and there are several. Give one.")
    for episode, labels, record in chain(first, asked):
        chosen, names = episode.answers(network.logits(episode.inputs)), saved.config.get("answers")
        answers = [names[answer] if names else format_bits(answer) for answer in chosen]
        record["answer"] = " ".join(answers)
        if is_drawn and isinstance(network, Dnc):
            for step, answer in zip(np.flatnonzero(episode.is_scored[0]), answers, strict=True):
                labels[step] = f"{labels[step]} → {answer}".lstrip()
            weightings = network.weightings(episode.inputs)[0]
            if settings.svg:
                with writing(settings.svg):
                    settings.svg.expanduser().write_text(as_svg(labels, weightings), "utf-8")
            if settings.weightings:
                write, *reads = weightings.astype(float).round(3).tolist()
                record |= {"steps": labels, "write": write, "reads": reads}
        yield record


def show(answer: Record) -> str:
    names = (name for name in ("input", "question", "expected", "answer") if name in answer)
    lines = [f"{name:8}  {answer[name]}" for name in names]
    if "steps" in answer:
        lines += ["", as_text(answer["steps"], np.array([answer["write"], *answer["reads"]]))]
    return "\n".join(lines)


def test(saved: Saved, job: TestJob) -> Record:
    """Measure the errors, as percentages."""
    network, settings = _load(saved, job.drafting, _Testing())
    trained_on = saved.config.get("task")  # None for stories
    if trained_on != (str(job.data) if str(job.data) in BIT_TASKS else None):
        raise InputError(f"This model was trained on {trained_on or 'stories'}. Test it on that.")
    if trained_on:
        return _test_bits(network, _bit_task(saved, settings), job)
    lexicon, errors = _lexicon(saved), {}
    for name, path in task_files(job.data, "test").items():
        cases, wrong = job.sample(_examples(path)), 0
        for done, batch in enumerate(lexicon.batches(cases, _ROWS)):
            job.progress(f"Testing {name}", done * _ROWS / len(cases))
            wrong += int(batch.mistakes(network.logits(batch.inputs)).sum())
        errors[name] = round(100 * wrong / len(cases), 3)
    mean = {"error": round(fmean(errors.values()), 3)}
    return mean | {"tasks": errors} if len(errors) > 1 else mean


def _test_bits(network: SequenceNetwork, task: BitTask, job: TestJob) -> Record:
    cases = job.cases or _GENERATED_CASES
    shares: list[float] = []  # of each sequence's bits that are wrong
    for batch in task.unseen(job.drafting.seed, cases, _ROWS):
        job.progress("Testing", len(shares) / cases)
        wrong = batch.mistakes(network.logits(batch.inputs))
        shares += wrong.reshape(len(batch.inputs), -1).mean(1).tolist()
    return {
        "cases": cases,
        "length": task.length,
        "bit_error": round(100 * fmean(shares), 3),
        "sequence_error": round(100 * fmean(share > 0 for share in shares), 3),
    }


def _bits_asked(
    saved: Saved, lines: Sequence[str], settings: _Running, seed: int
) -> Iterator[_Asked]:
    """Yield an episode for each line, or a random one if there is none."""
    task = _bit_task(saved, settings)
    numbered = ((n, line) for n, line in enumerate(lines, 1) if line.strip())
    episodes = [*parse_each(numbered, task.parse, "Line")]
    if episodes and settings.length is not None:
        raise InputError("The length is for a random example. Leave out either it or the input.")
    for episode in episodes or task.unseen(seed, 1, 1):
        labels, expected = task.labels(episode), " ".join(map(format_bits, episode.targets))
        given = " ".join(label for label in labels if label.isdigit())
        yield _Asked(episode, labels, {"input": given, "expected": expected})


def _questions_asked(lexicon: StoryLexicon, lines: Sequence[str]) -> Iterator[_Asked]:
    for asked in questions_asked(lines):
        example = StoryExample.of(*asked)
        yield _Asked(lexicon.episodes([example]), example.steps, {"question": asked.question})


def _load(saved: Saved, options: DraftOptions, defaults: S) -> tuple[SequenceNetwork, S]:
    if options.decoder != PLAIN_DECODER or options.keyword:
        raise InputError("dnc has no decoder. Leave out --decoder and --keyword.")
    settings, sizes = changed(defaults, options.settings), Sizes(**saved.config["sizes"])
    if settings.length is not None and "task" not in saved.config:
        raise InputError("The length is for generated tasks. Leave it out.")
    if settings.slots and not sizes.memory:
        raise InputError("This model has no memory. Leave out the slots.")
    inputs, outputs = saved.config["widths"]
    network = network_of(inputs, outputs, replace(sizes, slots=settings.slots or sizes.slots))
    load_weights(network, saved.arrays)
    return network, settings


def _bit_task(saved: Saved, settings: _Testing) -> BitTask:
    length = saved.config["length"] if settings.length is None else settings.length
    return BIT_TASKS[saved.config["task"]](length)


def _lexicon(saved: Saved) -> StoryLexicon:
    return StoryLexicon(saved.config["known"], saved.config["answers"])


def _examples(path: Path) -> list[StoryExample]:
    return [StoryExample.of(*question) for question in read_questions(path)]
