"""Training a stale ranker again, so that its weights lose the erased conversations."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from rejoinder.core.errors import InputError, RejoinderError, TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.store import curation, feedback
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import fingerprints
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import Learnable
from rejoinder.workspace.models import MODELS
from rejoinder.workspace.privacy import under_rules
from rejoinder.workspace.scrubbing import erasures, scrub_copies
from rejoinder.workspace.training import learn_ranker


def stale_rankers(folder: Folder) -> list[str]:
    return [name for name in MODELS if folder.model_store(name).is_stale()]


def retrain(folder: Folder, names: Collection[str], progress: Progress) -> list[str]:
    """Retrain those of these models that are stale. Return a notice for each that cannot be."""
    notices = []
    for name in (name for name in stale_rankers(folder) if name in names):
        model_store, command = folder.model_store(name), f"`rejoinder train --model {name}`"
        try:
            with model_store.building():
                while model_store.is_stale():  # Another erasure may come meanwhile.
                    _train_again(folder, name, progress)
        except TooLittleHistoryError:
            model_store.clear()
            notices.append(
                f"Too little of its history is left, so {name} is removed. "
                f"Import more, and run {command}."
            )
        except (RejoinderError, ImportError) as error:
            notices.append(
                f"{name} has lost their texts, but its weights still reflect them, since it could "
                f"not be retrained. {error} Then run {command}."
            )
    return notices


def _train_again(folder: Folder, name: str, progress: Progress) -> None:
    """Learn from what the model saw and no more, since nothing compares the result with it."""
    model_store, erased = folder.model_store(name), erasures(folder)
    version = model_store.current() or ""
    saved = model_store.load(version)
    options, seen = _options(folder, saved), saved.arrays["seen"]
    config = {"model": name, "options": options.saved()}
    is_stricter = options.min_customers > saved.config["options"]["min_customers"]
    del saved
    if MODELS[name].encoder:
        options = replace(options, base=_on_this_machine(options.base))
    ids = [conversation.id for conversation in Learnable(folder)]
    is_seen = np.isin(fingerprints(ids), seen)
    taught = Learnable(folder, without={ids[place] for place in np.flatnonzero(~is_seen)})
    suggester, ids, _ = learn_ranker(taught, MODELS[name].learner(options), options, progress)
    if model_store.current() == version:  # Otherwise a training or an erasure came first.
        new = suggester.save()
        model_store.publish(Saved(config | new.config, new.arrays | {"seen": fingerprints(ids)}), 1)
    if is_stricter:  # The laxer model's replies would live on as precedents.
        with folder.database().writing() as connection:
            feedback.withdraw(connection, options.min_customers)
            curation.revise(connection)
    if erasures(folder) != erased:
        scrub_copies(folder)


def _options(folder: Folder, saved: Saved) -> TrainingOptions:
    """Return those that the model was trained with, unless a rule has become stricter."""
    names = {field.name for field in fields(TrainingOptions)}
    own = TrainingOptions(**{k: v for k, v in saved.config["options"].items() if k in names})
    ruled = under_rules(folder, own)
    is_stricter = ruled.min_customers > max(own.min_customers, MIN_CUSTOMERS)
    return ruled if is_stricter else replace(ruled, min_customers=own.min_customers)


def _on_this_machine(base: str | None) -> str:
    """Return the folder of a published encoder. Erasing downloads nothing."""
    from huggingface_hub import try_to_load_from_cache

    from rejoinder.neural.models.sentence_encoder import DEFAULT_BASE

    if Path(base := base or DEFAULT_BASE).expanduser().is_dir():
        return base
    with suppress(ValueError):  # It is not a name on the hub.
        if isinstance(config := try_to_load_from_cache(base, "config.json"), str):
            return str(Path(config).parent)
    raise InputError(f"Its encoder, {base}, is no longer on this machine. Make it available.")
