"""Every table and file that `forget` must reach, and how it erases from each.

`STORES` and `NOTHING_OF_CUSTOMERS` are the one list. A test fails if a table, or a file that a
workspace has made, is in neither.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self, cast

import numpy as np
import sqlalchemy as sa
from filelock import FileLock

from rejoinder.core.arrays import Ints
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.core.template import Problem, Template
from rejoinder.drafting.summaries import PublishedSummarizer
from rejoinder.privacy.ownership import EMAIL
from rejoinder.replies.model import ReplyModel
from rejoinder.store import backend, curation, desks, feedback, forgotten, models, reports, tables
from rejoinder.store import conversations as stored
from rejoinder.store.models import CHECKPOINTS, ModelStore, Saved
from rejoinder.templates.editing import proposal_id
from rejoinder.templates.originals import original_text
from rejoinder.templates.quotations import Quotations
from rejoinder.templates.titles import titles
from rejoinder.templates.updating import is_edited
from rejoinder.text.ngrams import fingerprints, stable_hash
from rejoinder.text.tokens import fold, words
from rejoinder.workspace.drafting import SUMMARIZER
from rejoinder.workspace.folder import ANSWERS, ENCODER, ERASING, PASSAGES, Folder
from rejoinder.workspace.indexing import scrub_index
from rejoinder.workspace.models import GENERATORS, RANKERS, has_history, summary_method
from rejoinder.workspace.rules import privacy_in
from rejoinder.workspace.selection import Selection

_LOCK = "erasing.lock"


@dataclass(frozen=True)
class _OpaqueRanker:
    """Stands in for a ranker, which holds no text, so that scrubbing needs none of its extras."""

    saved: Saved

    def save(self) -> Saved:
        return self.saved

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved)


class Remaining:
    """What an erasure leaves, and cutting the rankers and the templates down to that."""

    def __init__(self, folder: Folder, connection: sa.Connection, erased: Iterable[int]) -> None:
        """`erased` holds the fingerprints of ids, which count as gone even if a ticket has one."""
        self._folder, gone = folder, {*erased}
        self.ids: set[str] = set()  # of the conversations that stay, in feedback too
        self._word_counts: Counter[str] = Counter()  # how many conversations have each word
        self._quoted = Quotations(templates := curation.templates(connection))
        if not ((folder.path / "models").exists() or templates):
            return
        from_feedback = [row.named for row in feedback.recorded(connection)]
        for conversation in chain(stored.by_id(connection), from_feedback):
            if stable_hash(conversation.id) not in gone:
                self.ids.add(conversation.id)
                self._word_counts.update({w for m in conversation.messages for w in words(m.text)})
                self._quoted.look_in(conversation)

    def saw_erased(self, model_store: ModelStore) -> bool:
        """Say whether any version of a model saw what is gone, or cannot be read to tell."""
        versions = map(model_store.load_if_intact, model_store.versions())
        return not all(saved and self._has_all(saved.arrays["seen"]) for saved in versions)

    def checkpoints_saw_erased(self, model_store: ModelStore) -> bool:
        """Say whether an unfinished training saw what is gone, or cannot be read to tell."""
        sources = models.checkpoint_sources(model_store.folder)
        seen = (np.frombuffer(own, self._fingerprints.dtype) for own in sources or ())
        return sources is None or not all(map(self._has_all, seen))

    def scrub_ranker(self, model_store: ModelStore) -> None:
        """Replace all versions by the current one without the erased texts.

        If its weights saw them it is stale, and serves only until it has been retrained.
        """
        if not (saved := model_store.load_if_intact()):
            model_store.clear()
        elif self._has_all(saved.arrays["seen"]):
            model_store.publish(saved, kept_versions=1, is_stale=model_store.is_stale())
        else:
            clean = self._scrubbed_model(saved).save()
            seen = np.intersect1d(saved.arrays["seen"], self._fingerprints)
            whole = Saved(saved.config | clean.config, clean.arrays | {"seen": seen}, saved.time)
            model_store.publish(whole, kept_versions=1, is_stale=True)

    def scrubbed_templates(
        self, connection: sa.Connection, erased: Selection | None
    ) -> list[tuple[Template, Template | None]]:
        """Return each template that changes, and what it becomes, if anything."""
        if not (templates := curation.templates(connection)):
            return []
        # Erasing by date treats no word as private, so it leaves the reviewed templates.
        theirs = erased.all_conversations if erased and not erased.before else []
        said = {word for c in theirs for message in c.messages for word in words(message.text)}
        private = said - self._word_counts.keys()
        addresses = erased.customer.addresses if erased and erased.customer else frozenset()
        changes = (
            (t, self._scrubbed_template(t, private, addresses, bool(theirs))) for t in templates
        )
        return [(old, new) for old, new in changes if new != old]

    def scrub_templates(self, connection: sa.Connection, erased: Selection | None) -> None:
        changes = self.scrubbed_templates(connection, erased)
        curation.delete(connection, [old.id for old, _ in changes])
        curation.save(connection, (new for _, new in changes if new))
        # Feedback from other conversations quotes an answer that was offered there.
        gone = {text for old, _ in changes if old.problem for text in old.wordings}
        if gone := gone - {text for _, new in changes if new for text in new.wordings}:
            feedback.drop_unless_common(connection, gone, privacy_in(connection).min_customers)

    def _scrubbed_template(
        self, template: Template, private: set[str], addresses: Collection[str], is_personal: bool
    ) -> Template | None:
        """Return a template without what only the erased customer wrote, or None if it must go."""
        is_mined, (pooled, supported) = template.origin == "mined", self._reply_ids
        is_from_history = is_mined or template.origin == "answer"

        def is_theirs(text: str, *, by_words: bool = is_from_history) -> bool:
            has_address = any(address in addresses for address in EMAIL.findall(fold(text)))
            return has_address or (by_words and not private.isdisjoint(words(text)))

        examples = tuple(key for key in template.usage.examples if key in self.ids)
        is_weakened = examples != template.usage.examples or template.id in pooled
        if is_mined and is_weakened and template.id not in supported:
            lost_all = template.usage.examples and not examples
            was_only_theirs = is_personal and lost_all and not template.former
            if not template.changed or (was_only_theirs and template.state != "blocked"):
                return None
        if problem := template.problem:
            if self._was_their_answer(template, problem, is_personal):
                return None
            template = self._with_scrubbed_problem(template, problem)
        if is_theirs(template.text):
            rest = " ".join(part for part in template.text.split() if not is_theirs(part))
            if template.state != "blocked" or not rest:
                return None
            template = replace(template, text=rest)  # Its near-duplicates must stay blocked.
        if template.macro:
            kept = original_text(template.macro)
            shown = words(" ".join([template.title, template.text, *template.tags]))
            if is_theirs(kept, by_words=False) or private & {*words(kept)}.difference(shown):
                source = None if is_edited(template) else template.source
                template = replace(template, macro=None, source=source)
        return replace(
            template,
            title=template.text[:40] if is_theirs(template.title) else template.title,
            former=tuple(text for text in template.former if not is_theirs(text, by_words=True)),
            outdated=tuple(
                text for text in template.outdated if not is_theirs(text, by_words=True)
            ),
            usage=replace(template.usage, examples=examples),
        )

    def _was_their_answer(self, template: Template, problem: Problem, is_personal: bool) -> bool:
        """Say whether a template must go with the ticket that its answer came from."""
        if template.origin != "answer" or self.ids.issuperset(problem.sources[:1]):
            return False
        if template.is_proposal:
            return True
        if not is_personal or template.text in self._quoted:
            return False
        if template.state == "blocked":
            return True  # No ticket is left to offer it.
        is_verbatim = template.id == proposal_id(template.text)
        return is_verbatim and not self._quoted.has_each_sentence(template.text)

    def _with_scrubbed_problem(self, template: Template, problem: Problem) -> Template:
        """Keep only the sources that remain, and the texts that a remaining ticket holds."""
        questions = [text for text in problem.questions if text in self._quoted]
        sources = tuple(key for key in problem.sources if key in self.ids)
        if sources != problem.sources:
            former = tuple(text for text in template.former if text in self._quoted)
            template = replace(template, former=former)
        (own_words,) = titles([template.text])
        question, *wordings = questions or [own_words]
        if template.title == problem.question != question:
            # Agents see the title, so it may not become a wording that no lead has approved.
            is_unseen = template.is_proposal
            template = replace(template, title=question if is_unseen else own_words)
        scrubbed = replace(
            problem,
            question=question,
            sources=sources,
            wordings=(*wordings,),
            disagreements=tuple(d for d in problem.disagreements if d.conversation in self.ids),
        )
        return replace(template, problem=scrubbed)

    @cached_property
    def _reply_ids(self) -> tuple[set[str], set[str]]:
        """The ids of the replies that the rankers have, and of those that they will keep."""
        pooled, supported = set[str](), set[str]()
        for model_store in map(self._folder.model_store, RANKERS):
            if (saved := model_store.load_if_intact()) and has_history(saved):
                pooled.update(reply.id for reply in _opaque_model(saved).pool.replies)
                supported.update(reply.id for reply in self._scrubbed_model(saved).pool.replies)
        return pooled, supported

    def _scrubbed_model(self, saved: Saved) -> ReplyModel:
        common = {word for word, count in self._word_counts.items() if count >= MIN_CUSTOMERS}
        min_customers = saved.config["options"]["min_customers"]
        return _opaque_model(saved).supported_by(self.ids, common, min_customers)

    @cached_property
    def _fingerprints(self) -> Ints:
        return fingerprints(self.ids)

    def _has_all(self, seen: Ints) -> bool:
        return bool(np.isin(seen, self._fingerprints).all())


def _opaque_model(saved: Saved) -> ReplyModel:
    return ReplyModel.load(saved, cast(Any, _OpaqueRanker))


class Rows(NamedTuple):
    """Tables, from which the erasure's transaction deletes."""

    tables: list[sa.Table]
    delete: Callable[[sa.Connection, Selection, Remaining], None]


