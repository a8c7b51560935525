"""Holding drafts and past answers to the rules that bind suggestions."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from rejoinder.core.arrays import Floats
from rejoinder.core.conversation import Request
from rejoinder.core.draft import Draft
from rejoinder.core.template import Curation
from rejoinder.privacy.filling import slot_values
from rejoinder.replies.curating import is_curated
from rejoinder.replies.guards import guarded
from rejoinder.replies.lookalikes import NearDuplicateIndex
from rejoinder.replies.offer import Offer
from rejoinder.replies.pool import Reply, reply_id
from rejoinder.replies.query import Query
from rejoinder.replies.stop_topics import StopTopics
from rejoinder.text.links import links_in
from rejoinder.text.slots import SLOT, fill_slots, slot_places
from rejoinder.text.tokens import paragraphs, sentences, words


class DraftFilter:
    def __init__(
        self,
        curation: Curation,
        non_name_words: Collection[str],
        fills: Collection[str],
        links: Collection[str] = (),
    ) -> None:
        """`non_name_words` words are not names, and `fills` are the places where slots are filled.

        `links` are those that the team has sent. A draft may hold these, and the templates'.
        """
        self.offer = Offer(None, NearDuplicateIndex(()), curation)
        self._stop_topics = StopTopics(curation.rules.stop_topics)
        rules = curation.rules
        has_rules = rules.approved_only or rules.blocked_phrases
        self._is_curated = bool(has_rules) or any(map(is_curated, curation.templates))
        self._ordinary, self._fills, self._links = non_name_words, fills, links

    def is_stopped(self, request: Request) -> bool:
        return bool(self._stop_topics.raised_in(request))

    def worth(self, request: Request) -> Floats:
        """Return what each template is worth for a request: nothing, outside its scope."""
        return Query(request, self.offer).worth

    def allows(self, worth: Floats, text: str) -> bool:
        """Say whether a text may be shown as it stands.

        Unless it is an approved template, no paragraph or sentence of it may be blocked, edited
        away or out of scope either.
        """
        if not self._is_curated:
            return True
        whole = self.offer.resolve(Reply(text, [], []), worth)
        if not whole or reply_id(whole.text) != reply_id(text):
            return False
        parts = () if whole.template else {*paragraphs(text), *sentences(text)} - {text}
        shown = ((part, self.offer.resolve(Reply(part, [], []), worth)) for part in parts)
        return all(reply and reply_id(reply.text) == reply_id(part) for part, reply in shown)

    def pool(self, past: Iterable[str]) -> list[str]:
        """Return those of these replies, and of the templates, that may be shown anywhere."""
        replies = [*(guarded(text, [], []) for text in past), *self.offer.replies]
        return [reply.text for reply in replies if self.offer.may_ever_offer(reply)]

    def vetted(self, request: Request, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """Yield those that may be shown, with their slots filled, and no wording twice.

        A draft in a template's words, past or present, becomes that template.
        """
        worth, typed, shown = self.worth(request), request.typed or "", set()
        for draft in drafts:
            written = draft.text.removeprefix(typed.strip())
            text = typed + written.lstrip() if typed[-1:].isspace() else draft.text
            new_links = (links_in(text) - links_in(typed)).difference(self._links)
            if new_links and not new_links <= self._templates_links:
                continue
            reply = self.offer.resolve(guarded(text, self._fillable(text), []), worth)
            if not reply or not words(SLOT.sub(" ", text)) or reply_id(reply.text) in shown:
                continue
            if any(self.offer.is_barred(part, reply.id) for part in {written, *sentences(written)}):
                continue
            shown.add(reply_id(reply.text))
            values = slot_values(request, reply.fills, self._ordinary)
            yield Draft(fill_slots(reply.text, values), round(draft.score, 4), reply.check)

    @cached_property
    def _templates_links(self) -> set[str]:
        return links_in(" ".join(template.text for template in self.offer.templates.values()))

    def _fillable(self, text: str) -> list[str]:
        places = [*slot_places(text)]
        unsure = {label for label, place in places if place not in self._fills}
        return [label for label, _ in places if label not in unsure]
