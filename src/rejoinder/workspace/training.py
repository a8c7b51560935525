"""Training a ranker or a generator and making it current; retraining after an erasure."""

import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rejoinder.completion.build.learning import MIN_WORDS, learn_phrases
from rejoinder.completion.model import PhraseModel
from rejoinder.core.arrays import Ints
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError, RejoinderError, TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.examples.history import Example, History
from rejoinder.privacy.admission import admit, group_by_wording
from rejoinder.privacy.redaction import FinderCache
from rejoinder.ranking.contract import Learner, StreamingLearner
from rejoinder.ranking.vector_search import QUANTISED_FROM, has_faiss
from rejoinder.replies.build.learning import Learned, learn_long, learn_with_fold
from rejoinder.replies.build.long_history import LongHistory, is_long, latest
from rejoinder.replies.model import ReplyModel
from rejoinder.store import curation, feedback
from rejoinder.store.models import KEPT_VERSIONS, Saved, is_withdrawn, resumable
from rejoinder.text.ngrams import fingerprints
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.freshness import Snapshot, snapshot_of
from rejoinder.workspace.history import TrainingConversations, erasure_guard, options_in, privacy_of
from rejoinder.workspace.indexing import IndexSummary, choose_encoder, index_answers
from rejoinder.workspace.models import RANKERS, ModelKind, check_options, kind_named
from rejoinder.workspace.promotion import CurrentModel, Promotion
from rejoinder.workspace.rules import RuleBook

if TYPE_CHECKING:
    from rejoinder.drafting.quality import DraftQuality
    from rejoinder.drafting.teaching import GeneratorSummary, GeneratorTrainer

_ERASED_MEANWHILE = (
    "Conversations were erased during the training, and the model might recite them, so it was "
    "discarded. Train it again."
)


@dataclass(frozen=True)
class TrainingSummary:
    model: str
    version: str | None  # None if it was worse than the current one, which then stays
    conversations: int
    examples: int
    replies: int  # that it can suggest
    languages: list[str]
    seconds: float
    comparison: Promotion | None = None
    generator: "GeneratorSummary | None" = None
    index: IndexSummary | None = None
    refusal: str | None = None  # why no model could be trained, although there are answers
    phrases: int = 0  # that it can complete a sentence with
    drafts: "DraftQuality | None" = None  # a generator's, if enough replies were held out
    warning: str | None = None  # that the generator is too poor to use, why, and the remedy
    held_out: int = 0  # further conversations, on which it was compared and did not train

    def __str__(self) -> str:
        return f"{self._about_model()}\n{self.index}" if self.index else self._about_model()

    def _about_model(self) -> str:
        if self.refusal:
            return f"No model for suggestions was trained. {self.refusal}"
        if not self.examples:
            return (
                f"There is no history of replies to learn from, so {self.model} will match the "
                f"templates by meaning. Templates that it can suggest: {self.replies:,}."
            )
        lines = [
            f"Trained {self.model} on {self.examples:,} agent messages from "
            f"{self.conversations:,} conversations in {self.seconds:.0f} seconds.",
            str(self.generator)
            if self.generator
            else f"Replies that it can suggest: {self.replies:,} ({', '.join(self.languages)}).",
        ]
        if self.generator and not self.warning:
            lines.append(
                f"A draft was close to the real reply in {self.drafts.close} of held-out cases."
                if self.drafts
                else "Too few replies were held out to tell whether its drafts are of use."
            )
        if self.phrases:
            lines.append(f"Phrases that it can complete a sentence with: {self.phrases:,}.")
        elif not self.generator:
            lines.append(
                f"The history is too small for phrases, which need {MIN_WORDS:,} words from "
                "agents, so only whole replies are completed."
            )
        if self.replies >= QUANTISED_FROM and not has_faiss():
            lines.append("For a quicker search: `pip install '.[large]'`, and train again.")
        if self.held_out:
            lines.append(
                f"Another {self.held_out:,} conversations were held out for comparing, and are "
                "left for a later training."
            )
        if self.comparison:
            lines.append(str(self.comparison))
        if not self.version:
            lines.append(
                "That is significantly worse, so that model stays. --force overrides this."
            )
        if self.warning:
            lines.append(self.warning)
        return "\n".join(lines)


