"""Training a generator on the team's history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rejoinder.core.conversation import Conversation
from rejoinder.core.draft import DECODERS
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.drafting.teaching import admitted_only
from rejoinder.examples.dialogues import Dialogues
from rejoinder.examples.history import History
from rejoinder.examples.turns import Corpus, exchanges
from rejoinder.formats.lab_files import split_file
from rejoinder.formats.sequences import read_sequences
from rejoinder.privacy.admission import admit, group_by_wording
from rejoinder.store.checkpoints import is_withdrawn, resumable
from rejoinder.store.models import Saved
from rejoinder.text.links import links_in
from rejoinder.text.ngrams import fingerprints
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import GENERATORS
from rejoinder.workspace.promotion import Promotion, Rival, compare_generators
from rejoinder.workspace.scrubbing import erasures, scrub_copies

if TYPE_CHECKING:
    from rejoinder.neural.training.drafter import DrafterLearner

_OVERTAKEN = (
    "Conversations were erased during the training, and the model might recite them, so it was "
    "discarded. Train it again."
)


@dataclass(frozen=True)
class GeneratorSummary:
    taught: int  # replies
    pooled: int  # replies that the `pool` decoder keeps to
    perplexity: float | None  # on held-out conversations
    decoders: list[str]  # those that are ready
    resumed: bool = False

    def __str__(self) -> str:
        lines = ["It went on from an interrupted training."] * self.resumed
        if self.perplexity:
            lines.append(f"Perplexity on held-out replies: {self.perplexity:.1f}.")
        return "\n".join([*lines, f"Decoders that are ready: {', '.join(self.decoders)}."])


def learner_of(name: str, options: TrainingOptions) -> "DrafterLearner":
    from rejoinder.neural.training.drafter import DrafterLearner

    return DrafterLearner(GENERATORS[name](), options)


def publish(
    folder: Folder,
    name: str,
    conversations: Sequence[Conversation],
    erased: int,
    options: TrainingOptions,
    force: bool,
    progress: Progress,
) -> tuple[str | None, GeneratorSummary, Promotion | None]:
    """Train, and make the result current unless it is worse.

    `erased` counted the erasures before the reading.
    """
    model_store, inputs = (
        folder.model_store(name),
        [options.identity, options.privacy, *conversations],
    )
    seen = fingerprints(conversation.id for conversation in conversations)
    try:
        with resumable(
            model_store.folder, [*inputs, *prior_of(options)], seen.tobytes()
        ) as checkpoints:

            def watched(stage: str, share: float) -> None:
                progress(stage, share)
                if is_withdrawn(checkpoints):
                    raise RejoinderError(_OVERTAKEN)

            corpus, notes = _corpus(conversations, options, watched)
            saved, summary = learn_from(name, corpus, options, checkpoints, watched)
            rival = None if force else Rival.of(folder, name, conversations)
            comparison = _compare(name, saved, rival, corpus, options, watched) if rival else None
            if comparison and comparison.is_worse:
                return None, summary, comparison
            config = {"model": name, "options": options.saved()} | saved.config | notes
            version = model_store.publish(Saved(config, saved.arrays | {"seen": seen}))
    except FileNotFoundError:  # `forget` may take a checkpoint away while it is being written.
        if erasures(folder) == erased:
            raise
        raise RejoinderError(_OVERTAKEN) from None
    finally:
        if erasures(folder) != erased:
            scrub_copies(folder)
    if model_store.current() != version:
        raise RejoinderError(_OVERTAKEN)
    return version, summary, comparison


def _compare(
    name: str,
    saved: Saved,
    rival: Rival,
    corpus: Corpus,
    options: TrainingOptions,
    progress: Progress,
) -> Promotion:
    from rejoinder.neural.decoding.drafter import Drafter

    progress("Comparing with the current model", 0)
    new, current = (Drafter.load(own, GENERATORS[name]()) for own in (saved, rival.saved))
    dialogues = [*corpus.dialogues, *corpus.held_out]
    return compare_generators(new, current, dialogues, rival.is_laxer_than(options))


def learn(
    name: str,
    conversations: Sequence[Conversation],
    options: TrainingOptions,
    checkpoints: Path | None,
    progress: Progress,
) -> tuple[Saved, GeneratorSummary]:
    corpus, notes = _corpus(conversations, options, progress)
    saved, summary = learn_from(name, corpus, options, checkpoints, progress)
    return Saved(saved.config | notes, saved.arrays), summary


def _corpus(
    conversations: Sequence[Conversation], options: TrainingOptions, progress: Progress
) -> tuple[Corpus, dict[str, Any]]:
    """Return what to teach, and what to save with the generator for vetting its drafts."""
    progress("Cutting out personal details", 0)
    dialogues = admitted_only(Dialogues.of(conversations, options.privacy), options.min_customers)
    if not dialogues.turns:
        raise InputError(
            f"No agent's sentence went to {options.min_customers} different customers, so there "
            "is nothing safe to teach. Import more conversations."
        )
    uses = group_by_wording(History.of(conversations, privacy=options.privacy).examples)
    pool = [uses[place][0].reply for place in admit(uses, options.min_customers)]
    corpus = replace(
        Corpus.of(dialogues.turns, options.seed), common_text=dialogues.common_text(), pool=pool
    )
    slots = {"ordinary": sorted(dialogues.non_name_words), "fills": sorted(dialogues.fills)}
    links = {link for _, reply in exchanges(dialogues.turns) for link in links_in(reply)}
    return corpus, {"slots": slots, "links": sorted(links)}


def learn_from(
    name: str,
    corpus: Corpus,
    options: TrainingOptions,
    checkpoints: Path | None,
    progress: Progress,
) -> tuple[Saved, GeneratorSummary]:
    from rejoinder.neural.decoding.decoders import is_prepared

    resumed = bool(checkpoints and checkpoints.exists())
    corpus = replace(corpus, prior=prior_of(options))
    drafter, perplexity = learner_of(name, options).learn(corpus, checkpoints, progress)
    taught = sum(turn.is_taught for turns in corpus.dialogues for turn in turns)
    ready = [decoder for decoder in DECODERS if is_prepared(drafter, decoder)]
    return drafter.save(), GeneratorSummary(taught, len(corpus.pool), perplexity, ready, resumed)


def prior_of(options: TrainingOptions) -> list[str]:
    if options.prior is None:
        return []
    items = read_sequences(split_file(Path(options.prior), "train")).items
    return [message.text for own in items for message in own if message.role == "agent"]
