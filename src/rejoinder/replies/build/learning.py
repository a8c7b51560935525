"""From a history to a reply model, with any ranker."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rejoinder.core.errors import TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example, History, folds, subsample
from rejoinder.privacy.admission import admit, group_by_wording
from rejoinder.ranking.contract import Learner, Ranker, StreamingLearner
from rejoinder.replies.build.calibrating import UNCALIBRATED, FoldModel, calibrate
from rejoinder.replies.build.languages import learn_languages
from rejoinder.replies.build.large_index import build_large_index
from rejoinder.replies.build.long_history import LongHistory
from rejoinder.replies.build.pooling import build_pool, learn_agent_style, log_recency
from rejoinder.replies.build.silence import learn_on_topic
from rejoinder.replies.model import ReplyModel

_HELD_OUT = 2000
_MAX_TUNED = 16_000  # examples; beyond this, settings hardly change and tuning only takes longer


class Learned(NamedTuple):
    model: ReplyModel
    fold: FoldModel | None  # calibrated like the model, for whatever else needs held-out cases


def learn(
    history: History, learner: Learner, options: TrainingOptions, progress: Progress
) -> ReplyModel:
    return learn_with_fold(history, learner, options, progress).model


def learn_with_fold(
    history: History, learner: Learner, options: TrainingOptions, progress: Progress
) -> Learned:
    """Tune and calibrate on held-out conversations, then train on them all."""
    return _learn(history, learner, learner.fit, options, progress)


def learn_long(
    history: LongHistory, learner: Learner, options: TrainingOptions, progress: Progress
) -> Learned:
    """Train the ranker and the large index on everything, and all else on the sample."""
    assert isinstance(learner, StreamingLearner)
    fit = partial(learner.fit_parts, history)
    model, fold = _learn(history.sample, learner, fit, options, progress)
    large_index = build_large_index(history, model, options, progress)
    return Learned(replace(model, large_index=large_index), fold)


def _learn(
    history: History,
    learner: Learner,
    fit: Callable[[Sequence[Example], Progress], Ranker],
    options: TrainingOptions,
    progress: Progress,
) -> Learned:
    examples = history.examples
    if not examples:
        raise TooLittleHistoryError(
            "The conversations hold no agent replies with words to learn from. Import some in "
            'which the team\'s messages have the role "agent".'
        )
    progress("Gathering replies", 0)
    all_uses = group_by_wording(examples)
    all_admitted = admit(all_uses, options.min_customers)
    if not all_admitted:
        customers = len({example.customer for example in examples})
        raise TooLittleHistoryError(
            f"No reply went to {options.min_customers} different customers (the history has "
            f"{customers}), so none is safe to suggest. Import more conversations. Or lower "
            "--min-customers if the replies hold nothing private."
        )
    languages, on_topic = learn_languages(examples), learn_on_topic(examples, options.seed)
    language_bits = languages.of_replies(examples)

    def assemble(ranker: Ranker, uses: list[list[Example]], admitted: list[int]) -> ReplyModel:
        index = ranker.index(uses)
        pool = build_pool(uses, admitted, language_bits, index.get("vectors"))
        style, non_name_words = learn_agent_style(uses), history.non_name_words
        return ReplyModel(
            ranker, index, pool, languages, on_topic, style, UNCALIBRATED, non_name_words
        )

    def tuning(stage: str, share: float) -> None:
        progress("Tuning", share)

    fold_models = []
    tuned_on = subsample(examples, _MAX_TUNED, options.seed)
    for number, fold in enumerate(folds(tuned_on, _HELD_OUT, options.seed)):
        ranker = learner.fit(fold.train, tuning) if number else learner.tune(fold, tuning)
        uses = group_by_wording(fold.train)
        if admitted := admit(uses, options.min_customers):
            cases = [case for case in fold.held_out if case.context.awaits_reply] or fold.held_out
            fold_models.append(FoldModel(assemble(ranker, uses, admitted), uses, cases[:_HELD_OUT]))
    progress("Calibrating", 0)
    calibration = calibrate(fold_models)
    model = assemble(fit(examples, progress), all_uses, all_admitted)
    # The held-out cases were of every age, so only now may the old ones fade.
    pool = replace(model.pool, log_recency=log_recency(all_uses))
    calibrated = (replace(f, model=replace(f.model, calibration=calibration)) for f in fold_models)
    return Learned(replace(model, pool=pool, calibration=calibration), next(calibrated, None))
