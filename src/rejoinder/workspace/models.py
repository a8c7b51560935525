"""The table of model names. What needs PyTorch is imported only when it is asked for."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.ranking.contract import Encoder, Learner, Ranker
from rejoinder.ranking.dual_encoder import DualEncoder
from rejoinder.ranking.keyword import KeywordLearner, KeywordRanker
from rejoinder.ranking.smart_reply.model import SmartReply
from rejoinder.ranking.smart_reply_joint import SmartReplyJoint
from rejoinder.store.models import Saved

if TYPE_CHECKING:
    from rejoinder.neural.generator import Generator

DEFAULT_MODEL = "smart-reply"
QUICK_MODELS = DEFAULT_MODEL, "tfidf", "bm25"


class ModelKind(NamedTuple):
    ranker: Callable[[], type[Ranker]]
    learner: Callable[[TrainingOptions], Learner]
    encoder: Callable[[], type[Encoder]] | None = None  # With one, templates alone are enough.


def _smart_reply_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.smart_reply import SmartReplyLearner

    return SmartReplyLearner(options)


def _joint_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.smart_reply_joint import SmartReplyJointLearner

    return SmartReplyJointLearner(options)


def _dual_encoder_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.dual_encoder import DualEncoderLearner

    return DualEncoderLearner(options)


def _memory_ranker() -> type[Ranker]:
    from rejoinder.ranking.memn2n import MemoryRanker

    return MemoryRanker


def _memory_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.memn2n import MemoryLearner

    return MemoryLearner(options)


def _pretrained() -> type[Ranker]:
    from rejoinder.neural.models.pretrained import Pretrained

    return Pretrained


def _pretrained_learner(options: TrainingOptions) -> Learner:
    from rejoinder.neural.training.pretrained import PretrainedLearner

    return PretrainedLearner(options)


def _sentence_encoder() -> type[Encoder]:
    from rejoinder.neural.models.sentence_encoder import SentenceEncoder

    return SentenceEncoder


def _generator(module: str, name: str) -> Callable[[], "type[Generator]"]:
    return lambda: getattr(import_module(f"rejoinder.neural.models.{module}"), name)


MODELS = {
    "smart-reply": ModelKind(lambda: SmartReply, _smart_reply_learner),
    "smart-reply-joint": ModelKind(lambda: SmartReplyJoint, _joint_learner),
    "dual-encoder": ModelKind(lambda: DualEncoder, _dual_encoder_learner),
    "pretrained": ModelKind(_pretrained, _pretrained_learner, _sentence_encoder),
    "memn2n": ModelKind(_memory_ranker, _memory_learner),
    "tfidf": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "tfidf")),
    "bm25": ModelKind(lambda: KeywordRanker, partial(KeywordLearner, "bm25")),
}
GENERATORS = {
    "lstm-lm": _generator("lstm_lm", "LstmLm"),
    "seq2seq": _generator("seq2seq", "Seq2Seq"),
    "hred": _generator("hred", "Hred"),
    "attention-lm": _generator("attention_lm", "AttentionLm"),
    "convs2s": _generator("convs2s", "ConvS2S"),
    "seq2bf": _generator("seq2bf", "Seq2BF"),
    "pointer": _generator("pointer", "Pointer"),
    "pretrained-lm": _generator("pretrained_lm", "PretrainedLm"),
}
LAB_MODELS = dict.fromkeys(GENERATORS, "generators") | {  # with each one's module in `lab`
    "pointer": "summarizers",
    "memn2n": "memn2n",
    "dnc": "dnc",
    "text-gan": "text_gan",
    "classifier": "classifier",
}
BUILT_IN_DATA = {"dnc": ["copy", "recall"], "classifier": ["digits"]}  # names in place of a file
FROM_NOISE = ("text-gan",)  # the lab models that take no input
_TAKEN_BY = {  # the options that only some models take
    "match": ["tfidf", "bm25"],
    "negatives": ["dual-encoder"],
    "base": ["pretrained", "pretrained-lm", "pointer"],
    "decoders": [*GENERATORS],
    "prior": [*GENERATORS],
    "scheduled_sampling": [*GENERATORS],
    "device": [*LAB_MODELS],
    "settings": [*LAB_MODELS],
}


def model_names() -> list[str]:
    return [*MODELS, *GENERATORS]


def check_name(name: str) -> None:
    if name not in MODELS and name not in GENERATORS:
        listed = ", ".join(model_names())
        raise InputError(f"There is no model called {name!r:.40}. Use one of: {listed}.")


def model_kind(name: str) -> ModelKind:
    """Return a model that suggests from the pool."""
    check_name(name)
    if name in GENERATORS:
        raise InputError(
            f"{name} is a generator, and has no suggestions. Use it with `rejoinder draft`, "
            "`rank` or `compare`."
        )
    return MODELS[name]


def check_options(options: TrainingOptions, *names: str) -> None:
    """Refuse an option that none of these models takes."""
    for option, takers in _TAKEN_BY.items():
        if getattr(options, option) not in (None, {}) and {*names}.isdisjoint(takers):
            flag = "set" if option == "settings" else option.replace("_", "-")
            raise InputError(
                f"--{flag} is for {', '.join(takers)}. Leave it out, or use --model {takers[0]}."
            )


def has_history(saved: Saved) -> bool:
    """A model made for templates alone holds an encoder, and no suggester."""
    return "suggester" in saved.config
