"""Counting wrong tokens, by the address that sent them."""

import math
import time
from collections.abc import Callable, Hashable

MAX_ATTEMPTS, WINDOW_SECONDS = 10, 60
_MAX_ADDRESSES = 10_000


class Attempts:
    """Allows an address `MAX_ATTEMPTS` failures in any `WINDOW_SECONDS`."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures: dict[str, dict[Hashable, float]] = {}  # when each stops counting

    def seconds_to_wait(self, address: str) -> int:
        """Return 0 if the address may make an attempt."""
        ends = self._recent(address).values()
        return math.ceil(min(ends) - self._clock()) if len(ends) >= MAX_ATTEMPTS else 0

    def fail(self, address: str, attempt: Hashable) -> None:
        """Count a failure. Equal attempts count once."""
        recent = {attempt: self._clock() + WINDOW_SECONDS} | self._recent(address)
        self._failures.pop(address, None)  # It moves to the end.
        self._failures[address] = recent
        if len(self._failures) > _MAX_ADDRESSES:
            del self._failures[next(iter(self._failures))]

    def _recent(self, address: str) -> dict[Hashable, float]:
        now = self._clock()
        return {key: end for key, end in self._failures.get(address, {}).items() if end > now}
