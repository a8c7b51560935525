"""Training a model on the stored conversations, and making it current."""

import time
from dataclasses import asdict, dataclass

from rejoinder.conversation import Conversation
from rejoinder.errors import InputError
from rejoinder.examples.history import History
from rejoinder.progress import Progress
from rejoinder.ranking.contract import TrainingOptions
from rejoinder.sample import is_sample
from rejoinder.store import conversations as stored
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.models import Saved
from rejoinder.suggesting.learning import learn
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.forgetting import scrub_models
from rejoinder.workspace.models import model_kind


@dataclass(frozen=True)
class TrainingSummary:
    model: str
    version: str
    conversations: int
    examples: int
    replies: int  # in the pool
    languages: list[str]
    seconds: float

    def __str__(self) -> str:
        return (
            f"Trained {self.model} on {self.examples:,} agent messages from "
            f"{self.conversations:,} conversations in {self.seconds:.0f} seconds.\n"
            f"Replies that it can suggest: {self.replies:,} ({', '.join(self.languages)})."
        )


def train(
    folder: Folder, model: str, options: TrainingOptions, progress: Progress
) -> TrainingSummary:
    start, kind = time.monotonic(), model_kind(model)
    progress("Reading conversations", 0)
    erasures = _erasures(folder)
    conversations = learnable(folder)
    learner, history = kind.learner(options), History.of(conversations)
    suggester = learn(history, learner, options, progress)
    saved = suggester.save()
    version = folder.shelf(model).publish(
        Saved({"model": model, "options": asdict(options)} | saved.config, saved.arrays)
    )
    if _erasures(folder) != erasures:  # Someone was forgotten while we trained.
        scrub_models(folder)
    return TrainingSummary(
        model=model,
        version=version,
        conversations=len(conversations),
        examples=len(history.examples),
        replies=len(suggester.pool.replies),
        languages=suggester.languages.codes,
        seconds=round(time.monotonic() - start, 1),
    )


def _erasures(folder: Folder) -> int:
    with folder.database().reading() as connection:
        return len(Forgotten(connection))


def learnable(folder: Folder) -> list[Conversation]:
    """Return the conversations, oldest first. The team's own displace the invented sample."""
    with folder.database().reading() as connection:
        conversations = list(stored.oldest_first(connection))
    if not conversations:
        raise InputError("The workspace has no conversations. Add some: `rejoinder import FILE`.")
    return [c for c in conversations if not is_sample(c.id, c.tags)] or conversations
