"""TF-IDF and BM25."""

import bm25s
import pytest
from support.helpers import chat, conversations

from rejoinder.core.conversation import Message
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.context import Context
from rejoinder.examples.history import History, folds
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking.keyword import KeywordLearner
from rejoinder.text.tokens import words


def fit(weighting, examples, **options):
    return KeywordLearner(weighting, TrainingOptions(**options)).fit(examples, unwatched)


def asking(text):
    return Context.of([Message("customer", text)])


@pytest.fixture(scope="module")
def fold(sample_history):
    return folds(sample_history.examples, 100, seed=0)[0]


@pytest.mark.parametrize("weighting", ["tfidf", "bm25"])
def test_searching_the_replies_gives_the_pairwise_scores(weighting, fold):
    ranker = fit(weighting, fold.train[:150], match="response")
    groups, context = group_by_wording(fold.train), fold.held_out[0].context
    pairwise = ranker.score(context, [examples[0].reply for examples in groups])
    assert ranker.search(context, ranker.index(groups)) == pytest.approx(pairwise, abs=1e-4)


def test_a_stored_context_retrieves_its_own_reply(fold):
    ranker, groups = fit("tfidf", fold.train), group_by_wording(fold.train)
    index = ranker.index(groups)
    for i in range(0, len(groups), 10):
        assert ranker.search(groups[i][0].context, index)[i] == pytest.approx(1, abs=1e-4)


def test_bm25_agrees_with_bm25s():
    questions = ["my parcel is late late", "refund my order", "the parcel broke", "hello"]
    records = [chat(question, f"reply {'x' * i}") for i, question in enumerate(questions)]
    examples = History.of(conversations(records)).examples
    ranker, peer = fit("bm25", examples), bm25s.BM25()
    peer.index([*map(words, questions)], show_progress=False)
    ours = ranker.search(asking("my late parcel"), ranker.index([[e] for e in examples]))
    assert ours == pytest.approx(peer.get_scores(["my", "late", "parcel"]), abs=1e-5)
