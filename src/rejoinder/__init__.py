"""Reply suggestions for support teams, learned from their own conversations."""

from rejoinder.conversation import Suggestion
from rejoinder.errors import InputError, RejoinderError
from rejoinder.workspace import Workspace

__all__ = ["InputError", "RejoinderError", "Suggestion", "Workspace"]
