"""The table of models. Other code asks a model's row about it, and never goes by its name.

To add a ranker, write its `Ranker` and its `Learner` (see `ranking/contract.py`) and add a row.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from rejoinder.core import torchrun
from rejoinder.core.errors import InputError, needs_extra
from rejoinder.core.options import OPTIONS, TrainingOptions

if TYPE_CHECKING:
    from rejoinder.core.draft import Method
    from rejoinder.drafting.generated import GeneratorDrafter
    from rejoinder.neural.generator import Generator
    from rejoinder.ranking.contract import Encoder, Learner, Ranker
    from rejoinder.store.models import Saved


@dataclass(frozen=True)
class ModelKind:
    """One row. Code is named as "module:name", and is imported only when it is needed."""

    name: str
    _: KW_ONLY
    ranker_class: str = ""  # A ranker suggests from the pool.
    learner_class: str = ""
    learner_arguments: tuple[object, ...] = ()  # They go before the options.
    encoder_class: str = ""  # With one, a ranker needs no history: templates are enough.
    generator_class: str = ""  # A generator writes drafts.
    lab_module: str = ""  # With one, the lab can train it on other data.
    default_base: str = ""  # where the name is of the published model that it starts from
    options: tuple[str, ...] = ()  # those that it takes, besides those that every model does
    extra: str | None = None  # that its training needs
    can_split: bool = False  # among torchrun's processes
    is_quick: bool = False  # `compare` takes these by default.
    datasets: tuple[str, ...] = ()  # built-in data, which the lab takes in place of a file
    takes_input: bool = True  # If not, it writes from noise.

    def load(self, path: str) -> Any:
        """Import a "module:name", or say which extra is missing."""
        with needs_extra(self.extra, self.name):
            return resolve_name(path)

    def ranker(self) -> type[Ranker]:
        return cast("type[Ranker]", self.load(self.ranker_class))

    def learner(self, options: TrainingOptions) -> Learner:
        return cast("Learner", self.load(self.learner_class)(*self.learner_arguments, options))

    def encoder(self) -> type[Encoder]:
        return cast("type[Encoder]", self.load(self.encoder_class))

    def generator(self) -> type[Generator]:
        return cast("type[Generator]", self.load(self.generator_class))

    def drafter(self, saved: Saved) -> GeneratorDrafter:
        drafter_class = self.load("rejoinder.drafting.generated:GeneratorDrafter")
        return cast("GeneratorDrafter", drafter_class(self.generator(), saved))

    def own(self, options: TrainingOptions) -> TrainingOptions:
        """Return the options without those that only other models take."""
        others: dict[str, Any] = dict.fromkeys(_SPECIAL_OPTIONS.difference(self.options))
        return replace(options, **others)

    def check_launch(self) -> None:
        """Refuse a training that torchrun's other processes would repeat, or sit out."""
        torchrun.require_leader()
        if not self.can_split:
            torchrun.require_one_process(f"The training of {self.name}")


_TUNABLE = "device", "settings"
_GENERATING = "decoders", "prior", "scheduled_sampling", *_TUNABLE
_keyword_search = partial(
    ModelKind,
    ranker_class="rejoinder.ranking.keyword:KeywordRanker",
    learner_class="rejoinder.ranking.keyword:KeywordLearner",
    options=("match",),
    is_quick=True,
)
_generator = partial(
    ModelKind,
    lab_module="rejoinder.lab.generators",
    options=_GENERATING,
    extra="neural",
    can_split=True,
)
_lab_model = partial(ModelKind, options=_TUNABLE, extra="neural")

