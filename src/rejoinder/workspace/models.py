"""The table of model names. What needs PyTorch is imported only when it is asked for."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.ranking.contract import Encoder, Learner, Ranker, TrainingOptions
from rejoinder.ranking.dual_encoder import DualEncoder
from rejoinder.ranking.keyword import KeywordLearner, KeywordRanker
from rejoinder.ranking.smart_reply import SmartReply
from rejoinder.ranking.smart_reply_joint import SmartReplyJoint
from rejoinder.store.models import Saved

DEFAULT_MODEL = "smart-reply"
QUICK_MODELS = DEFAULT_MODEL, "tfidf", "bm25"


class ModelKind(NamedTuple):
    ranker: Callable[[], type[Ranker]]
    learner: Callable[[TrainingOptions], Learner]
    encoder: Callable[[], type[Encoder]] | None = None  # With one, templates alone are enough.


def _smart_reply_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.smart_reply import SmartReplyLearner

    return SmartReplyLearner(_without_match(options))


def _joint_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.smart_reply_joint import SmartReplyJointLearner

    return SmartReplyJointLearner(_without_match(options))


def _dual_encoder_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.dual_encoder import DualEncoderLearner

    return DualEncoderLearner(_without_match(options))


def _pretrained() -> type[Ranker]:
    from rejoinder.neural.models.pretrained import Pretrained

    return Pretrained


def _pretrained_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.pretrained import PretrainedLearner

    return PretrainedLearner(_without_match(options))


def _sentence_encoder() -> type[Encoder]:
    from rejoinder.neural.models.sentence_encoder import SentenceEncoder

    return SentenceEncoder


def _without_match(options: TrainingOptions) -> TrainingOptions:
    if options.match:
        raise InputError("--match is for the keyword models. Add --model tfidf or --model bm25.")
    return options


MODELS = {
    "smart-reply": ModelKind(lambda: SmartReply, _smart_reply_learner),
    "smart-reply-joint": ModelKind(lambda: SmartReplyJoint, _joint_learner),
    "dual-encoder": ModelKind(lambda: DualEncoder, _dual_encoder_learner),
    "pretrained": ModelKind(_pretrained, _pretrained_learner, _sentence_encoder),
    "tfidf": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "tfidf")),
    "bm25": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "bm25")),
}


def model_kind(name: str) -> ModelKind:
    if name not in MODELS:
        raise InputError(f"There is no model called {name!r}. Use one of: {', '.join(MODELS)}.")
    return MODELS[name]


def check_base(options: TrainingOptions, *names: str) -> None:
    if options.base is not None and not any(model_kind(name).encoder for name in names):
        raise InputError("--base is for the pretrained model. Add --model pretrained.")


def has_history(saved: Saved) -> bool:
    """A model made for templates alone holds an encoder, and no suggester."""
    return "suggester" in saved.config
