"""The FastAPI application: its routes, its background work and its OpenAPI schema."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from rejoinder.server.gate import Gate
from rejoinder.server.overview import OVERVIEW
from rejoinder.server.refusals import explain_errors
from rejoinder.server.routes import (
    articles,
    conversations,
    desk,
    extension,
    health,
    jobs,
    pages,
    report,
    rules,
    suggesting,
    templates,
    tokens,
    usage,
    webhooks,
    writing,
)
from rejoinder.server.service import Service
from rejoinder.server.shapes import Refusal

_GROUPS = (
    suggesting,
    writing,
    conversations,
    extension,
    jobs,
    desk,
    report,
    usage,
    templates,
    articles,
    rules,
    tokens,
    webhooks,
    health,
    pages,
)
REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request is refused."},
    503: {"model": Refusal, "description": "The database or the model cannot be used just now."},
}


def create_app(service: Service, desk_webhooks: webhooks.Webhooks | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await service.warm_up()
        tasks = [asyncio.create_task(loop) for loop in service.background_loops()]
        if desk_webhooks:
            desk_webhooks.start()
        yield
        if desk_webhooks:
            await asyncio.to_thread(desk_webhooks.stop)
        for task in tasks:
            task.cancel()
        await service.store_sign_outs()
        await service.generation.stop()

    app = _Api(
        title="Rejoinder",
        version=version("rejoinder"),
        description=OVERVIEW,
        responses=REFUSALS,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages come from a CDN.
        redoc_url=None,
        # Traces would carry queries, and with them customers' words.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.webhooks = service, desk_webhooks
    if desk_webhooks:
        service.access.signed_path = desk_webhooks.path
    app.add_middleware(Gate, service)
    explain_errors(app)
    for group in _GROUPS:
        app.include_router(group.router)
    return app


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add the bearer token, which FastAPI does not know of, since the gate checks it."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}
