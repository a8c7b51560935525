"""Filtering drafts: the policy must allow them, and their links must be the team's own."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rejoinder.core.conversation import Request
from rejoinder.core.draft import Draft
from rejoinder.policy import Policy
from rejoinder.privacy.filling import slot_values
from rejoinder.reply import as_reply, unapproved
from rejoinder.text.slots import fill_slots, slot_phrases
from rejoinder.text.tokens import links_in, sentences


@dataclass(frozen=True)
class DraftFilter:
    policy: Policy
    non_name_words: Collection[str]
    fills: Collection[str]  # the phrases in which a slot may be filled
    links: Collection[str] = ()  # A draft may hold only these, and the templates' links.

    def pool(self, past: Iterable[str]) -> list[str]:
        """Return those of these replies, and of the templates, that may be shown anywhere."""
        replies = [unapproved(text, []) for text in past]
        replies += map(as_reply, self.policy.templates.values())
        return [reply.text for reply in replies if self.policy.resolve(reply)]

    def allowed(self, request: Request, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """Yield those that may be shown, with their slots filled, and no wording twice.

        A draft in a template's words, past or present, becomes that template.
        """
        if self.policy.stop_topics(request):
            return
        audience, typed, shown = self.policy.audience(request), request.typed or "", set()
        for draft in drafts:
            written = draft.text.removeprefix(typed.strip())
            text = typed + written.lstrip() if typed[-1:].isspace() else draft.text
            new_links = (links_in(text) - links_in(typed)).difference(self.links)
            if new_links and not new_links <= self._template_links:
                continue
            reply = self.policy.resolve(unapproved(text, self._fillable(text)), audience)
            if not reply or reply.wording_id in shown:
                continue
            if all(self.policy.allows_part(part, reply) for part in {written, *sentences(written)}):
                shown.add(reply.wording_id)
                values = slot_values(request, reply.fills, self.non_name_words)
                yield Draft(fill_slots(reply.text, values), round(draft.score, 4), reply.check)

    @cached_property
    def _template_links(self) -> set[str]:
        return links_in(" ".join(template.text for template in self.policy.templates.values()))

    def _fillable(self, text: str) -> list[str]:
        """Return the slots that stand only in phrases in which they may be filled."""
        slots = [*slot_phrases(text)]
        unsure = {label for label, phrase in slots if phrase not in self.fills}
        return [label for label, _ in slots if label not in unsure]
