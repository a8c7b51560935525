import numpy as np
import pytest
from support.helpers import chat, conversations

from rejoinder.core.arrays import Logistic
from rejoinder.examples.history import History
from rejoinder.replies.build.languages import learn_languages

ENGLISH = "I am sorry about that, and we will have it sent to you as soon as we can."
DUTCH = "Het pakket is in ons magazijn, we hebben het over twee dagen of eerder bij u thuis."


@pytest.mark.parametrize(
    ("english", "dutch", "codes"), [(20, 2, ["en"]), (20, 3, ["en", "nl"]), (0, 2, ["nl"])]
)
def test_a_second_language_needs_three_conversations(english, dutch, codes):
    records = [chat("?", reply) for reply in [ENGLISH] * english + [DUTCH] * dutch]
    assert learn_languages(History.of(conversations(records)).examples).codes == codes


def test_a_logistic_regression_recovers_the_chances_that_it_is_given():
    features = np.random.default_rng(0).normal(size=(5000, 3)) * [1, 20, 1]
    chances = Logistic([1.5, -0.05, 0.0], -1.0)(features)
    assert Logistic.fit(features, chances)(features) == pytest.approx(chances, abs=0.005)


@pytest.mark.parametrize("target", [0.0, 1.0])
def test_a_logistic_regression_fits_targets_that_are_all_alike(target):
    fitted = Logistic.fit(np.eye(3), np.full(3, target))
    assert fitted(np.eye(3)) == pytest.approx(target, abs=0.001)
