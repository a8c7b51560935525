"""The table of model names. What needs PyTorch is imported only when it is asked for."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.ranking.contract import Learner, Ranker, TrainingOptions
from rejoinder.ranking.dual_encoder import DualEncoder
from rejoinder.ranking.keyword import KeywordLearner, KeywordRanker
from rejoinder.ranking.smart_reply import SmartReply
from rejoinder.ranking.smart_reply_joint import SmartReplyJoint

DEFAULT_MODEL = "smart-reply"
QUICK_MODELS = DEFAULT_MODEL, "tfidf", "bm25"


class ModelKind(NamedTuple):
    ranker: Callable[[], type[Ranker]]
    learner: Callable[[TrainingOptions], Learner]


def _smart_reply_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.smart_reply import SmartReplyLearner

    return SmartReplyLearner(_without_match(options))


def _joint_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.smart_reply_joint import SmartReplyJointLearner

    return SmartReplyJointLearner(_without_match(options))


def _dual_encoder_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.dual_encoder import DualEncoderLearner

    return DualEncoderLearner(_without_match(options))


def _without_match(options: TrainingOptions) -> TrainingOptions:
    if options.match:
        raise InputError("--match is for the keyword models. Add --model tfidf or --model bm25.")
    return options


MODELS = {
    "smart-reply": ModelKind(lambda: SmartReply, _smart_reply_learner),
    "smart-reply-joint": ModelKind(lambda: SmartReplyJoint, _joint_learner),
    "dual-encoder": ModelKind(lambda: DualEncoder, _dual_encoder_learner),
    "tfidf": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "tfidf")),
    "bm25": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "bm25")),
}


def model_kind(name: str) -> ModelKind:
    if name not in MODELS:
        raise InputError(f"There is no model called {name!r}. Use one of: {', '.join(MODELS)}.")
    return MODELS[name]