class Files(NamedTuple):
    """Files, which are scrubbed after that transaction. Doing so twice does no harm."""

    patterns: list[str]
    affected: Callable[[Folder, Remaining], list[str]]  # the names of those that need it
    scrub: Callable[[Folder, Remaining, str], object]


def _delete_feedback(connection: sa.Connection, selection: Selection, _: Remaining) -> None:
    if positions := [row.position for row in (*selection.feedback, *selection.copies)]:
        feedback.delete(connection, positions, privacy_in(connection).min_customers)


def _trained_summarizers(folder: Folder, _: Remaining) -> list[str]:
    """Name the summariser, unless all its versions are published models that we never trained."""
    model_store = folder.model_store(SUMMARIZER)
    versions = map(model_store.load_if_intact, model_store.versions())
    methods = {saved and summary_method(saved) for saved in versions}
    return [] if methods <= {PublishedSummarizer.method} else [SUMMARIZER]


def _present(folder: Folder, pattern: str) -> list[str]:
    return sorted(path.name for path in folder.path.glob(pattern))


STORES: dict[str, Rows | Files] = {
    "conversations": Rows(
        [tables.conversations],
        lambda connection, own, _: stored.delete(connection, [c.id for c in own.conversations]),
    ),
    "feedback": Rows(
        [tables.feedback, tables.precedents, tables.sent_replies, tables.suggestion_uses],
        _delete_feedback,
    ),
    "watched messages": Rows(
        [tables.cases], lambda connection, own, _: desks.delete_watched(connection, {*own.watched})
    ),
    "votes": Rows(
        [tables.answer_feedback],
        lambda connection, own, _: feedback.delete_votes(connection, own.votes),
    ),
    "templates": Rows(
        [tables.templates], lambda connection, own, rest: rest.scrub_templates(connection, own)
    ),
    # What only needs deleting comes first, since that frees a full disk.
    "report": Files(
        ["report.*"],
        lambda folder, _: _present(folder, "report.*"),
        lambda folder, *_: reports.remove_report(folder.path),
    ),
    "unused database": Files(
        [f"{backend.SQLITE_FILE}*"],
        lambda folder, _: _present(folder, f"{backend.SQLITE_FILE}*") if folder.address else [],
        lambda folder, *_: backend.remove_unused_sqlite(folder.path),
    ),
    "unfinished versions": Files(
        ["models/*/draft/*"],
        lambda folder, _: [path.parent.name for path in folder.path.glob("models/*/draft")],
        lambda folder, _, name: folder.model_store(name).sweep(),
    ),
    "checkpoints": Files(
        [f"models/{name}/{CHECKPOINTS}/*" for name in GENERATORS],
        lambda folder, rest: [
            n for n in GENERATORS if rest.checkpoints_saw_erased(folder.model_store(n))
        ],
        lambda folder, _, name: models.discard_checkpoints(folder.model_store(name).folder),
    ),
    "generators": Files(  # Their weights can write text, so they go altogether.
        [f"models/{name}/[0-9]*/*" for name in GENERATORS],
        lambda folder, rest: [n for n in GENERATORS if rest.saw_erased(folder.model_store(n))],
        lambda folder, _, name: folder.model_store(name).clear(),
    ),
    "summarizer": Files(  # Nothing says whose conversations its pairs were.
        [f"models/{SUMMARIZER}/[0-9]*/*"],
        _trained_summarizers,
        lambda folder, _, name: folder.model_store(name).clear(),
    ),
    "answers": Files(
        [f"models/{ANSWERS}/[0-9]*/*"],
        lambda folder, _: [ANSWERS] if folder.model_store(ANSWERS).versions() else [],
        lambda folder, rest, _: scrub_index(folder, rest.ids),
    ),
    "rankers": Files(
        [f"models/{name}/[0-9]*/*" for name in RANKERS],
        lambda folder, rest: [n for n in RANKERS if rest.saw_erased(folder.model_store(n))],
        lambda folder, rest, name: rest.scrub_ranker(folder.model_store(name)),
    ),
}

