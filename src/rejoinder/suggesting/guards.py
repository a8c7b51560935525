"""The guard rails that a reply meets until a lead approves it."""

from rejoinder.suggesting.pool import Reply
from rejoinder.text.commitments import commits
from rejoinder.text.secret_requests import secrets_asked_for


def guarded(text: str, fills: list[str], sources: list[int]) -> Reply:
    """Many teams have a support PIN by which to know a caller, so asking for one is only marked."""
    secrets = secrets_asked_for(text)
    return Reply(text, fills, sources, commits(text) or "pin" in secrets, bool(secrets - {"pin"}))
