"""Reading what a client sends, within limits and whatever its Content-Type says: JSON or a file."""

import asyncio
import json
import math
import os
import re
import shutil
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response
from fastapi.routing import APIRoute
from filelock import FileLock
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect

from rejoinder.core.conversation import without_surrogates
from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import DecodingError, read_text
from rejoinder.formats.source import Source
from rejoinder.server.remedies import reworded
from rejoinder.server.service import service_of

MAX_JSON_BYTES = 2 * 10**6
MAX_DEPTH = 32
_SECONDS_OF_SILENCE, _MIN_BYTES_PER_SECOND = 30, 1000
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_SLOW = "The body stopped coming, or came too slowly. Send it again."
_TOO_DEEP = f"The body is nested over {MAX_DEPTH} levels deep. Send only the fields in /docs."

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY = {"requestBody": {"required": True, "content": _BINARY}}
FileName = Annotated[str, Query(description="The file's name. Its ending can tell the format.")]
Encoding = Annotated[str | None, Query(examples=["cp1252"])]
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_NAME_LENGTH = 60  # at up to four bytes a character
_PREFIX, _LOCK = "rejoinder-upload-", ".lock"  # No upload's name begins with a dot.

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def chunks(
    request: Request, limit: int, patience: float = _SECONDS_OF_SILENCE
) -> AsyncIterator[bytes]:
    """Yield a body, unless it is too large, pauses for `patience` seconds or only trickles.

    One that declares too great a length is refused before any of it is read.
    """
    declared, size = int(request.headers.get("content-length", 0)), 0
    stream, clock = request.stream(), asyncio.get_running_loop().time
    start = clock()
    while max(declared, size) <= limit:
        due = min(clock(), start + size / _MIN_BYTES_PER_SECOND)
        try:
            async with asyncio.timeout_at(due + patience):
                chunk = await anext(stream)
        except StopAsyncIteration:
            return
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, _TOO_SLOW, {"Connection": "close"}) from None
        size += len(chunk)
        yield chunk
    raise HTTPException(413, f"The body is over {limit:,} bytes. Send less at a time.")


async def read(request: Request, limit: int = MAX_JSON_BYTES) -> bytes:
    return b"".join([chunk async for chunk in chunks(request, limit)])


def parse(body: bytes) -> Any:
    try:
        text = read_text(Source.of("The body", body), "utf-8")
        value = _DECODER.decode(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except DecodingError:
        raise InputError("The body is not UTF-8. Send JSON in that encoding.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"The body is not JSON: {error}. See /docs for the shape.") from None
    except ValueError:
        raise InputError("The body holds NaN, Infinity or a huge number. Leave it out.") from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
        raise InputError(_TOO_DEEP)
    if _ESCAPED_SURROGATE.search(text):
        return json.loads(without_surrogates(json.dumps(value, ensure_ascii=False)))
    return value


def as_object(body: object) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise InputError('Expected an object such as {"messages": [...]}.')
    return body


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        inner = (v for outer in level for v in (outer.values() if type(outer) is dict else outer))
        if not (level := [v for v in inner if type(v) in (dict, list)]):
            return False
    return True


class JsonRoute(APIRoute):
    """A route whose declared body goes through `read` and `parse`."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            return await handle(_Parsed(request, await read(request)))

        return checked if self.body_field else handle


class _Parsed(Request):
    def __init__(self, request: Request, body: bytes) -> None:
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        super().__init__(request.scope)
        self._body, self._json = body, parse(body) if body else None


async def import_upload(
    request: Request, name: str, limit: int, importer: Callable[[Path], Any]
) -> Any:
    """Import the body as a file. The summary and any error name the file as the client did."""
    service = await service_of(request)
    with TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK)):
        path = Path(folder, _UNSAFE.sub("_", name)[-_NAME_LENGTH:].strip(". ") or "upload")
        with path.open("wb") as file:
            async for chunk in chunks(request, limit):
                file.write(chunk)
        try:
            summary = await service.write(lambda: importer(path))
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None
    plain = without_surrogates(json.dumps(asdict(summary), ensure_ascii=False))
    plain = plain.replace(json.dumps(folder + os.sep, ensure_ascii=False)[1:-1], "")
    return reworded(json.loads(plain))


def sweep_uploads() -> None:
    """Delete the uploads that a crash left. A running server holds the lock of each of its own."""
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is locked, another user's, or gone.
            # A folder with no upload may be so new that it has yet to be locked.
            if not folder.is_symlink() and any(file.name != _LOCK for file in folder.iterdir()):
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder)
