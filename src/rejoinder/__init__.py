"""Reply suggestions for support teams, learned from their own conversations."""

from typing import TYPE_CHECKING

from rejoinder.conversation import Suggestion
from rejoinder.errors import InputError, RejoinderError
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.workspace.scoring import score

__all__ = ["InputError", "RejoinderError", "Suggestion", "Workspace", "score"]


def __getattr__(name: str) -> object:
    """Import the metrics only when they are used, so that suggesting starts quickly."""
    if name == "score":
        from rejoinder.workspace.scoring import score

        return score
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