NOTHING_OF_CUSTOMERS: dict[sa.Table | str, str] = {
    tables.erasures: "counts and dates",
    tables.forgotten: "salted digests",
    tables.curation: "the lead's rules",
    tables.articles: "the help centre",
    tables.desks: "where each pull and watch stopped",
    tables.settings: "the lead's settings, and the server's own records",
    tables.tokens: "the team's tokens",
    tables.sessions: "the team's sign-ins",
    "comparisons/*.json": "a rating sheet's key: scores and codes, with no text or id",
    backend.POSTGRES_MARKER: "the database's address",
    "cookie.secret": "a random number",
    f"models/{ENCODER}/*": "a published encoder",
    f"models/{PASSAGES}/*": "vectors of the help centre",
    "models/*/current": "a version's number",
    "models/*/next": "a version's number",
    "*lock": "empty",
    f"{ERASING}*": "empty",
}


def scrub_copies(folder: Folder) -> None:
    """Scrub again after work, such as a training, that saved its result despite a `forget`."""
    with FileLock(folder.path / _LOCK):
        remaining = _scrub_files(folder)
        with folder.database().writing() as connection:
            remaining.scrub_templates(connection, None)


def mark_unfinished(folder: Folder) -> None:
    """Make the next process to open the workspace call `finish`. Call this in the transaction."""
    (folder.path / f"{ERASING}{secrets.token_hex(4)}").touch()


def finish(folder: Folder) -> bool:
    """Scrub the files and compact the database, if an erasure needs that. Say whether one did."""
    database = folder.database()
    with FileLock(folder.path / _LOCK):
        with database.writing() as connection:  # Wait for the transaction that made a marker.
            markers, unfinished = folder.erasure_markers(), forgotten.unfinished(connection)
        if unfinished:
            _scrub_files(folder)
        for marker in markers:  # Nothing erased can be shown now, so no one else need wait.
            marker.unlink(missing_ok=True)
        if unfinished:
            database.compact()
            with database.writing() as connection:
                forgotten.finish(connection, unfinished)
    return bool(unfinished)


def _scrub_files(folder: Folder) -> Remaining:
    with folder.database().reading() as connection:
        erased = chain.from_iterable(forgotten.unfinished(connection).values())
        remaining = Remaining(folder, connection, erased)
    for store in STORES.values():
        if isinstance(store, Files):
            for name in store.affected(folder, remaining):
                store.scrub(folder, remaining, name)
    return remaining
