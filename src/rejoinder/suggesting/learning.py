"""From a history to a suggester, with any ranker."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rejoinder.errors import TooLittleHistoryError
from rejoinder.examples.history import Example, History
from rejoinder.examples.splits import folds, subsample
from rejoinder.progress import Progress
from rejoinder.ranking.contract import Learner, Ranker, StreamingLearner, TrainingOptions
from rejoinder.suggesting.admission import admit
from rejoinder.suggesting.calibrating import UNCALIBRATED, Trial, calibrate
from rejoinder.suggesting.languages import Languages
from rejoinder.suggesting.long_history import LongHistory
from rejoinder.suggesting.pooling import build_pool, log_recency, witnesses
from rejoinder.suggesting.suggester import Suggester
from rejoinder.suggesting.tail.gathering import gather
from rejoinder.suggesting.trigger import Trigger
from rejoinder.suggesting.voices import Voices

_HELD_OUT = 2000
_MOST_TUNED = 16_000  # examples; beyond this, settings hardly change and tuning only takes longer


def learn(
    history: History, learner: Learner, options: TrainingOptions, progress: Progress
) -> Suggester:
    """Tune and calibrate on held-out conversations, then train on them all."""
    return _learn(history, learner, learner.fit, options, progress)


def learn_long(
    history: LongHistory, learner: Learner, options: TrainingOptions, progress: Progress
) -> Suggester:
    """The ranker and the tail learn from everything, and all else from the sample."""
    assert isinstance(learner, StreamingLearner)
    model = _learn(history.sample, learner, partial(learner.fit_parts, history), options, progress)
    return replace(model, tail=gather(history, model, options, progress))


def _learn(
    history: History,
    learner: Learner,
    fit: Callable[[Sequence[Example], Progress], Ranker],
    options: TrainingOptions,
    progress: Progress,
) -> Suggester:
    examples = history.examples
    if not examples:
        raise TooLittleHistoryError(
            "The conversations hold no agent replies with words to learn from. Import some in "
            'which the team\'s messages have the role "agent".'
        )
    progress("Gathering replies", 0)
    all_uses = witnesses(examples)
    all_admitted = admit(all_uses, options.min_customers)
    if not all_admitted:
        customers = len({example.customer for example in examples})
        raise TooLittleHistoryError(
            f"No reply went to {options.min_customers} different customers (the history has "
            f"{customers}), so none is safe to suggest. Import more conversations, or lower "
            "--min-customers if the replies hold nothing private."
        )
    languages, trigger = Languages.learn(examples), Trigger.learn(examples, options.seed)
    language_bits = languages.of_replies(examples)

    def assemble(ranker: Ranker, uses: list[list[Example]], admitted: list[int]) -> Suggester:
        index = ranker.index(uses)
        pool = build_pool(uses, admitted, language_bits, index.get("vectors"))
        voices, ordinary = Voices.learn(uses), history.ordinary
        return Suggester(ranker, index, pool, languages, trigger, voices, UNCALIBRATED, ordinary)

    def tuning(stage: str, share: float) -> None:
        progress("Tuning", share)

    trials = []
    studied = subsample(examples, _MOST_TUNED, options.seed)
    for number, fold in enumerate(folds(studied, _HELD_OUT, options.seed)):
        ranker = learner.fit(fold.train, tuning) if number else learner.tune(fold, tuning)
        uses = witnesses(fold.train)
        if admitted := admit(uses, options.min_customers):
            cases = [case for case in fold.held_out if case.context.awaits_reply] or fold.held_out
            trials.append(Trial(assemble(ranker, uses, admitted), uses, cases[:_HELD_OUT]))
    progress("Calibrating", 0)
    calibration = calibrate(trials)
    suggester = assemble(fit(examples, progress), all_uses, all_admitted)
    # The held-out cases were of every age, so only now may the old ones fade.
    pool = replace(suggester.pool, log_recency=log_recency(all_uses))
    return replace(suggester, pool=pool, calibration=calibration)
