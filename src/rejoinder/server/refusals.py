"""How errors leave the server: as {"error": "cause and remedy", "code": "a_fixed_name"}."""

import json
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from rejoinder.core.errors import ConflictError, InputError, RejoinderError
from rejoinder.server.monitoring import disk_problem
from rejoinder.server.remedies import for_console

CODES = {  # for a refusal that has none of its own
    400: InputError.code,
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    409: ConflictError.code,
    413: "too_large",
    429: "too_many_requests",
    500: "fault",
    503: RejoinderError.code,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_UNROUTED = {
    "Not Found": "There is nothing at this address. See /docs for what there is.",
    "Method Not Allowed": "This address does not take that method. See /docs.",
}


class Refused(HTTPException):
    """A refusal with a code of its own."""

    def __init__(self, status: int, reason: str, code: str) -> None:
        super().__init__(status, reason)
        self.code = code


def refusal(
    status: int, reason: str, code: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    record = {"error": for_console(reason), "code": code or CODES.get(status, InputError.code)}
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    return Response(json.dumps(record), status, headers, "application/json")


def refusal_for(error: Exception) -> Response:
    """Return the answer to an exception of a kind that `explain_errors` lists."""
    if isinstance(error, HTTPException):
        code = error.code if isinstance(error, Refused) else None
        reason = _UNROUTED.get(error.detail, error.detail)
        return refusal(error.status_code, reason, code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return refusal(400, f'"{field:.60}": {first["msg"]}. See /docs for the shape.')
    if isinstance(error, OSError):
        return refusal(503, disk_problem(error))
    assert isinstance(error, RejoinderError)
    status = 400 if isinstance(error, InputError) else 503
    return refusal(409 if isinstance(error, ConflictError) else status, str(error), error.code)


def explain_errors(app: FastAPI) -> None:
    """Turn the exceptions that routes raise into refusals."""

    async def explained(request: Request, error: Exception) -> Response:
        return refusal_for(error)

    for kind in HTTPException, RequestValidationError, RejoinderError, OSError:
        app.add_exception_handler(kind, explained)
