"""Suggestions while the agent types."""

from rejoinder.suggesting.completion.completer import Completer, Completion

__all__ = ["Completer", "Completion"]
