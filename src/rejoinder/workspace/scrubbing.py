"""Taking what rested on erased conversations out of the models, the index and the templates."""

import shutil
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rejoinder.errors import RejoinderError
from rejoinder.privacy import MIN_CUSTOMERS
from rejoinder.store import checkpoints, curation, feedback, report
from rejoinder.store import conversations as stored
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.models import ModelShelf, Saved
from rejoinder.suggesting.scrubbing import scrub
from rejoinder.suggesting.suggester import Suggester
from rejoinder.template import Template
from rejoinder.text.ngrams import fingerprints
from rejoinder.text.tokens import words
from rejoinder.workspace.folder import ANSWERS, Folder
from rejoinder.workspace.indexing import scrub_index
from rejoinder.workspace.models import GENERATORS, MODELS, has_history


@dataclass(frozen=True)
class _Unopened:
    """Stands in for a ranker, which holds no text, so that erasing needs none of its extras."""

    saved: Saved

    def save(self) -> Saved:
        return self.saved

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved)


def erasures(folder: Folder) -> int:
    """Return a number that grows with each `forget`, so that long work can notice one."""
    with folder.database().reading() as connection:
        return len(Forgotten(connection))


def scrub_copies(folder: Folder, erased_words: Collection[str] = ()) -> None:
    """Keep what the stored conversations support.

    Even a reviewed template goes if it was mined, and has one of `erased_words` that no one
    else used.
    """
    report.remove(folder.path)  # It quotes customers' questions.
    shelves = [shelf for shelf in map(folder.shelf, MODELS) if shelf.folder.exists()]
    generators = [shelf for shelf in map(folder.shelf, GENERATORS) if shelf.folder.exists()]
    ids: set[str] = set()
    used: Counter[str] = Counter()
    with folder.database().reading() as connection:
        has_index = folder.shelf(ANSWERS).folder.exists()
        if not (shelves or generators or has_index or curation.templates(connection)):
            return
        told = (row.named for row in feedback.recorded(connection))
        for conversation in (c for source in (stored.by_id(connection), told) for c in source):
            ids.add(conversation.id)
            used.update({word for m in conversation.messages for word in words(m.text)})
    scrub_index(folder, ids)
    for shelf in generators:
        _clear_generator(shelf, ids)
    common = {word for word, count in used.items() if count >= MIN_CUSTOMERS}
    models = (_scrub_shelf(shelf, ids, common) for shelf in shelves)
    supported = {reply.id for model in models if model for reply in model.pool.replies}

    private = {word for word in erased_words if word not in used}
    with folder.database().writing() as connection:
        old = curation.templates(connection)
        new = [_scrubbed(t, ids, private) for t in old if t.changed or t.id in supported]
        curation.delete(connection, [template.id for template in old])
        curation.save(connection, filter(None, new))


def _clear_generator(shelf: ModelShelf, ids: set[str]) -> None:
    """Its weights can write text, so one that saw an erased conversation must go altogether."""
    remaining, sources = fingerprints(ids), checkpoints.all_sources(shelf.folder)
    used = (np.frombuffer(own, remaining.dtype) for own in sources or ())
    if sources is None or not all(np.isin(own, remaining).all() for own in used):
        checkpoints.discard(shelf.folder)
    try:
        seen = (shelf.load(version).arrays["seen"] for version in shelf.versions())
        is_clean = all(np.isin(own, remaining).all() for own in seen)
    except RejoinderError:
        is_clean = False
    if not is_clean:
        shelf.clear()


def _scrub_shelf(shelf: ModelShelf, ids: set[str], common: set[str]) -> Suggester | None:
    """If any version saw an erased conversation, replace them all by one that is clean."""
    try:
        versions = {version: shelf.load(version) for version in shelf.versions()}
    except RejoinderError:  # What cannot be read cannot be shown to be clean.
        versions = {}
    try:
        saved = versions.get(shelf.current() or "") or shelf.load(shelf.current() or "")
    except RejoinderError:
        shutil.rmtree(shelf.folder)
        return None
    kind: Any = _Unopened
    suggester = Suggester.load(saved, kind) if has_history(saved) else None
    remaining = fingerprints(ids)
    if versions and all(np.isin(v.arrays["seen"], remaining).all() for v in versions.values()):
        return suggester
    if not suggester:
        shelf.publish(saved, kept_versions=1)
        return None
    suggester = scrub(suggester, ids, common, saved.config["options"]["min_customers"])
    clean, seen = suggester.save(), np.intersect1d(saved.arrays["seen"], remaining)
    arrays = clean.arrays | {"seen": seen}
    shelf.publish(Saved(saved.config | clean.config, arrays), kept_versions=1)
    return suggester


def _scrubbed(template: Template, ids: Collection[str], private: set[str]) -> Template | None:
    if template.origin == "mined" and not private.isdisjoint(words(template.text)):
        rest = " ".join(part for part in template.text.split() if private.isdisjoint(words(part)))
        if template.state != "blocked" or not rest:
            return None
        template = replace(template, text=rest)  # Its near-duplicates must stay blocked.
    examples = tuple(key for key in template.usage.examples if key in ids)
    is_title_clean = template.origin != "mined" or private.isdisjoint(words(template.title))
    return replace(
        template,
        title=template.title if is_title_clean else template.text[:40],
        former=tuple(text for text in template.former if private.isdisjoint(words(text))),
        usage=replace(template.usage, examples=examples),
    )
