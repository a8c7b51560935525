"""The guard rails that a reply meets until a lead approves it."""

from rejoinder.suggesting.pool import Reply
from rejoinder.text.commitments import commits
from rejoinder.text.secret_requests import secrets_asked_for


def guarded(text: str, fills: list[str], sources: list[int]) -> Reply:
    return Reply(text, fills, sources, commits(text), bool(secrets_asked_for(text)))
