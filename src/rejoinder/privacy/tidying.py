"""Making a conversation fit to store: cleaned, and with its secrets masked."""

from collections.abc import Callable
from dataclasses import replace

from rejoinder.core.conversation import Conversation, Message
from rejoinder.privacy.masking import is_announcement, mask, repeat_masker, secrets
from rejoinder.text.cleaning import clean, is_auto_reply


def tidy(conversation: Conversation, on_auto_reply: Callable[[], None]) -> Conversation:
    messages: list[Message] = []
    hidden: list[str] = []

    def hide(text: str, question: str = "") -> str:
        masked = mask(text, question)
        if masked != text:
            hidden.extend(secrets(text, question))
        return masked

    asked = {True: "", False: ""}  # the other side's last message, for the customer and the team
    for message in conversation.messages:
        text, is_customer = clean(message.text), message.role == "customer"
        if is_automatic(message, text):
            on_auto_reply()
            continue
        question, asked[not is_customer] = asked[is_customer], text
        if messages and messages[-1].role == message.role and is_announcement(messages[-1].text):
            question = messages[-1].text
        masked = hide(text, question)
        raw = message.raw or (message.text if text != message.text else None)
        raw = raw and hide(raw, question)
        if raw and masked != text and secrets(clean(raw), question):
            raw = None  # Its markup hides a secret from masking.
        if raw or masked != message.text:
            message = replace(message, text=masked, raw=raw)
        messages.append(message)
    subject = conversation.subject and hide(conversation.subject)
    tidied = replace(conversation, messages=tuple(messages), subject=subject)
    return _hide_everywhere(tidied, hidden) if hidden else tidied


def is_automatic(message: Message, cleaned: str | None = None) -> bool:
    """Say whether `tidy` drops it."""
    return message.role in ("customer", "agent") and is_auto_reply(cleaned or clean(message.text))


def _hide_everywhere(conversation: Conversation, values: list[str]) -> Conversation:
    """Hide secrets where they come back unannounced, as in quoted history or an agent's reply."""
    hide = repeat_masker(values, (message.text for message in conversation.messages))
    messages = tuple(
        replace(message, text=hide(message.text), raw=message.raw and hide(message.raw))
        for message in conversation.messages
    )
    subject = conversation.subject and hide(conversation.subject)
    return replace(conversation, messages=messages, subject=subject)
