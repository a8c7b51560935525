"""ShareGPT: a chat log whose "conversations" are turns with "from" and "value"."""

from rejoinder.formats.records.chat import Chat


class ShareGpt(Chat):
    name = "sharegpt"
    turns_key = "conversations"