def train(
    folder: Folder, model: str, given: Mapping[str, Any], progress: Progress
) -> TrainingSummary:
    options, kind = options_in(folder, "train", given), kind_named(model)
    check_options(options, [kind])
    kind.check_launch()
    training = _Training(folder, kind, options, progress)
    summary = training.train_generator() if kind.generator_class else training.train_and_index()
    _keep_rule(folder, given.get("min_customers"))
    retrain(folder, [model], progress)  # A stale model may have stayed in use.
    return summary


def _keep_rule(folder: Folder, min_customers: int | None) -> None:
    """Make a training's `min_customers` the rule. One below the default serves only once."""
    rules = RuleBook(folder)
    if (min_customers or 0) >= MIN_CUSTOMERS and min_customers != rules.show().min_customers:
        rules.set(min_customers=min_customers)


class _Learned(NamedTuple):
    model: ReplyModel
    phrases: PhraseModel | None
    ids: list[str]  # of the conversations that it learned from
    examples: int

    def save(self) -> Saved:
        return self.phrases.added_to(self.model.save()) if self.phrases else self.model.save()


class _Training:
    """One training of one model."""

    def __init__(
        self, folder: Folder, kind: ModelKind, options: TrainingOptions, progress: Progress
    ) -> None:
        self._folder, self._kind, self._options, self._progress = folder, kind, options, progress
        self._store, self._start = folder.model_store(kind.name), time.monotonic()
        self._finders = FinderCache()  # The model and the answer index cut the same details.
        self._snapshot = Snapshot()

    def train_and_index(self) -> TrainingSummary:
        """Put a ranker to use, and then index the past answers, which takes longer."""
        folder, options, refusal = self._folder, self._options, None
        self._kind.load(self._kind.learner_class)  # A missing extra shows before any reading.
        with erasure_guard(folder) as was_erased_from:
            # A wrong name fails now. The default encoder, which may be a download, can wait.
            encoder = None if options.encoder is None else choose_encoder(folder, options.encoder)
            history = self._read()
            try:
                summary = self._train_encoder_alone(history) or self._train_ranker(history)
            except TooLittleHistoryError as error:
                summary = TrainingSummary(self._kind.name, None, 0, 0, 0, [], 0, refusal=str(error))
                refusal = error
        encoder = encoder or choose_encoder(folder)
        with erasure_guard(folder):
            revision = self._snapshot.revision
            read = None if was_erased_from() else (revision, latest(history.imported))
            index = index_answers(
                folder, encoder, options.privacy, self._progress, read, self._finders
            )
        if refusal and not (index.answers or index.articles):
            raise refusal
        return replace(summary, index=index)

    def _train_ranker(self, history: TrainingConversations) -> TrainingSummary:
        """Train a ranker. Unless it is forced, it takes over only if it is no worse."""
        kind, options = self._kind, self._options
        current = CurrentModel.of(self._store, kind, history.imported)
        is_stricter = bool(current and current.is_laxer_than(options))
        if options.force:
            current = None
        held_out = current.hold_out(latest(history.imported), options.seed) if current else []
        taught = history.without({conversation.id for conversation in held_out})
        self._snapshot = self._snapshot._replace(held_out=len(held_out))
        model, phrases, ids, examples = learned = self._learn(kind.learner(options), taught)
        comparison = version = None
        if current:
            self._progress("Comparing with the current model", 0)
            comparison = current.compare_ranker(model, held_out, taught, is_stricter)
        del current  # Saving is when a long history needs the most memory.
        if not (comparison and comparison.is_worse):
            version = self._publish(learned.save(), learned.ids)
            if is_stricter:
                self._withdraw_feedback()
        counts, languages = (len(ids), examples, model.size), model.languages.codes
        summary = TrainingSummary(kind.name, version, *counts, languages, self._seconds())
        size = phrases.size if phrases else 0
        return replace(summary, comparison=comparison, phrases=size, held_out=len(held_out))

    def _train_encoder_alone(self, history: TrainingConversations) -> TrainingSummary | None:
        """Save a ranker's encoder, if there are templates for it and no reply is safe to learn."""
        if not self._kind.encoder_class:
            return None
        with self._folder.database().reading() as connection:
            count = sum(
                t.is_curated and t.state != "blocked" for t in curation.templates(connection)
            )
        if not count:
            return None
        examples = History.of([*history], privacy=self._options.privacy).examples
        if examples and admit(group_by_wording(examples), self._options.min_customers):
            return None
        encoder = self._kind.encoder().fetch(self._options.base)
        version = self._publish(Saved.of_parts(encoder=encoder.save()), [])
        return TrainingSummary(self._kind.name, version, 0, 0, count, [], self._seconds())

    def retrain_ranker(self, version: str, seen: Ints, is_stricter: bool) -> None:
        """Replace a stale version. Nothing compares the two, so learn only what that one saw."""
        kind, options = self._kind, self._options
        if kind.default_base:
            base = _on_this_machine(options.base or kind.load(kind.default_base))
            options = replace(options, base=base)
        learner, history = kind.learner(options), self._read()
        self._snapshot = snapshot_of(self._store)  # It will be no fresher than the stale one.
        ids = [conversation.id for conversation in history]
        unseen = {ids[i] for i in np.flatnonzero(~np.isin(fingerprints(ids), seen))}
        learned = self._learn(learner, history.without(unseen))
        if self._store.current() == version:  # Otherwise a training or an erasure came first.
            self._publish(learned.save(), learned.ids, kept_versions=1)
        if is_stricter:
            self._withdraw_feedback()

    def train_generator(self) -> TrainingSummary:
        from rejoinder.drafting.teaching import GeneratorTrainer

        if self._options.encoder is not None:
            raise InputError("--encoder is for past answers. Use it without a generator's --model.")
        trainer = GeneratorTrainer(self._kind.generator(), self._options)
        with erasure_guard(self._folder) as was_erased_from:
            try:
                summary = self._teach(trainer, self._read().listed())
            except FileNotFoundError:  # `forget` may remove a checkpoint while it is being written.
                if not was_erased_from():
                    raise
                raise RejoinderError(_ERASED_MEANWHILE) from None
        if summary.version not in (None, self._store.current()):
            raise RejoinderError(_ERASED_MEANWHILE)
        return summary

    def _teach(
        self, trainer: "GeneratorTrainer", conversations: list[Conversation]
    ) -> TrainingSummary:
        """Train a generator, from any checkpoint, and publish it unless it is worse."""
        from rejoinder.drafting.quality import measure_drafts, warning
        from rejoinder.drafting.teaching import Curriculum

        kind, options, ids = self._kind, self._options, [c.id for c in conversations]
        inputs = [options.identity, options.privacy, *conversations, *trainer.prior]
        with resumable(self._store.folder, inputs, fingerprints(ids).tobytes()) as checkpoints:

            def progress(stage: str, share: float) -> None:
                self._progress(stage, share)
                if is_withdrawn(checkpoints):
                    raise RejoinderError(_ERASED_MEANWHILE)

            curriculum = Curriculum(conversations, options, progress)
            corpus = curriculum.corpus
            saved, taught = trainer.train(corpus, curriculum.config(), checkpoints, progress)
            progress("Trying its drafts", 0)
            drafts = measure_drafts(kind.drafter(saved), curriculum.held_out())
            comparison = version = None
            if not options.force and (current := CurrentModel.of(self._store, kind, conversations)):
                progress("Comparing with the current model", 0)
                comparison = current.compare_generator(
                    saved, corpus, current.is_laxer_than(options)
                )
            if not (comparison and comparison.is_worse):
                version = self._publish(saved, ids)
        counts = len(ids), taught.taught, taught.pooled
        summary = TrainingSummary(
            kind.name, version, *counts, [], self._seconds(), comparison, taught
        )
        return replace(summary, drafts=drafts, warning=warning(drafts, curriculum.taught_share()))

    def _read(self) -> TrainingConversations:
        self._progress("Reading conversations", 0)
        self._snapshot = self._folder.read(Snapshot.take)
        return TrainingConversations(self._folder)

    def _learn(self, learner: Learner, taught: TrainingConversations) -> _Learned:
        options, progress = self._options, self._progress
        if isinstance(learner, StreamingLearner) and is_long(taught):
            with closing(LongHistory(options.privacy)) as long:
                long.read(taught, options.seed, progress)
                learned = learn_long(long, learner, options, progress)
                phrases = self._learn_phrases(long.sample.examples, learned)
                return _Learned(learned.model, phrases, long.ids, sum(long.sizes))
        history = History.of(
            conversations := taught.listed(), privacy=options.privacy, finders=self._finders
        )
        learned = learn_with_fold(history, learner, options, progress)
        phrases = self._learn_phrases(history.examples, learned)
        ids = [conversation.id for conversation in conversations]
        return _Learned(learned.model, phrases, ids, len(history.examples))

    def _learn_phrases(self, examples: list[Example], learned: Learned) -> PhraseModel | None:
        self._progress("Learning phrases", 0)
        options = self._options
        return learn_phrases(examples, learned.fold, options.min_customers, options.seed)

    def _publish(self, saved: Saved, ids: list[str], kept_versions: int = KEPT_VERSIONS) -> str:
        """Save a model with its options and what it learned from, and make it current."""
        config = {"model": self._kind.name, "options": self._options.saved()} | saved.config
        whole = Saved(config, saved.arrays | {"seen": fingerprints(ids)})
        return self._store.publish(self._snapshot.added_to(whole), kept_versions)

    def _withdraw_feedback(self) -> None:
        """Stop feedback from suggesting the replies that only a laxer model had."""
        with self._folder.database().writing() as connection:
            feedback.withdraw(connection, self._options.min_customers)
            curation.revise(connection)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._start, 1)


