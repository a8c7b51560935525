"""The lead's rules: approved-only mode, blocked phrases, stop topics, silence and privacy."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from rejoinder.core.conversation import as_text, now
from rejoinder.core.errors import ConflictError, InputError
from rejoinder.core.rules import ALL_INBOXES, MIN_CUSTOMERS, Privacy, Rules, StopTopic, origin_of
from rejoinder.core.template import Template
from rejoinder.store import curation as stored
from rejoinder.text.phrases import starter_phrases
from rejoinder.text.tokens import fold, words
from rejoinder.workspace.folder import Folder

Topics = tuple[StopTopic, ...]

_MAX_PHRASES, _PHRASE_LENGTH = 1000, 500
_MAX_TOPICS = 50
_MAX_ORIGINS_LENGTH = 2000  # They go in a header, and proxies allow headers about 4 kB.
_MAX_CUSTOMERS = 1_000_000


class RuleBook:
    """`workspace.rules`. Each change returns the rules as they then stand."""

    def __init__(self, folder: Folder, seen: str | None = None) -> None:
        self._folder, self._seen = folder, seen

    def as_seen(self, version: str | None) -> "RuleBook":
        """Return the rule book, refusing any change unless the rules still have this `version`."""
        return RuleBook(self._folder, version)

    def show(self) -> Rules:
        """Return the rules in force."""
        return self._folder.read(stored.rules)

    def set(
        self,
        *,
        approved_only: bool | None = None,
        least_confidence: float | None = None,
        open_inboxes: Sequence[str] | None = None,
        min_customers: int | None = None,
        never_personal: Sequence[str] | None = None,
        frame_origins: Sequence[str] | None = None,
        by: str | None = None,
    ) -> Rules:
        """Change the rules that are given.

        `least_confidence` is what the confidences must add up to for anything to be shown.
        `open_inboxes` replaces the list of those whose past answers agents may see.
        `min_customers` and `never_personal` hold for feedback at once, and from the next training.
        `frame_origins` replaces the list of sites that may frame the panel.
        """
        if min_customers is not None and not MIN_CUSTOMERS <= min_customers <= _MAX_CUSTOMERS:
            raise InputError(
                f"Ask for {MIN_CUSTOMERS} to {_MAX_CUSTOMERS:,} customers, not {min_customers}."
            )
        if least_confidence is not None and not 0 <= least_confidence <= 1:
            raise InputError(f"The least confidence is {least_confidence}; use one from 0 to 1.")
        given: dict[str, Any] = {
            "approved_only": approved_only,
            "least_confidence": least_confidence,
            "open_inboxes": None if open_inboxes is None else _inboxes(open_inboxes),
            "min_customers": min_customers,
            "never_personal": None if never_personal is None else _phrases(never_personal),
            "frame_origins": None if frame_origins is None else _origins(frame_origins),
        }
        changes = {key: value for key, value in given.items() if value is not None}
        return self._change(by, lambda rules: replace(rules, **changes))

    def open_inbox(self, inbox: str = ALL_INBOXES, *, by: str | None = None) -> Rules:
        """Let agents and desk notes have past answers from an inbox, or by default from all."""
        return self._edit(by, "open_inboxes", lambda old: _inboxes([*old, inbox]))

    def close_inbox(self, inbox: str = ALL_INBOXES, *, by: str | None = None) -> Rules:
        """Keep an inbox's past answers, or by default all, for leads alone."""
        return self._edit(by, "open_inboxes", lambda old: _without_inbox(old, inbox))

    def allow_framing(self, *origins: str, by: str | None = None) -> Rules:
        """Let sites, such as https://chat.example.com, show the panel in a frame."""
        return self._edit(by, "frame_origins", lambda old: _origins([*old, *origins]))

    def forbid_framing(self, origin: str, *, by: str | None = None) -> Rules:
        """Stop a site from showing the panel in a frame."""
        spelled = origin_of(origin)
        return self._edit(by, "frame_origins", lambda old: _without(old, spelled, "allowed"))

    def mark_public(self, term: str, *, by: str | None = None) -> Rules:
        """Never take a term, or a link to a domain, for a personal detail."""
        return self._edit(by, "never_personal", lambda old: _phrases([*old, term]))

    def unmark_public(self, term: str, *, by: str | None = None) -> Rules:
        """Let a term or a domain be taken for a personal detail again."""
        return self._edit(by, "never_personal", lambda old: _without(old, term, "marked as public"))

    def block(self, phrase: str, *more: str, by: str | None = None) -> Rules:
        """Suggest no reply that holds one of these phrases, even an approved one."""
        return self._edit(by, "blocked_phrases", lambda old: _phrases([*old, phrase, *more]))

    def unblock(self, phrase: str, *, by: str | None = None) -> Rules:
        """Allow a phrase again."""
        return self._edit(by, "blocked_phrases", lambda old: _without(old, phrase, "blocked"))

    def stop(
        self,
        topic: str,
        phrases: Sequence[str] = (),
        *,
        escalation: str | None = None,
        by: str | None = None,
    ) -> Rules:
        """Stay silent on a topic, or offer only the approved template `escalation`.

        Phrases are added to those that it has. A new topic's name is one, and injury, legal
        threats and fraud come with more. It keeps its escalation, unless that is given as "".
        """
        (name,) = _phrases([topic])
        given = [phrases] if isinstance(phrases, str) else phrases
        template = self._folder.read(stored.template, escalation) if escalation else None
        if escalation and (not template or template.state != "approved"):
            raise InputError(
                f"There is no approved template {template.label if template else 'with that id'}. "
                "Approve the escalation first."
            )

        def with_topic(old: Topics) -> Topics:
            topics = {fold(topic.name): topic for topic in old}
            base = topics.get(fold(name)) or StopTopic(name, (name, *starter_phrases(name)))
            offered = base.escalation if escalation is None else escalation or None
            topics[fold(name)] = StopTopic(name, _phrases([*base.phrases, *given]), offered)
            if len(topics) > _MAX_TOPICS:
                raise InputError(f"There are {_MAX_TOPICS} stop topics already; merge some.")
            return (*topics.values(),)

        return self._edit(by, "stop_topics", with_topic)

    def unstop(self, topic: str, *phrases: str, by: str | None = None) -> Rules:
        """Remove a stop topic, or only these of its phrases."""
        return self._edit(by, "stop_topics", lambda old: _without_topic(old, topic, phrases))

    def _edit(self, by: str | None, field: str, edit: Callable[[Any], Any]) -> Rules:
        """Replace one field of the rules by what `edit` makes of it."""
        return self._change(by, lambda old: replace(old, **{field: edit(getattr(old, field))}))

    def _change(self, by: str | None, change: Callable[[Rules], Rules]) -> Rules:
        with self._folder.database().writing() as connection:
            old = stored.rules(connection)
            if self._seen not in (None, old.version):
                raise ConflictError(
                    f"{old.changed_by or 'Someone'} changed the rules meanwhile, so nothing was "
                    "saved. Look at them as they are now, and then try again."
                )
            stored.save_rules(connection, replace(change(old), changed_by=by, changed=now()))
            return stored.rules(connection)


