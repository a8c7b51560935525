"""Small trainings. As a program under torchrun, it saves how each ends in a given folder."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist

from rejoinder.cli import run_once
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import RejoinderError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.history import History
from rejoinder.examples.turns import Corpus, pair
from rejoinder.lab.classifier import Classifier, ClassifierHyperparameters, ClassifierTask
from rejoinder.lab.dnc_data import BIT_TASKS
from rejoinder.lab.dnc_model import DncHyperparameters, EpisodeTask, network_of
from rejoinder.lab.readers.labelled import Labelled
from rejoinder.neural.training import dual_encoder
from rejoinder.neural.training.generator import GeneratorLearner
from rejoinder.neural.training.likelihood import LikelihoodTask
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.sample import invent_history
from rejoinder.workspace.models import GENERATORS
from support.tiny_generators import DIALOGUES, TEXTS, network

UNEVEN = [pair("hello", "Yes."), *DIALOGUES[:3], pair("and", " ".join(TEXTS[1:6:2]))]


class Uneven(LikelihoodTask):
    """Shards differ in rows and tokens, and the last batch has too few rows to go round."""

    def batches(self, rng):
        segments = [self.segments[index] for index in rng.permutation(len(UNEVEN))]
        return [segments, segments[:2], segments[2:], segments[:1]]


class Unshared(Uneven):
    def backpropagate(self, batch):
        with self.split.parallel.no_sync():
            return super().backpropagate(batch)


class Drawing(Uneven):
    def step(self, batch, rng):
        draws = [torch.zeros(()) for _ in range(dist.get_world_size())]
        dist.all_gather(draws, torch.rand(()))
        self.draws = [*getattr(self, "draws", []), *map(float, draws)]
        return super().step(batch, rng)


class Failing(Uneven):
    def step(self, batch, rng):
        if dist.get_rank():
            raise MemoryError("A follower failed.")
        return super().step(batch, rng)


def generator(name="seq2seq", kind=Uneven, **changes):
    return kind(network(GENERATORS[name](), **{"dropout": 0} | changes), UNEVEN, UNEVEN)


def memory():
    dataset, hparams = BIT_TASKS["copy"](2), DncHyperparameters(hidden=8, slots=4, width=4, batch=3)
    task = EpisodeTask(network_of(*dataset.widths, hparams), dataset, hparams)
    task.batches = partial(np.random.Generator.integers, low=9, size=4)
    return task


def classifier():
    examples = Labelled(np.random.default_rng(0).normal(size=(11, 3)), [*"abcabcabcab"])
    made = Classifier.fresh(
        ClassifierHyperparameters(width=8, batch_size=5), examples.rows, examples.labels
    )
    return ClassifierTask(made, examples, examples)


def pairs():
    examples = History.of([*map(Conversation.from_record, invent_history(12))]).examples[:9]
    data = dual_encoder.Pairs(examples, dual_encoder.vocabulary_of(examples))
    task = dual_encoder.PairTask(data, None, 2)
    task.network.word_dropout = 0
    return task


TASKS = {
    name: partial(generator, name)
    for name in ("seq2seq", "lstm-lm", "hred", "attention-lm", "convs2s", "pointer")
} | {"dnc": memory, "classifier": classifier, "dual-encoder": pairs}


def weights(make_task, progress=unwatched, **config):
    model = train(make_task, LoopConfig(2, **config), progress).task.model
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy()


def resumed(make_task, path):
    def interrupt(stage, share):
        if share > 0.8:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        weights(make_task, interrupt, checkpoint=path, checkpoint_seconds=0)
    shares = []
    return weights(make_task, lambda _, share: shares.append(share), checkpoint=path), shares


def stages(name, minutes, **settings):
    """Return the stages that showed progress, and the perplexity."""
    options = TrainingOptions(minutes=minutes, settings={"width": 8, "epochs": 1} | settings)
    corpus, seen = Corpus(DIALOGUES[:8], UNEVEN, TEXTS, prior=TEXTS[:8]), set()
    learner = GeneratorLearner(GENERATORS[name](), replace(options, device="cpu"))
    _, perplexity = learner.learn(corpus, None, lambda stage, _: seen.add(stage))
    return sorted(seen), perplexity


def everything(folder):
    found = {name: weights(task) for name, task in TASKS.items()}
    found["unshared"] = weights(partial(generator, kind=Unshared))
    found["draws"] = train(partial(generator, kind=Drawing), LoopConfig(1), unwatched).task.draws
    noisy = partial(generator, dropout=0.3)
    found["unbroken"] = weights(noisy)
    found["resumed"], found["resumed shares"] = resumed(noisy, folder / "checkpoint")
    try:
        weights(partial(generator, learning_rate=1e30))
    except RejoinderError as error:
        found["diverged"] = str(error)
    found["stages"], _ = stages("pointer", 60, reinforcement=0.2)
    _, found["hurried"] = stages("seq2bf", 1e-9)
    np.savez(folder / "found.npz", **found)
    weights(partial(generator, kind=Failing))


if __name__ == "__main__":
    run_once(partial(everything, Path(sys.argv[1])))