def stale_rankers(folder: Folder) -> list[str]:
    """Return the rankers whose weights saw conversations that have since been erased."""
    return [name for name in RANKERS if folder.model_store(name).is_stale()]


def retrain(folder: Folder, names: Collection[str], progress: Progress) -> list[str]:
    """Retrain those of these models that are stale. Return a notice for each that cannot be."""
    notices = []
    for name in (name for name in stale_rankers(folder) if name in names):
        store, command = folder.model_store(name), f"`rejoinder train --model {name}`"
        try:
            with store.building():
                while store.is_stale():  # Another erasure may come meanwhile.
                    _retrain_once(folder, RANKERS[name], progress)
        except TooLittleHistoryError:
            store.clear()
            notices.append(
                f"Too little of its history is left, so {name} is removed. "
                f"Import more. Then run {command}."
            )
        except (RejoinderError, ImportError) as error:
            notices.append(
                f"{name} has lost their texts, but its weights still reflect them, since it could "
                f"not be retrained. {error} Then run {command}."
            )
    return notices


def _retrain_once(folder: Folder, kind: ModelKind, progress: Progress) -> None:
    """Retrain a ranker with its own options, unless the privacy rule has become stricter."""
    store = folder.model_store(kind.name)
    with erasure_guard(folder):
        saved = store.load(version := store.current() or "")
        options, seen = TrainingOptions.load(saved.config["options"]), saved.arrays["seen"]
        del saved
        privacy = privacy_of(folder)
        is_stricter = privacy.min_customers > max(options.min_customers, MIN_CUSTOMERS)
        if not is_stricter:
            privacy = replace(privacy, min_customers=options.min_customers)
        training = _Training(folder, kind, replace(options, **vars(privacy)), progress)
        training.retrain_ranker(version, seen, is_stricter)


def _on_this_machine(base: str) -> str:
    """Return the folder of a published encoder, so that an erasure downloads nothing."""
    from huggingface_hub import try_to_load_from_cache

    if Path(base).expanduser().is_dir():
        return base
    with suppress(ValueError):  # It is not a name on the hub.
        if isinstance(config := try_to_load_from_cache(base, "config.json"), str):
            return str(Path(config).parent)
    raise InputError(f"Its encoder, {base}, is no longer on this machine. Make it available.")
