"""From a history to a suggester, with any ranker."""

from collections.abc import Sequence

from rejoinder.errors import InputError
from rejoinder.examples.history import Example, History
from rejoinder.examples.splits import folds
from rejoinder.progress import Progress
from rejoinder.ranking.contract import Learner, Ranker, TrainingOptions
from rejoinder.suggesting.calibrating import UNCALIBRATED, Trial, calibrate
from rejoinder.suggesting.languages import Languages
from rejoinder.suggesting.pooling import build_pool, witnesses
from rejoinder.suggesting.suggester import Suggester
from rejoinder.suggesting.trigger import Trigger

_HELD_OUT = 1500
_MOST_TUNED = 16_000  # examples; beyond this, settings hardly change and tuning only takes longer


def learn(
    history: History, learner: Learner, options: TrainingOptions, progress: Progress
) -> Suggester:
    """Tune and calibrate on held-out conversations, then train on them all."""
    examples, seed, min_customers = history.examples, options.seed, options.min_customers
    if not examples:
        raise InputError(
            "The conversations hold no agent replies to learn from. Import some in which the "
            'team\'s messages have the role "agent".'
        )
    progress("Gathering replies", 0)
    languages = Languages.learn(examples)
    language_bits = languages.of_replies(examples)
    all_uses = witnesses(examples)
    pool = build_pool(all_uses, language_bits, min_customers)
    if not pool.replies:
        customers = len({example.customer for example in examples})
        raise InputError(
            f"No reply went to {min_customers} different customers (the history has {customers}), "
            "so none is safe to suggest. Import more conversations, or lower --min-customers "
            "if the replies hold nothing private."
        )
    trigger = Trigger.learn(examples, seed)

    def trial(ranker: Ranker, train: Sequence[Example], held_out: Sequence[Example]) -> Trial:
        uses = witnesses(train)
        its_pool = build_pool(uses, language_bits, min_customers)
        suggester = Suggester(
            ranker, ranker.index(uses), its_pool, languages, trigger, UNCALIBRATED, history.ordinary
        )
        answers = [case for case in held_out if case.context.latest and not case.context.begun]
        return Trial(suggester, uses, (answers or held_out)[:_HELD_OUT])

    trials = []
    for number, fold in enumerate(folds(examples[-_MOST_TUNED:], _HELD_OUT, seed)):
        tuning = lambda _, share: progress("Tuning", share)  # noqa: E731
        ranker = learner.fit(fold.train, tuning) if number else learner.tune(fold, tuning)
        trials.append(trial(ranker, *fold))
    progress("Calibrating", 0)
    calibration = calibrate(trials)
    ranker = learner.fit(examples, progress)
    index = ranker.index(all_uses)
    return Suggester(ranker, index, pool, languages, trigger, calibration, history.ordinary)
