"""Measuring a model on the latest conversations, after training it afresh on the earlier ones."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from pydantic import TypeAdapter

from rejoinder.answers.measuring import measure
from rejoinder.core.conversation import Conversation, Request, now
from rejoinder.core.errors import InputError, RejoinderError, TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.rules import Rules
from rejoinder.core.template import Curation
from rejoinder.evaluation.coverage import coverage
from rejoinder.evaluation.questions import unanswered
from rejoinder.evaluation.report import Report
from rejoinder.evaluation.suggestions import Attempt, at_threshold, attempt, cases, summarise
from rejoinder.evaluation.use import use_over_time
from rejoinder.examples.history import History
from rejoinder.policy import Policy
from rejoinder.replies.build import long_history
from rejoinder.replies.build.learning import learn
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.sample import is_sample
from rejoinder.store import curation, feedback
from rejoinder.store import report as stored
from rejoinder.templates.mining import mine
from rejoinder.workspace.encoding import choose_encoder
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import Imported
from rejoinder.workspace.indexing import build
from rejoinder.workspace.models import check_options, model_kind
from rejoinder.workspace.scrubbing import erasures

_HELD_OUT_SHARE = 0.2
_MAX_HELD_OUT = 1000
_MIN_CONVERSATIONS = 10
_THRESHOLDS = [hundredths / 100 for hundredths in range(101)]


def evaluate(folder: Folder, model: str, options: TrainingOptions, progress: Progress) -> Report:
    model_kind(model)
    check_options(options, model)
    erased = erasures(folder)
    report = _measure(folder, model, options, progress)
    with folder.database().writing():  # So a `forget` is either seen here, or removes the file.
        if erasures(folder) != erased:
            raise RejoinderError(
                "Conversations were erased while the report was being made, and it might quote "
                "them, so it was discarded. Make it again."
            )
        stored.save(folder.path, asdict(report))
    return report


def saved_report(folder: Folder) -> Report | None:
    """Return the last report, with the threshold and the use as they are now."""
    try:
        report = TypeAdapter(Report).validate_python(stored.load(folder.path))
    except ValueError:  # There is none, or none that this release can read: another can be made.
        return None
    with folder.database().reading() as connection:
        rules, days = curation.rules(connection), feedback.outcomes_by_day(connection)
    return replace(report, least_confidence=rules.least_confidence, use=use_over_time(days))


def split(folder: Folder) -> tuple[list[Conversation], list[Conversation]]:
    """Return the earlier conversations, to learn from, and the latest, to measure on."""
    conversations = long_history.latest(Imported(folder))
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


def _measure(folder: Folder, model: str, options: TrainingOptions, progress: Progress) -> Report:
    earlier, latest = split(folder)
    replayed = [(replace(request, id=c.id), sent) for c in latest for request, sent in cases([c])]
    history = History.of(earlier, privacy=options.privacy)

    encoder = choose_encoder(folder).encoder
    finder = build(folder, earlier, encoder, options.privacy, progress).finder

    def tried(name: str, options: TrainingOptions) -> tuple[ReplyModel | None, list[Attempt]]:
        try:
            suggester = learn(history, model_kind(name).learner(options), options, progress)
        except TooLittleHistoryError:
            if not len(finder.index):
                raise
            suggester = None
        return suggester, _replay(name, suggester, replayed, progress)

    suggester, ours = tried(model, options)
    _, theirs = tried("bm25", replace(options, match=None))
    mined = None
    if not suggester:
        mined = []
    elif "vectors" in suggester.index:
        mined = mine(history.examples, suggester, seed=options.seed, progress=progress)
    with folder.database().reading() as connection:
        least = curation.rules(connection).least_confidence
        library = [template for template in curation.templates(connection) if template.is_the_teams]
        days = feedback.outcomes_by_day(connection)
    progress("Grouping questions", 0)
    return Report(
        model=model,
        trained_on=len(earlier),
        held_out=len(latest),
        measures=summarise(ours, least),
        keyword_search=summarise(theirs, least),
        made=now(),
        is_sample=is_sample(latest[0].id, latest[0].tags),
        least_confidence=least,
        thresholds=tuple(at_threshold(ours, value) for value in _THRESHOLDS),
        coverage=coverage(mined, library, [sent for _, sent in replayed]),
        use=use_over_time(days),
        questions=unanswered(latest, ours, least, history.non_name_words),
        answers=measure(finder, latest, progress) if len(finder.index) or finder.articles else None,
    )


def _replay(
    name: str, model: ReplyModel | None, replayed: Sequence[tuple[Request, str]], progress: Progress
) -> list[Attempt]:
    """Replay with no threshold, so that any can be applied afterwards."""
    suggester = Suggester(model, Policy(Curation(rules=Rules(least_confidence=0))))
    attempts = []
    for done, (request, sent) in enumerate(replayed):
        if done % 100 == 0:
            progress(f"Trying {name}", done / len(replayed))
        attempts.append(attempt(suggester.suggest, request, sent))
    return attempts
