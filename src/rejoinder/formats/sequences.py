"""Training text for a generator: pairs, query sessions, conversations or plain lines.

Each is read as messages. Whatever is to be written is the agent's, and the rest the customer's.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rejoinder.core.conversation import Message, Request, as_text, texts_of
from rejoinder.core.errors import InputError
from rejoinder.formats.files import parsed_lines
from rejoinder.formats.json_files import parse_json
from rejoinder.text.transcripts import Layout

Shape = Literal["pairs", "sessions", "conversations", "lines"]
Messages = tuple[Message, ...]

_RECORDS = '{"source": ..., "target": ...}, {"queries": [...]} or {"messages": [...]}'


class Sequences(NamedTuple):
    shape: Shape
    items: list[Messages]


def read_sequences(path: Path) -> Sequences:
    """Read a file in the shape of its first line: a JSON record, texts between tabs, or plain."""
    first: tuple[bool, Shape] | None = None

    def parse(line: str) -> Messages:
        nonlocal first
        is_json = first[0] if first else _is_json(line) or path.suffix in (".jsonl", ".json")
        if is_json:
            shape, messages = _record(parse_json(line))
        elif not first and path.suffix == ".csv" and "\t" not in line and re.search("[,;]", line):
            raise InputError(f"CSV is not read. Put tabs between the texts, or give {_RECORDS}.")
        elif first[1] == "lines" if first else "\t" not in line and path.suffix != ".tsv":
            shape, messages = "lines", (Message("agent", line.strip()),)
        else:
            shape, messages = "sessions", _row(line)
        first = first or (is_json, shape)
        if shape != first[1]:
            raise InputError(f"The file began with {first[1]}, and not {shape}. Keep to one shape.")
        return messages

    items = list(parsed_lines(path, parse))
    if not first or not any(m.role == "agent" and m.text.strip() for own in items for m in own):
        raise InputError(
            f"{path} has nothing for a generator to write. Give it lines of {_RECORDS}."
        )
    return Sequences(first[1], items)


def read_input(line: str, shape: Shape) -> Request:
    """Read what a generator is to answer: a record, or texts between tabs."""
    if _is_json(line):
        record = parse_json(line)
        assert isinstance(record, Mapping)
        if "source" in record:
            return Request.of(as_text(record["source"], "source"))
        if "queries" in record:
            return Request(_session(texts_of(record, "queries")))
        return Request.of(record)
    if shape == "lines":
        return Request((), typed=line)
    texts = [line] if shape == "pairs" else line.split("\t")
    if shape != "conversations":
        return Request(_session(texts))
    sides = [Message("agent" if back % 2 else "customer", t) for back, t in enumerate(texts[::-1])]
    return Request(tuple(sides[::-1]))


def _is_json(line: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', line))


def _record(record: object) -> tuple[Shape, Messages]:
    if isinstance(record, Mapping):
        if "messages" in record and "summary" in record:
            request = Request.of(record)
            source = Layout().write(request.messages, request.subject)
            record = {"source": source, "target": as_text(record["summary"], "summary")}
        if "messages" in record:
            return "conversations", Request.of(record).messages
        if "queries" in record:
            return "sessions", _session(texts_of(record, "queries"))
        if "source" in record or "target" in record:
            source, target = (as_text(record.get(key), key) for key in ("source", "target"))
            if not source.strip() or not target.strip():
                raise InputError("The source or the target is blank. Fill it, or drop the line.")
            return "pairs", _session([source, target])
    raise InputError(f"Expected {_RECORDS}.")


def _row(line: str) -> Messages:
    if len(texts := line.rstrip("\t").split("\t")) < 2 or not all(map(str.strip, texts)):
        raise InputError("Expected two texts or more, with one tab between each.")
    return _session(texts)


def _session(texts: Sequence[str]) -> Messages:
    """Make the first text the customer's, and each later one the agent's."""
    return tuple(Message("agent" if i else "customer", t.strip()) for i, t in enumerate(texts))
