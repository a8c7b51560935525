"""Measuring models on the latest conversations, after training them afresh on the earlier ones.

`evaluate` reports on one model. `compare` puts several side by side, for people to rate too.
"""

import json
import math
import random
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any

from pydantic import TypeAdapter

from rejoinder.answers.measuring import measure
from rejoinder.completion.autocomplete import Autocomplete
from rejoinder.completion.build.learning import learn_phrases
from rejoinder.core.conversation import Conversation, Request, Suggestion, now
from rejoinder.core.decoders import DEFAULT_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError, RejoinderError, TooLittleHistoryError, writing
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.rules import Rules
from rejoinder.core.template import Curation
from rejoinder.drafting import Drafter
from rejoinder.drafting.teaching import GeneratorTrainer, safe_corpus
from rejoinder.evaluation.comparison.rating import Key, blind, key_name, with_ratings
from rejoinder.evaluation.comparison.results import Comparison
from rejoinder.evaluation.comparison.run import ComparedModel, ComparisonRun, EvaluationSet
from rejoinder.evaluation.questions import unanswered
from rejoinder.evaluation.report import Report, coverage, use_over_time
from rejoinder.evaluation.suggestions import CaseResult, at_threshold, cases, replay_case, summarise
from rejoinder.evaluation.typing_saved import TypingSaved, typing_saved
from rejoinder.examples.history import History
from rejoinder.formats import ratings
from rejoinder.policy import Policy
from rejoinder.replies.build import long_history
from rejoinder.replies.build.learning import Learned, learn, learn_with_fold
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.sample import is_sample
from rejoinder.store import curation, feedback, reports
from rejoinder.store.models import Saved
from rejoinder.templates.mining import mine
from rejoinder.text.sameness import reply_id
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import ImportedConversations, erasure_guard, options_in
from rejoinder.workspace.indexing import build, choose_encoder
from rejoinder.workspace.models import (
    BASELINE_MODEL,
    QUICK_MODELS,
    RANKERS,
    ModelKind,
    check_options,
    kind_named,
    ranker_kind,
)

Names = str | Sequence[str]  # of models; a string separates them with commas

_HELD_OUT_SHARE = 0.2
_MAX_HELD_OUT = 1000
_MIN_CONVERSATIONS = 10
_THRESHOLDS = [hundredths / 100 for hundredths in range(101)]


def evaluate(folder: Folder, model: str, given: dict[str, Any], progress: Progress) -> Report:
    options = options_in(folder, "evaluate", given)
    check_options(options, [kind := ranker_kind(model)], RANKERS)
    kind.load(kind.learner_class)  # A missing extra shows before the answers are indexed.
    with erasure_guard(folder) as was_erased_from:
        report = _measure(folder, kind, options, progress)
        with folder.database().writing():  # So a `forget` is either seen here, or removes the file.
            if was_erased_from():
                raise RejoinderError(
                    "Conversations were erased while the report was being made, and it might "
                    "quote them, so it was discarded. Make it again."
                )
            reports.save_report(folder.path, asdict(report))
    return report


def saved_report(folder: Folder) -> Report | None:
    """Return the last report, with the threshold and the use as they are now."""
    try:
        report = TypeAdapter(Report).validate_python(reports.load_report(folder.path))
    except ValueError:  # There is none, or none that this release can read: another can be made.
        return None
    with folder.database().reading() as connection:
        rules, days = curation.rules(connection), feedback.outcomes_by_day(connection)
    return replace(report, least_confidence=rules.least_confidence, use=use_over_time(days))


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


def _measure(
    folder: Folder, kind: ModelKind, options: TrainingOptions, progress: Progress
) -> Report:
    earlier, latest = _split(folder)
    replayed = [(replace(request, id=c.id), sent) for c in latest for request, sent in cases([c])]
    history = History.of(earlier, privacy=options.privacy)
    encoder = choose_encoder(folder, options.encoder).encoder
    finder = build(folder, earlier, encoder, options.privacy, progress).finder

    def tried(kind: ModelKind, own: TrainingOptions) -> tuple[Learned | None, list[CaseResult]]:
        try:
            learned = learn_with_fold(history, kind.learner(own), own, progress)
        except TooLittleHistoryError:
            if not len(finder.index):
                raise
            return None, _replay(kind.name, None, replayed, progress)
        return learned, _replay(kind.name, learned.model, replayed, progress)

    learned, ours = tried(kind, options)
    model = learned.model if learned else None
    _, theirs = tried(RANKERS[BASELINE_MODEL], replace(options, match=None))
    mined = None
    if not model:
        mined = []
    elif "vectors" in model.index:
        mined = mine(history.examples, model, seed=options.seed, progress=progress)
    with folder.database().reading() as connection:
        threshold = curation.rules(connection).least_confidence
        library = [template for template in curation.templates(connection) if template.is_the_teams]
        days = feedback.outcomes_by_day(connection)
    progress("Grouping questions", 0)
    return Report(
        model=kind.name,
        trained_on=len(earlier),
        held_out=len(latest),
        measures=summarise(ours, threshold),
        keyword_search=summarise(theirs, threshold),
        made=now(),
        is_sample=is_sample(latest[0].id, latest[0].tags),
        least_confidence=threshold,
        thresholds=tuple(at_threshold(ours, value) for value in _THRESHOLDS),
        coverage=coverage(mined, library, [sent for _, sent in replayed]),
        use=use_over_time(days),
        questions=unanswered(latest, ours, threshold, history.non_name_words),
        answers=measure(finder, latest, progress) if len(finder.index) or finder.articles else None,
        typing=_retype(learned, history, replayed, options, progress) if learned else None,
    )


def _replay(
    name: str, model: ReplyModel | None, replayed: Sequence[tuple[Request, str]], progress: Progress
) -> list[CaseResult]:
    """Replay with no threshold, so that any can be applied afterwards."""
    suggester = Suggester(model, Policy(Curation(rules=Rules(least_confidence=0))))
    results = []
    for done, (request, sent) in enumerate(replayed):
        if done % 100 == 0:
            progress(f"Trying {name}", done / len(replayed))
        results.append(replay_case(suggester.suggest, request, sent))
    return results


def _retype(
    learned: Learned,
    history: History,
    replayed: Sequence[tuple[Request, str]],
    options: TrainingOptions,
    progress: Progress,
) -> TypingSaved:
    progress("Learning phrases", 0)
    phrases = learn_phrases(history.examples, learned.fold, options.min_customers, options.seed)
    shuffled = random.Random(options.seed).sample(replayed, len(replayed))
    return typing_saved(Autocomplete(Suggester(learned.model), phrases).suggest, shuffled, progress)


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
