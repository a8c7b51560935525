"""The memory network in the lab: one file of stories is a task, and a folder is learned jointly."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import changed
from rejoinder.lab import Record, TestOptions
from rejoinder.lab.memn2n_model import JOINT, SINGLE_TASK, StoryReader, train_restarts
from rejoinder.lab.readers.babi import Question, questions_asked, read_questions, task_files
from rejoinder.store.models import Saved
from rejoinder.text.tokens import words
from rejoinder.workspace.models import ModelKind

_MAX_ERROR = 5  # percent, above which a task counts as failed


def train(
    kind: ModelKind, data: Path, options: TrainingOptions, checkpoints: Path, progress: Progress
) -> tuple[Saved, Record]:
    files = task_files(data, "train")
    hparams = changed(JOINT if len(files) > 1 else SINGLE_TASK, options.settings or {})
    progress("Reading", 0)
    splits = [_split(read_questions(p), hparams.held_out, options.seed) for p in files.values()]
    taught, held_out = ([q for task in side for q in task] for side in zip(*splits, strict=True))
    reader, epochs = train_restarts(taught, hparams, options, checkpoints, progress)
    progress("Choosing a restart", 0)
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
            "attention": _rounded(attention),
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


def test(saved: Saved, data: Path, options: TestOptions, progress: Progress) -> Record:
    reader = _load(saved, replace(options.drafting, count=DraftOptions().count))
    files, errors, cases = task_files(data, "test"), dict[str, float](), 0
    for task, path in files.items():
        progress("Answering", len(errors) / len(files))
        questions = options.sample(read_questions(path))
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


def _rounded(attention: Floats) -> Any:
    return attention.astype(np.float64).round(4).tolist()


def _load(saved: Saved, options: DraftOptions) -> StoryReader:
    if options != DraftOptions(seed=options.seed):
        raise InputError(
            "memn2n picks one answer, and takes no --decoder, --count, --keyword or --set here. "
            "Leave them out."
        )
    return StoryReader.load(saved)
