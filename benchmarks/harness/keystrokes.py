"""Replaying replies key by key, to see how much typing the suggestions would have saved."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from rejoinder.core.conversation import Request
from rejoinder.evaluation.suggestions import Share

Complete = Callable[[Request], Iterable[str]]
"""Takes a request with `typed`, and gives the texts that could stand in the reply box."""


def keys_pressed(complete: Complete, request: Request, sent: str) -> int:
    """Count the keys that write the reply, where taking a suggestion costs one.

    A suggestion is taken only if the reply goes on exactly so, and of several, the longest.
    """
    keys = written = 0
    while written < len(sent):
        offered = complete(replace(request, typed=sent[:written]))
        written = max([written + 1, *(len(text) for text in offered if sent.startswith(text))])
        keys += 1
    return keys


def characters_saved(complete: Complete, replayed: Iterable[tuple[Request, str]]) -> Share:
    keys = characters = 0
    for request, sent in replayed:
        keys += keys_pressed(complete, request, sent)
        characters += len(sent)
    return Share(characters - keys, characters)
