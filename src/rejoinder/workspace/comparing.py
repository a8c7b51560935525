"""Training several models on one split to compare them, and having people rate their replies."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import mode

from pydantic import TypeAdapter

from rejoinder.core.conversation import Conversation, Request, Suggestion
from rejoinder.core.draft import DEFAULT_DECODER, DraftOptions
from rejoinder.core.errors import InputError, RejoinderError, writing
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.evaluation.comparison.contest import Contest
from rejoinder.evaluation.comparison.exam import ComparedModel, EvaluationSet
from rejoinder.evaluation.comparison.rating import Key, blind, key_name, with_ratings
from rejoinder.evaluation.comparison.results import Comparison
from rejoinder.examples.history import History
from rejoinder.formats import ratings
from rejoinder.replies.build.learning import learn
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.store import comparisons as stored
from rejoinder.text.sameness import reply_id
from rejoinder.workspace import generators
from rejoinder.workspace.drafting import Writer
from rejoinder.workspace.evaluating import split
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import GENERATORS, QUICK_MODELS, check_options, model_kind

_PUBLISHED = {"pretrained", "pretrained-lm"}


def compare(
    folder: Folder,
    models: str | Sequence[str],
    options: TrainingOptions,
    most_cases: int,
    progress: Progress,
) -> Comparison:
    if most_cases < 1:
        raise InputError(f"--cases is {most_cases}; use 1 or more.")
    names = usable_names(models, options)
    progress("Reading conversations", 0)
    earlier, latest = split(folder)
    history = History.of(earlier, privacy=options.privacy)
    contest = Contest(
        earlier, latest, EvaluationSet.of(latest, most_cases, options.seed), options.seed
    )
    for name in names:
        own = _options_of(name, names, options)
        contest.enter(name, partial(trained, name, earlier, history, own, progress), progress)
    return contest.comparison()


def usable_names(models: str | Sequence[str], options: TrainingOptions) -> list[str]:
    """Refuse an unknown name or a missing extra now, and not after the others have trained."""
    names = _names(models) or list(QUICK_MODELS)
    check_options(options, *names)
    if options.base and {*names} >= _PUBLISHED:
        raise InputError(
            "No one --base suits both pretrained and pretrained-lm. Leave it out, or compare them "
            "in two runs."
        )
    for name in names:
        (partial(generators.learner_of, name) if name in GENERATORS else model_kind(name).learner)(
            options
        )
    return names


def _options_of(name: str, names: Sequence[str], options: TrainingOptions) -> TrainingOptions:
    """Beside a published model, `base` is that one's, and the pointer network starts afresh."""
    return replace(options, base=None) if name == "pointer" and _PUBLISHED & {*names} else options


def trained(
    name: str,
    conversations: Sequence[Conversation],
    history: History,
    options: TrainingOptions,
    progress: Progress,
) -> ComparedModel:
    """Train a model, and hand it over as it would be after saving and loading."""
    start, progress = time.monotonic(), _named(name, progress)
    if name in GENERATORS:
        options = replace(options, decoders=[DEFAULT_DECODER])
        saved, _ = generators.learn(name, conversations, options, None, progress)
    else:
        saved = learn(history, model_kind(name).learner(options), options, progress).save()
    seconds = time.monotonic() - start
    size = len(json.dumps(saved.config, ensure_ascii=False).encode())
    size += sum(array.nbytes for array in saved.arrays.values())
    if name in GENERATORS:
        writer = Writer(name, saved)
        return ComparedModel(name, partial(_drafted, writer), writer.rank, seconds, size)
    return contestant(name, ReplyModel.load(saved, model_kind(name).ranker()), seconds, size)


def _drafted(writer: Writer, request: Request) -> list[Suggestion]:
    """A generator's three best drafts stand for its suggestions."""
    (drafts,) = writer.draft([request], DraftOptions(DEFAULT_DECODER))
    return [
        Suggestion(reply_id(d.text), d.text, math.exp(min(0, d.score)), d.check) for d in drafts
    ]


def contestant(name: str, model: ReplyModel, seconds: float = 0, size: int = 0) -> ComparedModel:
    return ComparedModel(
        name, partial(Suggester(model).suggest, always=True), model.rank, seconds, size
    )


def write_sheet(folder: Folder, comparison: Comparison, path: Path) -> int:
    folder.require()
    refuse_to_replace_ratings(path)
    items, key = blind(comparison)
    stored.save(folder.path, key.name, asdict(key))
    with writing(path):
        ratings.write_sheet(path, items)
    return len(items)


def refuse_to_replace_ratings(path: Path) -> None:
    """Only a sheet that is still blank may be written over: anything else is someone's work."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        is_blank = all(row.rating is None for row in ratings.read_sheet(path))
    except InputError:
        is_blank = False
    if not is_blank:
        raise InputError(f"{path} exists, and is not a blank rating sheet. Name another file.")


def read_ratings(folder: Folder, paths: Sequence[Path], models: str | Sequence[str]) -> Comparison:
    folder.require()
    if not (rows := [row for path in paths for row in ratings.read_sheet(path)]):
        raise InputError("No sheet was named. Name one that has been filled in.")
    # The commonest name is the sheet's own, so that an error points at the stray row.
    name = mode(map(key_name, rows))
    row = next(row for row in rows if key_name(row) == name)
    try:
        record = stored.load(folder.path, name)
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


def _names(models: str | Sequence[str]) -> list[str]:
    listed = (models if isinstance(models, str) else ",".join(models)).split(",")
    return list(dict.fromkeys(filter(None, map(str.strip, listed))))


def _named(name: str, progress: Progress) -> Progress:
    return lambda stage, share: progress(f"{name}: {stage}", share)
