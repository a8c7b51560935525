"""Making a conversation fit to store: cleaned, and with its secrets masked."""

import re
from collections.abc import Callable
from dataclasses import replace

from rejoinder.conversation import Conversation, Message
from rejoinder.text.cleaning import clean, is_auto_reply
from rejoinder.text.masking import mask, secrets

_MOST_SECRETS = 20  # to look for throughout one conversation; each is still masked where announced


def tidy(conversation: Conversation, on_auto_reply: Callable[[], None]) -> Conversation:
    messages: list[Message] = []
    hidden: list[str] = []
    asked = {True: "", False: ""}  # the other side's last message, for the customer and the team
    for message in conversation.messages:
        text, is_customer = clean(message.text), message.role == "customer"
        if is_automatic(message, text):
            on_auto_reply()
            continue
        question, asked[not is_customer] = asked[is_customer], text
        if messages and messages[-1].role == message.role and messages[-1].text.endswith(":"):
            question = messages[-1].text  # "Here is your new password:"
        masked = mask(text, question)
        if masked != text:
            hidden += secrets(text, question)
        raw = message.raw or (message.text if text != message.text else None)
        raw = raw and mask(raw, question)
        if raw and masked != text and secrets(clean(raw), question):
            raw = None  # Its markup hides a secret from masking.
        if raw or masked != message.text:
            message = replace(message, text=masked, raw=raw)
        messages.append(message)
    if hidden:
        messages = _hide_everywhere(messages, hidden)
    subject = conversation.subject and mask(conversation.subject)
    return replace(conversation, messages=tuple(messages), subject=subject)


def is_automatic(message: Message, cleaned: str | None = None) -> bool:
    """Say whether `tidy` drops it."""
    return message.role in ("customer", "agent") and is_auto_reply(cleaned or clean(message.text))


def _hide_everywhere(messages: list[Message], values: list[str]) -> list[Message]:
    """A secret comes back unannounced, in quoted history or when an agent repeats it."""
    telling = [value for value in values if len(value) >= (7 if value.isalpha() else 4)]
    if not telling:
        return messages
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, telling[:_MOST_SECRETS]))})(?!\w)")
    return [
        replace(m, text=pattern.sub("[code]", m.text), raw=m.raw and pattern.sub("[code]", m.raw))
        for m in messages
    ]
