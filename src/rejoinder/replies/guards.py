"""The guard rails that a reply meets until a lead approves it."""

from functools import lru_cache

from rejoinder.replies.pool import Reply
from rejoinder.text.commitments import commits
from rejoinder.text.secret_requests import secrets_asked_for


def guarded(text: str, fills: list[str], sources: list[int]) -> Reply:
    """Many teams have a support PIN by which to know a caller, so asking for one is only marked."""
    return Reply(text, fills, sources, *_marks(text))


@lru_cache(maxsize=20_000)  # A generator's pool comes again at each change of the rules.
def _marks(text: str) -> tuple[bool, bool]:
    secrets = secrets_asked_for(text)
    return commits(text) or "pin" in secrets, bool(secrets - {"pin"})