def privacy_in(connection: sa.Connection, templates: Iterable[Template] | None = None) -> Privacy:
    """Return the privacy rules. Give the `templates` if at hand, since reading them is slow."""
    rules = stored.rules(connection)
    templates = stored.templates(connection) if templates is None else templates
    # A detail that was left in a past answer is still that customer's, approved or not.
    approved = (t.text for t in templates if t.state == "approved" and t.origin != "answer")
    return Privacy(rules.min_customers, rules.never_personal, tuple(approved))


def _phrases(given: Sequence[str]) -> tuple[str, ...]:
    given = [given] if isinstance(given, str) else given
    if len(given) > _MAX_PHRASES:
        raise InputError(f"A list may hold {_MAX_PHRASES:,} phrases; remove some.")
    phrases = [as_text(phrase, "phrase").strip() for phrase in given]
    if any(len(phrase) > _PHRASE_LENGTH or not words(phrase) for phrase in phrases):
        raise InputError(f"Give a phrase of words, at most {_PHRASE_LENGTH} characters long.")
    return tuple({fold(phrase): phrase for phrase in phrases}.values())


def _origins(given: Sequence[str]) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else given
    origins = tuple(dict.fromkeys(origin_of(as_text(origin, "origin")) for origin in listed))
    if len(" ".join(origins)) > _MAX_ORIGINS_LENGTH:
        raise InputError(f"The origins are over {_MAX_ORIGINS_LENGTH:,} characters; remove some.")
    return origins


def _without(phrases: tuple[str, ...], phrase: str, state: str) -> tuple[str, ...]:
    left = tuple(other for other in phrases if fold(other) != fold(phrase.strip()))
    if left == phrases:
        raise InputError(f"{phrase!r:.60} is not {state}. See `rejoinder rules show`.")
    return left


def _without_topic(topics: Topics, name: str, phrases: Sequence[str]) -> Topics:
    """Leave out a topic, or only these of its phrases."""
    if not (topic := next((t for t in topics if fold(t.name) == fold(name.strip())), None)):
        raise InputError(f"There is no stop topic {name!r:.60}. See `rejoinder rules show`.")
    if not phrases:
        return tuple(t for t in topics if t is not topic)
    left = topic.phrases
    for phrase in phrases:
        left = _without(left, phrase, f"a phrase of {topic.name!r}")
    if not left:
        raise InputError("A stop topic needs a phrase. Add another first, or remove the topic.")
    return tuple(replace(t, phrases=left) if t is topic else t for t in topics)


def _without_inbox(inboxes: tuple[str, ...], inbox: str) -> tuple[str, ...]:
    if inbox == ALL_INBOXES:
        return ()
    left = tuple(name for name in inboxes if name.casefold() != inbox.strip().casefold())
    if ALL_INBOXES in left:
        raise InputError("All inboxes are open. Close them all, then open those you want.")
    if left == inboxes:
        raise InputError(f"{inbox!r:.60} is not open. See `rejoinder rules show`.")
    return left


def _inboxes(given: Sequence[str]) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else given
    names = [as_text(name, "inbox").strip() for name in listed]
    if len(names) > _MAX_PHRASES or any(len(name) > _PHRASE_LENGTH for name in names):
        raise InputError(f"Name at most {_MAX_PHRASES:,} inboxes, as the help desk calls them.")
    if ALL_INBOXES in names:
        return (ALL_INBOXES,)
    return tuple({name.casefold(): name for name in names}.values())
