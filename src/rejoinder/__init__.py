"""Reply suggestions for support teams, learned from their own conversations.

    import rejoinder

    workspace = rejoinder.Workspace("rejoinder-workspace")
    workspace.import_files("history.jsonl")
    workspace.train()
    for suggestion in workspace.suggest("My parcel is a week late"):
        print(suggestion.id, suggestion.confidence, suggestion.text)

The methods match the commands, and their keywords the options. A request is a customer's message,
or a dictionary in the shape that `POST /v1/suggest` takes. An open `Workspace` takes up new models,
curation and feedback by itself. Long work takes `progress`, a function of a stage's name and the
share that is done. `by` is the name that is recorded with a change.

Bad input raises `InputError`, and other known failures raise its parent, `RejoinderError`. Each has
a `code`, as over HTTP. The names that this package exports, and the records that they return, are
the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rejoinder.core.answer import Answers, ArticleMatch, PastAnswer, SearchResults, TemplateMatch
from rejoinder.core.conversation import Suggestion
from rejoinder.core.draft import Draft, Drafts, DraftSource, Summary
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.lab import Lab
    from rejoinder.workspace.scoring import score

__all__ = [
    "Answers",
    "ArticleMatch",
    "Draft",
    "DraftSource",
    "Drafts",
    "InputError",
    "Lab",
    "PastAnswer",
    "RejoinderError",
    "SearchResults",
    "Suggestion",
    "Summary",
    "TemplateMatch",
    "Workspace",
    "score",
]

_LAZY = {"Lab": "rejoinder.lab", "score": "rejoinder.workspace.scoring"}


def __getattr__(name: str) -> object:
    """Import the lab and the metrics only when they are used, so that suggesting starts quickly."""
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
