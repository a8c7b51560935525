"""What every ranker in the table of models must do."""

import numpy as np
import pytest

from rejoinder.core.conversation import Message
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.context import Context
from rejoinder.examples.history import folds
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking.training import numbered
from rejoinder.workspace.models import RANKERS

CASES = [
    pytest.param((name, match), id=f"{name}-{match}", marks=[pytest.mark.torch] * bool(kind.extra))
    for name, kind in RANKERS.items()
    for match in (("context", "response") if "match" in kind.options else (None,))
]


def asking(text):
    return Context.of([Message("customer", text)])


@pytest.fixture(scope="module")
def fold(sample_history):
    return folds(sample_history.examples, 100, seed=0)[0]


@pytest.fixture(scope="module", params=CASES)
def fit(request):
    name, match = request.param
    base = request.getfixturevalue("tiny_encoder") if "base" in RANKERS[name].options else None
    options = TrainingOptions(match=match, base=base)
    return lambda examples: RANKERS[name].learner(options).fit(examples, unwatched)


@pytest.fixture(scope="module")
def ranker(fit, fold):
    return fit(fold.train)


def test_it_beats_chance_on_unseen_conversations(ranker, fold):
    replies = [example.sent for example in fold.held_out]
    scores = np.array([ranker.score(example.context, replies) for example in fold.held_out])
    assert mean_reciprocal_rank(scores, numbered(replies)) > 0.1  # chance is 0.05


def test_a_score_does_not_depend_on_the_other_candidates(ranker):
    context, replies = asking("Where is my parcel?"), ["Your parcel is late.", "Adiós", ""]
    alone = [ranker.score(context, [reply])[0] for reply in replies]
    assert ranker.score(context, replies) == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("text", ["", "🙂", "zzqx", "parcel " * 150_000], ids=len)
def test_odd_text_gets_finite_scores(ranker, fold, text):
    index = ranker.index(group_by_wording(fold.train[:30]))
    assert np.isfinite(ranker.score(asking(text), [text, "Hello"])).all()
    assert np.isfinite(ranker.search(asking(text), index)).all()


def test_it_saves_and_loads(ranker, fold):
    context, groups = fold.held_out[0].context, group_by_wording(fold.train)
    index = ranker.index(groups)
    found = type(ranker).load(ranker.save()).search(context, index)
    assert found.shape == (len(groups),)
    assert np.array_equal(found, ranker.search(context, index))


def test_an_index_holds_only_numbers(ranker, fold):
    index = ranker.index(group_by_wording(fold.train[:30]))
    assert all(array.dtype.kind in "biuf" for array in index.values())


def test_one_example_is_enough_and_the_seed_settles_the_model(fit, fold):
    one, other = (fit(fold.train[:1]).save() for _ in range(2))
    assert one.config == other.config
    assert all(np.array_equal(array, other.arrays[name]) for name, array in one.arrays.items())
