"""Choosing the workspace's sentence encoder, and encoding the help centre with it."""

import os
from contextlib import suppress
from typing import NamedTuple

from rejoinder.answers.articles import passages
from rejoinder.answers.encoder import DEFAULT_ENCODER, Encoder
from rejoinder.answers.vectors import Vectors, encode_new
from rejoinder.core.arrays import Ints
from rejoinder.core.errors import InputError, RejoinderError, first_line
from rejoinder.core.progress import Progress
from rejoinder.store import articles
from rejoinder.store.models import Saved
from rejoinder.workspace.folder import ENCODER, PASSAGES, Folder

NO_ENCODER = "none"
VARIABLE = "REJOINDER_ENCODER"
ENGLISH_ONLY = (
    "Answers are found by words alone, since the default encoder knows only English. "
    "Name a multilingual one with `rejoinder train --encoder NAME`."
)
_OFFLINE = (
    "Answers are found by words alone, since the encoder could not be fetched ({cause}). "
    "`rejoinder train` tries again; --encoder takes a folder, or `none`."
)


class Choice(NamedTuple):
    encoder: Encoder | None
    notice: str | None = None  # why there is none, unless that was wished
    is_new: bool = False  # The workspace has yet to keep it.


def choose_encoder(folder: Folder, name: str | None = None) -> Choice:
    """Return the named encoder; else the workspace's own; else $REJOINDER_ENCODER or the default.

    Only one that is named here must be had. Without the others, words alone will do.
    """
    if name is not None:
        return Choice(_fetch(name), is_new=True)
    if folder.model_store(ENCODER).current():
        with suppress(RejoinderError):  # A damaged one is fetched again.
            return Choice(saved_encoder(folder))
    try:
        encoder = _fetch(os.environ.get(VARIABLE) or DEFAULT_ENCODER)
    except InputError as error:
        cause = first_line(error.__cause__)
        return Choice(None, _OFFLINE.format(cause=cause))
    return Choice(encoder, is_new=encoder is not None)


def keep(folder: Folder, choice: Choice) -> None:
    """Make a choice the workspace's own."""
    if choice.is_new:
        saved = choice.encoder.save() if choice.encoder else Saved({"name": NO_ENCODER}, {})
        folder.model_store(ENCODER).publish(saved, kept_versions=1)


def saved_encoder(folder: Folder) -> Encoder | None:
    saved = folder.model_store(ENCODER).load_current()
    return Encoder.load(saved) if saved and saved.arrays else None


def encode_articles(folder: Folder, progress: Progress, choice: Choice | None = None) -> str | None:
    """Encode the passages that are new. Return a notice if they are found by words alone."""
    model_store = folder.model_store(PASSAGES)
    with model_store.building():
        with folder.database().reading() as connection:
            texts = [
                p.searched for article in articles.listed(connection) for p in passages(article)
            ]
        if not texts:
            model_store.clear()
            return None
        if not choice:
            keep(folder, choice := choose_encoder(folder))
        encoder, notice, _ = choice
        if encoder and not encoder.knows(texts):
            encoder, notice = None, ENGLISH_ONLY
        known: dict[int, Ints] = {}
        with suppress(RejoinderError):  # What is damaged is encoded again.
            known = passage_vectors(model_store.load_current(), encoder)
        vectors = Vectors.of(texts, encode_new(encoder, texts, known, progress) if encoder else {})
        config = {"encoder": encoder and encoder.digest, "notice": notice}
        model_store.publish(Saved(config, vars(vectors)), kept_versions=1)
    return notice


def passage_vectors(saved: Saved | None, encoder: Encoder | None) -> dict[int, Ints]:
    """Return the saved vectors by digest, if this encoder made them."""
    is_own = saved and encoder and saved.config["encoder"] == encoder.digest
    return Vectors(**saved.arrays).by_digest() if saved and is_own else {}


def _fetch(name: str) -> Encoder | None:
    return None if name.strip().lower() == NO_ENCODER else Encoder.fetch(name)
