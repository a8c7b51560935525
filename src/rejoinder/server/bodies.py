"""Reading what a client sends, within limits, whatever its Content-Type says."""

import asyncio
import json
import math
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect

from rejoinder.core.conversation import without_surrogates
from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import DecodingError, read_text
from rejoinder.formats.source import Source

MAX_JSON_BYTES = 2 * 10**6
MAX_DEPTH = 32
_SECONDS_OF_SILENCE, _MIN_BYTES_PER_SECOND = 30, 1000
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_SLOW = "The body stopped coming, or came too slowly. Send it again."
_TOO_DEEP = f"The body is nested over {MAX_DEPTH} levels deep. Send only the fields in /docs."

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
