"""A grounded draft: composed, or written by a language model under the check and the rules."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import cached_property
from typing import cast

from anyio import to_thread

from rejoinder.answers.question import OMISSION
from rejoinder.core.conversation import Conversation
from rejoinder.core.draft import Draft, DraftOptions, Drafts, DraftSource
from rejoinder.core.errors import ApprovedOnlyError, InputError
from rejoinder.core.template import BRACKETED
from rejoinder.drafting.grounded import prompts
from rejoinder.drafting.grounded.check import Check, Checked
from rejoinder.drafting.grounded.composing import compose
from rejoinder.drafting.grounded.grounding import Grounding
from rejoinder.drafting.llm import Llm, LlmError, Prompt, wait_for
from rejoinder.drafting.summaries import as_conversation
from rejoinder.reply import unapproved
from rejoinder.text.slots import NAMES
from rejoinder.text.tokens import sentences

MAX_TOKENS = 300
_SOURCES = 3
_SECONDS_BETWEEN_PREVIEWS = 0.1
_APPROVED_ONLY = "This workspace offers only approved templates, so no language model writes here."
_NO_LANGUAGE = 'The language to translate into cannot be told. Give its code as "language".'
_NOTHING_LEFT = "The language model wrote nothing that may be shown."


class GroundedDraft:
    """One request's draft. Making this does all the searching, and sends nothing anywhere."""

    def __init__(self, grounding: Grounding, options: DraftOptions) -> None:
        self._grounding, self._options = grounding, options
        request, policy = grounding.request, grounding.policy
        if options.needs_llm and policy.rules.approved_only:
            raise ApprovedOnlyError(_APPROVED_ONLY)
        llm = Llm.required() if options.needs_llm else Llm.named()
        if options.rework == "translated" and not prompts.customers_language(request):
            raise InputError(_NO_LANGUAGE)
        self.composed = compose(grounding, options.count)
        may_write = not (policy.rules.approved_only or policy.stop_topics(request))
        # With no source and no instruction, a model could only make something up.
        is_used = may_write and (options.needs_llm or grounding.answers or grounding.articles)
        self.llm = llm if is_used else None
        self.failure: str | None = None  # what went wrong with its server

    async def stream(self, *, previews: bool = True) -> AsyncGenerator[str | Drafts, None]:
        """Yield the checked text as it grows, and last the drafts."""
        if not self.llm:
            yield self.composed
            return
        # Threads keep the checking from holding up whatever shares this event loop.
        prompt, text, due = await to_thread.run_sync(self.prompt), "", 0.0
        try:
            async with aclosing(self.llm.write(prompt, self._max_tokens)) as texts:
                async for text in texts:
                    whole_words = "".join(text.rsplit(maxsplit=1)[:-1])  # Never half a link.
                    if previews and whole_words and time.monotonic() >= due:
                        yield (await to_thread.run_sync(self._checked, whole_words)).text
                        due = time.monotonic() + _SECONDS_BETWEEN_PREVIEWS
        except LlmError as error:
            self.failure = str(error)
            yield self.instead(self.failure)
        else:
            yield await to_thread.run_sync(self.finished, text)

    async def drafts(self) -> Drafts:
        (last,) = [part async for part in self.stream(previews=False)]
        return cast(Drafts, last)

    def instead(self, cause: str) -> Drafts:
        """Return the composed drafts, and say why."""
        said = "This draft is composed without it." if self.composed else self.composed.notice
        return Drafts(self.composed, f"{cause} {said}")

    def prompt(self) -> Prompt:
        grounding, instruction = self._grounding, self._options.instruction
        language, typed = prompts.customers_language(grounding.request), grounding.request.typed
        if self._options.rework:
            return prompts.for_rework(typed or "", self._options.rework, language, instruction)
        asked = " ".join(m.text for m in self._conversation.messages if m.role == "customer")
        voice = grounding.examples(), grounding.frame(asked)
        return prompts.for_draft(
            self._conversation, self.sources, *voice, language, self._typed, instruction
        )

    def finished(self, written: str) -> Drafts:
        """Return the model's text as a draft, if enough of it is left."""
        text, unsupported = self._checked(written)
        own = text.removeprefix(self._typed)
        is_empty = not any(map(str.isalpha, BRACKETED.sub("", own)))
        if is_empty or not self._grounding.allows(own):
            return self.instead(_NOTHING_LEFT)
        score = max((source.confidence for source in self.sources), default=0)
        check = unapproved(own, []).check
        return Drafts([Draft(text, score, check, "llm", self.sources, unsupported)])

    @cached_property
    def sources(self) -> tuple[DraftSource, ...]:
        """What the model is given: the best answers, and at least the best article."""
        if self._options.rework:
            return ()
        answers, articles = self._grounding.answers, self._grounding.articles
        return (*answers[: _SOURCES - bool(articles)], *articles)[:_SOURCES]

    def _checked(self, written: str) -> Checked:
        """Check the model's text, and put it after what is typed."""
        own = prompts.unwrapped(written).removeprefix(self._typed.strip()).lstrip()
        own = self._grounding.fill(own, NAMES)
        allowed = (
            part
            if self._grounding.allows(part) and not unapproved(part, []).asks_secret
            else OMISSION + part[len(part.rstrip()) :]
            for part in sentences(own)
        )
        text, unsupported = self._check("".join(allowed))
        space = " " * bool(self._typed and not self._typed[-1].isspace())
        return Checked(self._typed + space + text, unsupported)

    @cached_property
    def _check(self) -> Check:
        request, instruction = self._grounding.request, self._options.instruction or ""
        ours = [request.typed or "", instruction]
        if self._options.rework:
            return Check(ours)
        messages = prompts.shown(self._conversation)
        ours += [prompts.source_text(source) for source in self.sources]
        ours += [message.text for message in messages if message.role != "customer"]
        theirs = [message.text for message in messages if message.role == "customer"]
        # Names and the team's own greeting need no source.
        names = self._grounding.fill(" ".join(f"[{label}]" for label in sorted(NAMES)), NAMES)
        ours.append(" ".join([names, *self._grounding.frame(" ".join(theirs))]))
        return Check(ours, [self._conversation.subject or "", *theirs])

    @cached_property
    def _conversation(self) -> Conversation:
        """The conversation with its secrets masked, and without the notes that are not for it."""
        request = self._grounding.request
        public = tuple(message for message in request.messages if message.role != "note")
        return as_conversation(replace(request, messages=public))

    @property
    def _typed(self) -> str:
        """What the draft goes on from."""
        typed = self._grounding.request.typed or ""
        return typed if typed.strip() and not self._options.rework else ""

    @property
    def _max_tokens(self) -> int:
        return MAX_TOKENS + (
            len(self._grounding.request.typed or "") if self._options.rework else 0
        )


def write_all(drafts: Sequence[GroundedDraft]) -> list[Drafts]:
    """Finish drafts from ordinary code. Once the server has failed, it is not asked again."""
    results, failure = [], None
    for draft in drafts:
        if not draft.llm:
            results.append(draft.composed)
        else:
            results.append(draft.instead(failure) if failure else wait_for(draft.drafts))
        failure = failure or draft.failure
    return results
