"""How much of a reply came from texts that were inserted into it, by greedy string tiling.

It compares characters, so it needs no words and works in any script, and it follows a passage that
was moved. Its time is linear in the texts' lengths.
"""

from collections import defaultdict

from rejoinder.core.template import BRACKETED

MIN_RUN = 16  # characters. Shorter runs, such as "you for the", are shared by chance.


class Tiling:
    """A reply, each of whose characters can be claimed once. Spacing counts as one space."""

    def __init__(self, reply: str) -> None:
        self._reply = _single_spaced(reply)
        self._is_claimed = bytearray(len(self._reply))
        self._starts: defaultdict[str, list[int]] = defaultdict(list)  # of each run, the last first
        for start in range(len(self._reply) - MIN_RUN, -1, -1):
            self._starts[self._reply[start : start + MIN_RUN]].append(start)

    def __len__(self) -> int:
        return len(self._reply)

    def claim(self, inserted: str) -> int:
        """Claim what survives of an inserted text, and return how many characters that is.

        What is shorter than a run counts only if the text is all there, but for its slots.
        """
        text = _single_spaced(inserted)
        parts = [text] if text in self._reply else BRACKETED.split(text)[::2]
        return self._claim_whole(parts) or sum(map(self._claim_runs, parts))

    def _claim_whole(self, parts: list[str]) -> int:
        spans, end = [], 0
        for part in parts:
            start = self._reply.find(part, end)
            end = start + len(part)
            if start < 0 or any(self._is_claimed[start:end]):
                return 0
            spans.append((start, end))
        for start, end in spans:
            self._is_claimed[start:end] = b"\1" * (end - start)
        return sum(map(len, parts))

    def _claim_runs(self, text: str) -> int:
        claimed = at = 0
        while at + MIN_RUN <= len(text):
            start = self._unclaimed(text[at : at + MIN_RUN])
            length = 0 if start is None else self._extend(text, at, start)
            claimed, at = claimed + length, at + (length or 1)
        return claimed

    def _unclaimed(self, run: str) -> int | None:
        """Return where the reply first has this run with none of it claimed."""
        starts = self._starts.get(run, [])
        while starts:
            if not any(self._is_claimed[(start := starts.pop()) : start + MIN_RUN]):
                return start
        return None

    def _extend(self, text: str, at: int, start: int) -> int:
        """Claim from `start` for as long as the reply agrees with the text from `at`."""
        length, limit = 0, min(len(text) - at, len(self._reply) - start)
        while length < limit and not self._is_claimed[start + length]:
            if self._reply[start + length] != text[at + length]:
                break
            self._is_claimed[start + length] = True
            length += 1
        return length


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
