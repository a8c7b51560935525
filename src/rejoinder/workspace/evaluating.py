"""Measuring a model on the latest conversations, after training it afresh on the earlier ones."""

from dataclasses import replace

from rejoinder.errors import InputError
from rejoinder.evaluation.report import Report
from rejoinder.evaluation.suggestions import Measures, cases, measure
from rejoinder.examples.history import History
from rejoinder.progress import Progress
from rejoinder.ranking.contract import TrainingOptions
from rejoinder.suggesting.advisor import Advisor
from rejoinder.suggesting.learning import learn
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import model_kind
from rejoinder.workspace.training import learnable

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 1000
_LEAST_CONVERSATIONS = 10


def evaluate(folder: Folder, model: str, options: TrainingOptions, progress: Progress) -> Report:
    model_kind(model)
    conversations = learnable(folder, with_feedback=False)
    count = min(int(len(conversations) * _HELD_OUT_SHARE), _MOST_HELD_OUT)
    if len(conversations) < _LEAST_CONVERSATIONS:
        raise InputError(
            f"Evaluating needs {_LEAST_CONVERSATIONS} conversations or more, and the workspace "
            f"has {len(conversations)}. Import more."
        )
    earlier, replayed = conversations[:-count], list(cases(conversations[-count:]))
    if not replayed:
        raise InputError(
            f"In the latest {count} conversations no agent answers a customer, so there is "
            "nothing to compare with. Import some finished conversations."
        )
    history = History.of(earlier)

    def measured(name: str, options: TrainingOptions) -> Measures:
        suggester = learn(history, model_kind(name).learner(options), options, progress)
        progress(f"Trying {name}", 0)
        return measure(Advisor(suggester).suggest, replayed)

    ours = measured(model, options)
    return Report(model, len(earlier), count, ours, measured("bm25", replace(options, match=None)))
