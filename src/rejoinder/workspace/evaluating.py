"""Measuring models on the latest conversations, after training them afresh on the earlier ones.

`evaluate` reports on one model. `compare` puts several side by side, for people to rate too.
"""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any

from pydantic import TypeAdapter

from rejoinder.core.conversation import Conversation, Request, Suggestion
from rejoinder.core.decoders import DEFAULT_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError, RejoinderError, writing
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.drafting import Drafter
from rejoinder.drafting.teaching import GeneratorTrainer, safe_corpus
from rejoinder.evaluation.comparison.rating import Key, blind, key_name, with_ratings
from rejoinder.evaluation.comparison.results import Comparison
from rejoinder.evaluation.comparison.run import ComparedModel, ComparisonRun, EvaluationSet
from rejoinder.evaluation.report import Report
from rejoinder.evaluation.suggestions import cases
from rejoinder.examples.history import History
from rejoinder.formats import ratings
from rejoinder.policy import Policy
from rejoinder.replies.build import long_history
from rejoinder.replies.build.learning import learn
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.store import reports
from rejoinder.store.models import Saved
from rejoinder.text.sameness import reply_id
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import ImportedConversations, erasure_guard, options_in
from rejoinder.workspace.models import (
    QUICK_MODELS,
    RANKERS,
    check_options,
    kind_named,
    ranker_kind,
)
from rejoinder.workspace.reporting import make_report
from rejoinder.workspace.saved_report import as_of_now

Names = str | Sequence[str]  # of models; a string separates them with commas

_HELD_OUT_SHARE = 0.2
_MAX_HELD_OUT = 1000
_MIN_CONVERSATIONS = 10


def evaluate(folder: Folder, model: str, given: dict[str, Any], progress: Progress) -> Report:
    options = options_in(folder, "evaluate", given)
    check_options(options, [kind := ranker_kind(model)], RANKERS)
    kind.load(kind.learner_class)  # A missing extra shows before the answers are indexed.
    with erasure_guard(folder) as was_erased_from:
        report = as_of_now(folder, make_report(folder, *_split(folder), kind, options, progress))
        with folder.database().writing():  # So a `forget` is either seen here, or removes the file.
            if was_erased_from():
                raise RejoinderError(
                    "Conversations were erased while the report was being made, and it might "
                    "quote them, so it was discarded. Make it again."
                )
            reports.save_report(folder.path, asdict(report))
    return report


def _split(folder: Folder) -> tuple[list[Conversation], list[Conversation]]:
    """Return the earlier conversations, to learn from, and the latest, to measure on."""
    conversations = long_history.latest(ImportedConversations(folder))
    count = min(int(len(conversations) * _HELD_OUT_SHARE), _MAX_HELD_OUT)
    if len(conversations) < _MIN_CONVERSATIONS:
        raise InputError(
            f"Evaluating needs {_MIN_CONVERSATIONS} conversations or more, and the workspace "
            f"has {len(conversations)}. Import more."
        )
    earlier, latest = conversations[:-count], conversations[-count:]
    if not any(cases(latest)):
        raise InputError(
            f"In the latest {count} conversations no agent answers a customer, so there is "
            "nothing to compare with. Import some finished conversations."
        )
    return earlier, latest


def compare(
    folder: Folder, models: Names, given: dict[str, Any], max_cases: int, progress: Progress
) -> Comparison:
    options = options_in(folder, "compare", given)
    if max_cases < 1:
        raise InputError(f"--cases is {max_cases}; use 1 or more.")
    shared = share_options(models, options)
    progress("Reading conversations", 0)
    earlier, latest = _split(folder)
    history = History.of(earlier, privacy=options.privacy)
    tested = EvaluationSet.of(latest, max_cases, options.seed)
    run = ComparisonRun(earlier, latest, tested, options.seed)
    for name, own in shared.items():
        run.add(name, partial(train_compared, name, earlier, history, own, progress), progress)
    return run.comparison()


def share_options(models: Names, options: TrainingOptions) -> dict[str, TrainingOptions]:
    """Return each model's own options, by its name.

    An unknown name, a wrong option or a missing extra is refused now, before any training.
    """
    kinds = [*map(kind_named, _names(models) or QUICK_MODELS)]
    check_options(options, kinds)
    published = [kind.name for kind in kinds if kind.default_base]
    if options.base and len(published) > 1:
        raise InputError(
            f"No one --base suits both {' and '.join(published)}. Leave it out, or compare them "
            "in two runs."
        )
    shared = {}
    for kind in kinds:
        own = kind.own(options)
        if published and kind.name not in published:  # The base is the published model's.
            own = replace(own, base=None)
        if kind.generator_class:  # Making the trainer is what checks its options.
            GeneratorTrainer(kind.generator(), own)
        else:
            kind.learner(own)
        shared[kind.name] = own
    return shared


