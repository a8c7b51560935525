"""Every error as {"error": "cause and remedy"}."""

import json
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from rejoinder.core.errors import InputError, RejoinderError

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_UNROUTED = {
    "Not Found": "There is nothing at this address. See /docs for what there is.",
    "Method Not Allowed": "This address does not take that method. See /docs.",
}


def refusal(status: int, reason: str, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    return Response(json.dumps({"error": reason}), status, headers, "application/json")


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, _UNROUTED.get(error.detail, error.detail), error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return refusal(400, f'"{place:.60}": {first["msg"]}. See /docs for the shape.')

    @app.exception_handler(RejoinderError)
    async def failed(request: Request, error: RejoinderError) -> Response:
        return refusal(400 if isinstance(error, InputError) else 503, str(error))

    @app.exception_handler(OSError)
    async def unwritable(request: Request, error: OSError) -> Response:
        return refusal(503, f"{error.strerror}. Check the server's disk and permissions.")
