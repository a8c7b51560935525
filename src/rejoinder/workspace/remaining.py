"""What an erasure leaves, and cutting the rankers and the templates down to that."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from rejoinder.core.arrays import Ints
from rejoinder.core.errors import RejoinderError
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.core.template import Template
from rejoinder.privacy.ownership import EMAIL
from rejoinder.replies.model import ReplyModel
from rejoinder.store import checkpoints, curation, feedback
from rejoinder.store import conversations as stored
from rejoinder.store.models import ModelStore, Saved
from rejoinder.text.ngrams import fingerprints, stable_hash
from rejoinder.text.tokens import fold, words
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import MODELS, has_history
from rejoinder.workspace.selection import Selection


@dataclass(frozen=True)
class _Unopened:
    """Stands in for a ranker, which holds no text, so that scrubbing needs none of its extras."""

    saved: Saved

    def save(self) -> Saved:
        return self.saved

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved)


class Remaining:
    """The conversations that stay, those known from feedback among them."""

    def __init__(self, folder: Folder, connection: sa.Connection, erased: Iterable[int]) -> None:
        """`erased` has fingerprints. Those count as gone even if another ticket has their id."""
        self._folder, gone = folder, {*erased}
        self.ids: set[str] = set()
        self._used: Counter[str] = Counter()  # how many conversations have each word
        if not ((folder.path / "models").exists() or curation.templates(connection)):
            return
        told = [row.named for row in feedback.recorded(connection)]
        for conversation in chain(stored.by_id(connection), told):
            if stable_hash(conversation.id) not in gone:
                self.ids.add(conversation.id)
                self._used.update({w for m in conversation.messages for w in words(m.text)})

    def lacks_history(self, model_store: ModelStore) -> bool:
        """Say whether any version of a model saw what is gone, or cannot be read to tell."""
        versions = (readable(model_store, version) for version in model_store.versions())
        return not all(saved and self._has(saved.arrays["seen"]) for saved in versions)

    def lacks_checkpoints(self, model_store: ModelStore) -> bool:
        """Say the same of a model's unfinished trainings."""
        sources = checkpoints.all_sources(model_store.folder)
        seen = (np.frombuffer(own, self._fingerprints.dtype) for own in sources or ())
        return sources is None or not all(map(self._has, seen))

    def scrub_ranker(self, model_store: ModelStore) -> None:
        """Replace all versions by the current one without the erased texts.

        If its weights saw them it is stale, and serves only until it has been retrained.
        """
        if not (saved := readable(model_store, model_store.current() or "")):
            model_store.clear()
        elif self._has(saved.arrays["seen"]):
            model_store.publish(saved, kept_versions=1, is_stale=model_store.is_stale())
        else:
            clean = self._scrubbed_model(saved).save()
            seen = np.intersect1d(saved.arrays["seen"], self._fingerprints)
            whole = Saved(saved.config | clean.config, clean.arrays | {"seen": seen})
            model_store.publish(whole, kept_versions=1, is_stale=True)

    def scrubbed_templates(
        self, connection: sa.Connection, erased: Selection | None
    ) -> list[tuple[Template, Template | None]]:
        """Return each template that changes, and what it becomes, if anything."""
        if not (templates := curation.templates(connection)):
            return []
        # Old age is no reason to take a reviewed template away, even if its subject has died out.
        theirs = erased.whole if erased and not erased.before else []
        said = {word for c in theirs for message in c.messages for word in words(message.text)}
        private = said - self._used.keys()
        addresses = erased.customer.addresses if erased and erased.customer else frozenset()
        changes = ((t, self._scrubbed(t, private, addresses, bool(theirs))) for t in templates)
        return [(old, new) for old, new in changes if new != old]

    def scrub_templates(self, connection: sa.Connection, erased: Selection | None) -> None:
        changes = self.scrubbed_templates(connection, erased)
        curation.delete(connection, [old.id for old, _ in changes])
        curation.save(connection, (new for _, new in changes if new))

    def _scrubbed(
        self, template: Template, private: set[str], addresses: Collection[str], is_personal: bool
    ) -> Template | None:
        is_mined, (pooled, supported) = template.origin == "mined", self._reply_ids

        def is_theirs(text: str, *, by_words: bool = is_mined) -> bool:
            has_address = any(address in addresses for address in EMAIL.findall(fold(text)))
            return has_address or (by_words and not private.isdisjoint(words(text)))

        examples = tuple(key for key in template.usage.examples if key in self.ids)
        is_weakened = examples != template.usage.examples or template.id in pooled
        if is_mined and is_weakened and template.id not in supported:
            lost_all = template.usage.examples and not examples
            was_only_theirs = is_personal and lost_all and not template.former
            if not template.changed or (was_only_theirs and template.state != "blocked"):
                return None
        if is_theirs(template.text):
            rest = " ".join(part for part in template.text.split() if not is_theirs(part))
            if template.state != "blocked" or not rest:
                return None
            template = replace(template, text=rest)  # Its near-duplicates must stay blocked.
        return replace(
            template,
            title=template.text[:40] if is_theirs(template.title) else template.title,
            former=tuple(text for text in template.former if not is_theirs(text, by_words=True)),
            usage=replace(template.usage, examples=examples),
        )

    @cached_property
    def _reply_ids(self) -> tuple[set[str], set[str]]:
        """Those that the rankers have, and those that they will keep."""
        pooled, supported = set[str](), set[str]()
        for model_store in map(self._folder.model_store, MODELS):
            if (saved := readable(model_store, model_store.current() or "")) and has_history(saved):
                pooled.update(reply.id for reply in _unopened(saved).pool.replies)
                supported.update(reply.id for reply in self._scrubbed_model(saved).pool.replies)
        return pooled, supported

    def _scrubbed_model(self, saved: Saved) -> ReplyModel:
        common = {word for word, count in self._used.items() if count >= MIN_CUSTOMERS}
        min_customers = saved.config["options"]["min_customers"]
        return _unopened(saved).supported_by(self.ids, common, min_customers)

    @cached_property
    def _fingerprints(self) -> Ints:
        return fingerprints(self.ids)

    def _has(self, seen: Ints) -> bool:
        return bool(np.isin(seen, self._fingerprints).all())


def readable(model_store: ModelStore, version: str) -> Saved | None:
    """Load a version, or return None if it is damaged and so cannot be shown to be clean."""
    try:
        return model_store.load(version)
    except RejoinderError:
        return None


def _unopened(saved: Saved) -> ReplyModel:
    kind: Any = _Unopened
    return ReplyModel.load(saved, kind)
