"""The table of model names. What needs PyTorch is imported only when it is asked for."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.ranking.contract import Learner, Ranker, TrainingOptions
from rejoinder.ranking.keyword import KeywordLearner, KeywordRanker
from rejoinder.ranking.smart_reply import SmartReply

DEFAULT_MODEL = "smart-reply"


class ModelKind(NamedTuple):
    ranker: Callable[[], type[Ranker]]
    learner: Callable[[TrainingOptions], Learner]


def _smart_reply_learner(options: TrainingOptions) -> Learner:
    if options.match:
        raise InputError("--match is for the keyword models. Add --model tfidf or --model bm25.")
    from rejoinder.neural.training.smart_reply import SmartReplyLearner

    return SmartReplyLearner(options)


MODELS = {
    "smart-reply": ModelKind(lambda: SmartReply, _smart_reply_learner),
    "tfidf": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "tfidf")),
    "bm25": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "bm25")),
}


def model_kind(name: str) -> ModelKind:
    if name not in MODELS:
        raise InputError(f"There is no model called {name!r}. Use one of: {', '.join(MODELS)}.")
    return MODELS[name]