_ROWS = (
    ModelKind(
        "smart-reply",
        ranker_class="rejoinder.ranking.smart_reply.model:SmartReply",
        learner_class="rejoinder.ranking.smart_reply.train:SmartReplyLearner",
        is_quick=True,
    ),
    _keyword_search("tfidf", learner_arguments=("tfidf",)),
    _keyword_search("bm25", learner_arguments=("bm25",)),
    ModelKind(
        "smart-reply-joint",
        ranker_class="rejoinder.ranking.smart_reply_joint:SmartReplyJoint",
        learner_class="rejoinder.neural.training.smart_reply_joint:SmartReplyJointLearner",
        extra="neural",
    ),
    ModelKind(
        "dual-encoder",
        ranker_class="rejoinder.ranking.dual_encoder:DualEncoder",
        learner_class="rejoinder.neural.training.dual_encoder:DualEncoderLearner",
        options=("negatives",),
        extra="neural",
        can_split=True,
    ),
    ModelKind(
        "pretrained",
        ranker_class="rejoinder.neural.models.pretrained:Pretrained",
        learner_class="rejoinder.neural.training.pretrained:PretrainedLearner",
        encoder_class="rejoinder.neural.models.sentence_encoder:SentenceEncoder",
        default_base="rejoinder.neural.models.sentence_encoder:DEFAULT_BASE",
        options=("base",),
        extra="pretrained",
    ),
    ModelKind(
        "memn2n",
        ranker_class="rejoinder.ranking.memn2n:MemoryRanker",
        learner_class="rejoinder.neural.training.memn2n:MemoryLearner",
        lab_module="rejoinder.lab.memn2n",
        options=_TUNABLE,
        extra="neural",
    ),
    _generator("lstm-lm", generator_class="rejoinder.neural.models.language_model:LstmLm"),
    _generator("seq2seq", generator_class="rejoinder.neural.models.seq2seq:Seq2Seq"),
    _generator("hred", generator_class="rejoinder.neural.models.hred:Hred"),
    _generator(
        "attention-lm", generator_class="rejoinder.neural.models.language_model:AttentionLm"
    ),
    _generator("convs2s", generator_class="rejoinder.neural.models.convs2s:ConvS2S"),
    _generator("seq2bf", generator_class="rejoinder.neural.models.seq2seq:Seq2BF"),
    _generator(
        "pointer",
        generator_class="rejoinder.neural.models.pointer:Pointer",
        lab_module="rejoinder.lab.summarizers",
        options=("base", *_GENERATING),
    ),
    _generator(
        "pretrained-lm",
        generator_class="rejoinder.neural.models.pretrained_lm:PretrainedLm",
        default_base="rejoinder.neural.models.pretrained_lm:DEFAULT_BASE",
        options=("base", *_GENERATING),
        extra="pretrained",
    ),
    _lab_model("dnc", lab_module="rejoinder.lab.dnc", can_split=True, datasets=("copy", "recall")),
    _lab_model("text-gan", lab_module="rejoinder.lab.text_gan", takes_input=False),
    _lab_model(
        "classifier", lab_module="rejoinder.lab.classifier", can_split=True, datasets=("digits",)
    ),
)

DEFAULT_MODEL = "smart-reply"
DEFAULT_GENERATOR = "lstm-lm"  # the quickest to train
BASELINE_MODEL = "bm25"  # the keyword search that the report measures against

# Views of the table
WORKSPACE_MODELS = {row.name: row for row in _ROWS if row.ranker_class or row.generator_class}
RANKERS = {row.name: row for row in _ROWS if row.ranker_class}
GENERATORS = {row.name: row.generator for row in _ROWS if row.generator_class}  # to their classes
LAB_MODELS = {row.name: row for row in _ROWS if row.lab_module}
QUICK_MODELS = [row.name for row in _ROWS if row.is_quick]
_SPECIAL_OPTIONS = {option for row in _ROWS for option in row.options}


def kind_named(name: str) -> ModelKind:
    """Return the row of a ranker or a generator."""
    if name not in WORKSPACE_MODELS:
        listed = ", ".join(WORKSPACE_MODELS)
        raise InputError(f"There is no model called {name!r:.40}. Use one of: {listed}.")
    return WORKSPACE_MODELS[name]


def ranker_kind(name: str) -> ModelKind:
    if not (kind := kind_named(name)).ranker_class:
        raise InputError(
            f"{name} is a generator, and has no suggestions. Use it with `rejoinder draft`, "
            "`rank` or `compare`."
        )
    return kind


def generator_kind(name: str) -> ModelKind:
    if name not in GENERATORS:
        listed = ", ".join(GENERATORS)
        raise InputError(f"There is no generator called {name!r:.40}. Use one of: {listed}.")
    return WORKSPACE_MODELS[name]


def check_options(
    options: TrainingOptions,
    chosen: Collection[ModelKind],
    choices: Mapping[str, ModelKind] = WORKSPACE_MODELS,
    how_to_choose: str = "use --model",
) -> None:
    """Refuse an option that none of the chosen models takes, and name the choices that do."""
    for name in sorted(_SPECIAL_OPTIONS.difference(*(kind.options for kind in chosen))):
        if getattr(options, name) not in (None, {}):
            takers = [kind.name for kind in choices.values() if name in kind.options]
            raise InputError(
                f"{OPTIONS[name].flag} is for {', '.join(takers)}. Leave it out, or "
                f"{how_to_choose} {takers[0]}."
            )


# Saved models do not name their kind, so these two tell it from the keys of their config.


def has_history(saved: Saved) -> bool:
    """Say whether a ranker learned from a history. If not, it is an encoder for templates alone."""
    return "suggester" in saved.config


def summary_method(saved: Saved) -> Method | None:
    """Return how a saved model summarises, or None if it is no summariser."""
    if "published" in saved.config:
        return "pretrained"
    return "pointer" if "layout" in saved.config else None
