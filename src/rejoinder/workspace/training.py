"""Training a model on the stored conversations, and making it current."""

import time
from contextlib import closing
from dataclasses import dataclass, replace

from rejoinder.core.errors import InputError, TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import History
from rejoinder.privacy.admission import admit, group_by_wording
from rejoinder.ranking.contract import Encoder, Learner, StreamingLearner
from rejoinder.ranking.vector_search import QUANTISED_FROM, has_faiss
from rejoinder.replies.build.learning import learn, learn_long
from rejoinder.replies.build.long_history import LongHistory, is_long, latest
from rejoinder.replies.model import ReplyModel
from rejoinder.store import curation, feedback
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import fingerprints
from rejoinder.workspace import generators
from rejoinder.workspace.encoding import choose_encoder
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import Imported, Learnable
from rejoinder.workspace.indexing import IndexSummary, index_answers
from rejoinder.workspace.models import (
    GENERATORS,
    check_name,
    check_options,
    model_kind,
)
from rejoinder.workspace.promotion import Promotion, Rival, compare, hold_out
from rejoinder.workspace.scrubbing import erasures, scrub_copies
from rejoinder.workspace.torchrun import check_launch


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
    generator: generators.GeneratorSummary | None = None
    index: IndexSummary | None = None
    refusal: str | None = None  # why no model could be trained, although there are answers

    def __str__(self) -> str:
        return f"{self._of_the_model()}\n{self.index}" if self.index else self._of_the_model()

    def _of_the_model(self) -> str:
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
        if self.replies >= QUANTISED_FROM and not has_faiss():
            lines.append("For a quicker search: `pip install '.[large]'`, and train again.")
        if self.comparison:
            lines.append(str(self.comparison))
        if not self.version:
            lines.append(
                "That is significantly worse, so that model stays. --force overrides this."
            )
        return "\n".join(lines)


def train(
    folder: Folder,
    model: str,
    options: TrainingOptions,
    encoder: str | None,
    force: bool,
    progress: Progress,
) -> TrainingSummary:
    """A ranker is put to use before the indexing begins, which takes longer."""
    check_name(model)
    check_options(options, model)
    check_launch(model)
    if model in GENERATORS:
        if encoder is not None:
            raise InputError("--encoder is for past answers. Use it without a generator's --model.")
        return _train_generator(folder, model, options, force, progress)
    erased = erasures(folder)
    choice = None if encoder is None else choose_encoder(folder, encoder)  # A wrong name fails now.
    refusal = None
    try:
        summary = train_ranker(folder, model, options, force, progress)
    except TooLittleHistoryError as error:
        summary, refusal = TrainingSummary(model, None, 0, 0, 0, [], 0, refusal=str(error)), error
    index = index_answers(folder, choice or choose_encoder(folder), options.privacy, progress)
    if erasures(folder) != erased:  # Someone was forgotten while we indexed.
        scrub_copies(folder)
    if refusal and not (index.answers or index.articles):
        raise refusal
    return replace(summary, index=index)


def train_ranker(
    folder: Folder, model: str, options: TrainingOptions, force: bool, progress: Progress
) -> TrainingSummary:
    """Train a ranker, with no indexing. Unless forced, it takes over only if it is no worse."""
    start, kind = time.monotonic(), model_kind(model)
    progress("Reading conversations", 0)
    erased = erasures(folder)
    if kind.encoder and (templates := _templates_alone(folder, options)):
        published = _publish_encoder(folder, model, kind.encoder(), options)
        seconds = round(time.monotonic() - start, 1)
        return TrainingSummary(model, published, 0, 0, templates, [], seconds)
    rival = Rival.of(folder, model, Imported(folder))
    is_stricter = bool(rival and rival.is_laxer_than(options))
    rival = None if force else rival
    held_out = hold_out(latest(Imported(folder)), rival.seen, options.seed) if rival else []
    taught = Learnable(folder, without={conversation.id for conversation in held_out})
    suggester, ids, examples = learn_ranker(taught, kind.learner(options), options, progress)
    comparison = version = None
    if rival:
        progress("Comparing with the current model", 0)
        current = ReplyModel.load(rival.saved, kind.ranker())
        comparison = compare(suggester, current, held_out, taught, is_stricter)
        del current
    del rival  # Saving is when a long history needs the most memory.
    if not (comparison and comparison.is_worse):
        saved, config = suggester.save(), {"model": model, "options": options.saved()}
        arrays = saved.arrays | {"seen": fingerprints(ids)}
        version = folder.model_store(model).publish(Saved(config | saved.config, arrays))
        if is_stricter:  # The laxer model's replies would live on as precedents.
            with folder.database().writing() as connection:
                feedback.withdraw(connection, options.min_customers)
                curation.revise(connection)
    if erasures(folder) != erased:  # Someone was forgotten while we trained.
        scrub_copies(folder)
    return TrainingSummary(
        model=model,
        version=version,
        conversations=len(ids),
        examples=examples,
        replies=suggester.size,
        languages=suggester.languages.codes,
        seconds=round(time.monotonic() - start, 1),
        comparison=comparison,
    )


def learn_ranker(
    conversations: Learnable, learner: Learner, options: TrainingOptions, progress: Progress
) -> tuple[ReplyModel, list[str], int]:
    """Also return the conversations' ids, and how many examples were learned from."""
    if isinstance(learner, StreamingLearner) and is_long(conversations):
        with closing(LongHistory(options.privacy)) as long:
            long.read(conversations, options.seed, progress)
            return learn_long(long, learner, options, progress), long.ids, sum(long.sizes)
    history = History.of(listed := conversations.listed(), privacy=options.privacy)
    return learn(history, learner, options, progress), [c.id for c in listed], len(history.examples)


def _train_generator(
    folder: Folder, model: str, options: TrainingOptions, force: bool, progress: Progress
) -> TrainingSummary:
    start = time.monotonic()
    generators.learner_of(model, options)
    progress("Reading conversations", 0)
    erased, conversations = erasures(folder), Learnable(folder).listed()
    version, own, comparison = generators.publish(
        folder, model, conversations, erased, options, force, progress
    )
    seconds = round(time.monotonic() - start, 1)
    counts = len(conversations), own.taught, own.pooled
    return TrainingSummary(model, version, *counts, [], seconds, comparison, own)


def _templates_alone(folder: Folder, options: TrainingOptions) -> int:
    """Count the templates in use, unless the history has a reply that is safe to suggest."""
    with folder.database().reading() as connection:
        count = sum(t.is_curated and t.state != "blocked" for t in curation.templates(connection))
    if count and (examples := History.of([*Learnable(folder)], privacy=options.privacy).examples):
        return 0 if admit(group_by_wording(examples), options.min_customers) else count
    return count


def _publish_encoder(
    folder: Folder, model: str, kind: type[Encoder], options: TrainingOptions
) -> str:
    saved = Saved.of_parts(encoder=kind.fetch(options.base).save())
    config = {"model": model, "options": options.saved()} | saved.config
    return folder.model_store(model).publish(
        Saved(config, saved.arrays | {"seen": fingerprints([])})
    )