def train_compared(
    name: str,
    conversations: Sequence[Conversation],
    history: History,
    options: TrainingOptions,
    progress: Progress,
) -> ComparedModel:
    """Train a model, and return it as it would be after saving and loading."""
    start, kind = time.monotonic(), kind_named(name)

    def named(stage: str, share: float) -> None:
        progress(f"{name}: {stage}", share)

    if kind.generator_class:
        trainer = GeneratorTrainer(kind.generator(), replace(options, decoders=[DEFAULT_DECODER]))
        saved, _ = trainer.train(*safe_corpus(conversations, options, named), None, named)
        cost, drafter = _cost(saved, start), kind.drafter(saved)
        return ComparedModel(name, partial(_drafted, drafter, Policy()), drafter.rank, *cost)
    saved = learn(history, kind.learner(options), options, named).save()
    cost, model = _cost(saved, start), ReplyModel.load(saved, kind.ranker())
    return ComparedModel(name, partial(Suggester(model).suggest, always=True), model.rank, *cost)


def _cost(saved: Saved, start: float) -> tuple[float, int]:
    """Return the seconds that a training took, and the bytes that its model would fill."""
    seconds, size = time.monotonic() - start, sum(a.nbytes for a in saved.arrays.values())
    return seconds, size + len(json.dumps(saved.config, ensure_ascii=False).encode())


def _drafted(drafter: Drafter, policy: Policy, request: Request) -> list[Suggestion]:
    """Return a generator's three best drafts, which stand for its suggestions."""
    (drafts,) = drafter.draft([request], DraftOptions(DEFAULT_DECODER), policy)
    return [
        Suggestion(reply_id(d.text), d.text, math.exp(min(0, d.score)), d.check) for d in drafts
    ]


def write_sheet(folder: Folder, comparison: Comparison, path: Path) -> int:
    """Write a blind rating sheet, keep its key, and return how many replies it has."""
    folder.require()
    refuse_to_replace_ratings(path)
    items, key = blind(comparison)
    reports.save_comparison(folder.path, key.name, asdict(key))
    with writing(path):
        ratings.write_sheet(path, items)
    return len(items)


def refuse_to_replace_ratings(path: Path) -> None:
    """Refuse to write over any file but a rating sheet that is still blank."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        is_blank = all(row.rating is None for row in ratings.read_sheet(path))
    except InputError:
        is_blank = False
    if not is_blank:
        raise InputError(f"{path} exists, and is not a blank rating sheet. Name another file.")


def read_ratings(folder: Folder, paths: Sequence[Path], models: Names) -> Comparison:
    folder.require()
    if not (rows := [row for path in paths for row in ratings.read_sheet(path)]):
        raise InputError("No sheet was named. Name one that has been filled in.")
    # The commonest name is the sheet's own, so that an error points at the stray row.
    name = mode(map(key_name, rows))
    row = next(row for row in rows if key_name(row) == name)
    try:
        record = reports.load_comparison(folder.path, name)
        key = None if record is None else TypeAdapter(Key).validate_python(record)
    except ValueError:
        raise RejoinderError(
            f"The key to {row.place} is damaged. Restore comparisons/{name}.json in "
            f"{folder.path} from a backup."
        ) from None
    if key is None:
        raise InputError(
            f"{row.place}: The item {row.item.code!r:.40} is from no comparison made in "
            f"{folder.path}. Name the workspace that wrote the sheet with -w."
        )
    compared = [*(entry.model for entry in key.comparison.entries), *key.comparison.failures]
    if (asked := _names(models)) and {*asked} != {*compared}:
        raise InputError(
            f"{row.place}: The sheet is from another comparison, of {', '.join(compared)}. "
            "Leave out --model to see that one."
        )
    return with_ratings(key, rows)


def _names(models: Names) -> list[str]:
    listed = (models if isinstance(models, str) else ",".join(models)).split(",")
    return list(dict.fromkeys(filter(None, map(str.strip, listed))))
