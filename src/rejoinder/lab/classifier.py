"""The classifier in the lab, on a CSV file or on the digits."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.formats.files import split_file, split_if_any
from rejoinder.lab import Record, TestOptions, is_built_in
from rejoinder.lab.classifier_model import Classifier, ClassifierLearner
from rejoinder.lab.readers.labelled import (
    Labelled,
    digits,
    is_header_line,
    read_features,
    read_labelled,
)
from rejoinder.store.models import Saved
from rejoinder.workspace.models import ModelKind

_HELD_OUT_ONE_IN = 10


def train(
    kind: ModelKind, data: Path, options: TrainingOptions, checkpoints: Path, progress: Progress
) -> tuple[Saved, Record]:
    learner = ClassifierLearner(options)
    progress("Reading", 0)
    taught = _examples(data, "train")
    if len({*taught.labels}) < 2:
        raise InputError(f"Every example in {data} has the same label. Put the class last.")
    if valid := split_if_any(data, "valid"):
        held_out = read_labelled(valid, taught.rows.shape[1])
    else:
        taught, held_out = _split(taught, options.seed)
    network, epochs = learner.learn(taught, held_out, checkpoints, progress)
    figures = {"taught": len(taught.labels), "classes": len(network.classes), "epochs": epochs}
    accuracy = _accuracy(network, held_out) if held_out.labels else None
    return network.save(), figures | {"held_out_accuracy": accuracy}


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    network, rows = _load(saved, options), []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and not (number == 1 and is_header_line(line)):
                rows.append(read_features(line, network.features))
        except InputError as error:
            raise InputError(f"Line {number}: {error}") from None
    if not rows:
        raise InputError("There is nothing to classify. Give a row of numbers, or --batch FILE.")
    for chances in np.exp(network.log_probs(np.stack(rows))):
        best = np.argsort(-chances, kind="stable")[: options.count]
        likeliest = {network.classes[i]: round(float(chances[i]), 4) for i in best}
        yield {"label": network.classes[best[0]], "probabilities": likeliest}


def show(answer: Record) -> str:
    return "\n".join(f"{chance:6.1%}  {label}" for label, chance in answer["probabilities"].items())


def test(saved: Saved, data: Path, options: TestOptions, progress: Progress) -> Record:
    network = _load(saved, options.drafting)
    examples = _examples(data, "test", network.features)
    tested = examples.at(options.sample(range(len(examples.labels))))
    return {"cases": len(tested.labels), "accuracy": _accuracy(network, tested)}


def _examples(data: Path, split: str, features: int | None = None) -> Labelled:
    if not is_built_in(data, ["digits"]):
        return read_labelled(split_file(data, split), features)
    examples = digits(split)
    if features not in (None, examples.rows.shape[1]):
        raise InputError(f"The model takes {features} features, and so no digits. Name a file.")
    return examples


def _split(examples: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """Hold out a share of each class, so that a rare one is still taught."""
    indexes, seen = range(len(examples.labels)), Counter[str]()
    taught: list[int] = []
    held_out: list[int] = []
    for i in random.Random(seed).sample(indexes, len(indexes)):
        seen[label := examples.labels[i]] += 1
        (taught if seen[label] % _HELD_OUT_ONE_IN else held_out).append(i)
    return examples.at(taught), examples.at(held_out)


def _accuracy(network: Classifier, examples: Labelled) -> float:
    """Return a percentage. A label that the network does not know counts as a miss."""
    chosen = (network.classes[i] for i in network.log_probs(examples.rows).argmax(1))
    hits = sum(own == label for own, label in zip(chosen, examples.labels, strict=True))
    return 100 * hits / len(examples.labels)


def _load(saved: Saved, options: DraftOptions) -> Classifier:
    if options.decoder != PLAIN_DECODER or options.keyword or options.settings:
        raise InputError("A classifier takes no --decoder, --keyword or --set here. Leave it out.")
    return Classifier.load(saved)
