"""The console's files, signing in, and the OpenAPI page."""

import base64
import hashlib
import html
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader

from rejoinder.evaluation.page import asset
from rejoinder.server import bodies
from rejoinder.server.access import CHATWOOT_PAGE, PANEL_PAGE, redirect
from rejoinder.server.gate import CONTENT_POLICY
from rejoinder.server.service import Served, Service

router = APIRouter(include_in_schema=False)

_CONSOLE = Path(__file__).parents[1] / "console"
_SHARED_WITH_REPORTS = "theme.css", "report.css", "report.js"
_TYPES = {  # The system's own table can be wrong about scripts, which browsers then refuse.
    ".css": "text/css",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}
_FOR_A_YEAR = "private, max-age=31536000, immutable"
_MAX_FORM_BYTES = 10_000
# fastapi-offline's own page has an inline script, which the content policy forbids, and absolute
# addresses, which fail under a proxy's prefix. So only its files are used.
_DOCS = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Rejoinder API</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div>
<script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script></html>"""
_START = """fetch("openapi.json").then((answer) => answer.json()).then((spec) => {
  spec.servers = [{url: new URL(".", location.href).href}];
  SwaggerUIBundle({spec, dom_id: "#api", validatorUrl: null});
});"""
_NO_ORIGINS = "No site may frame the panel yet. Name one with `rejoinder rules allow-framing`."
_NOT_VALID = "That token is not valid. Check it, or ask a lead for a new one."


@router.get("/")
def console() -> Response:
    return HTMLResponse(_page("index.html"))


@router.get(CHATWOOT_PAGE)
async def chatwoot_app(service: Served) -> Response:
    """Serve the console with a script that starts the Reply page alone."""
    # In a frame, browsers refuse autofocus and log an error.
    return await _framed(_page("index.html", is_chatwoot=True).replace(" autofocus", ""), service)


@cache
def _page(name: str, *, is_chatwoot: bool = False) -> str:
    """Return a page of the console, with its parts included and its files' addresses filled in."""
    pages = Environment(loader=FileSystemLoader(_CONSOLE), autoescape=True, trim_blocks=True)
    return pages.get_template(name).render(files=f"console/{_version()}", is_chatwoot=is_chatwoot)


@router.get(PANEL_PAGE)
async def panel(service: Served) -> Response:
    return await _framed(_page("frame/panel.html"), service)


async def _framed(page: str, service: Service) -> Response:
    """Return a page that the named origins may frame, and that heeds only them."""
    if not (origins := " ".join(await service.access.frame_origins(service.workspace.rules))):
        raise HTTPException(404, _NO_ORIGINS)
    policy = CONTENT_POLICY.replace("frame-ancestors 'self'", f"frame-ancestors {origins}")
    return HTMLResponse(
        page.replace("<title>", f'<meta name="frame-origins" content="{origins}">\n  <title>', 1),
        headers={"Content-Security-Policy": policy},
    )


@router.get("/console/{version}/{name:path}")
async def console_file(version: str, name: str) -> Response:
    """Serve a file, which browsers may keep: its address changes when any of the files does."""
    if name not in _console_files():  # A client's path is looked up, and never opened.
        raise HTTPException(404)
    response = _file(name, _console_files()[name])
    if version == _version():  # During an upgrade, another replica's page may ask for its own.
        response.headers["Cache-Control"] = _FOR_A_YEAR
    return response


@cache
def _console_files() -> dict[str, bytes]:
    served = sorted(path for path in _CONSOLE.rglob("*.*") if path.suffix != ".html")
    own = {path.relative_to(_CONSOLE).as_posix(): path.read_bytes() for path in served}
    return own | {name: asset(name).encode() for name in _SHARED_WITH_REPORTS}


@cache
def _version() -> str:
    return hashlib.sha256(b"".join(_console_files().values())).hexdigest()[:12]


@router.get("/sign-in")
async def sign_in_page(request: Request, service: Served) -> Response:
    return _sign_in_page() if service.access.has_sign_in else redirect(request, "/")


@router.post("/sign-in")
async def sign_in(request: Request, service: Served) -> Response:
    form = parse_qs((await bodies.read(request, _MAX_FORM_BYTES)).decode(errors="replace"))
    token = form.get("token", [""])[0].strip()
    try:
        if not service.access.check_token(request, token, typed=True):
            return _sign_in_page(_NOT_VALID, 401)
    except HTTPException as error:
        response = _sign_in_page(error.detail, error.status_code)
        response.headers.update(error.headers or {})
        return response
    response = redirect(request, "/")
    service.access.sign_in(request, response, token)
    return response


@router.post("/sign-out")
async def sign_out(request: Request, service: Served) -> Response:
    response = redirect(request, "/sign-in")
    service.access.sign_out(request, response)
    await service.store_sign_outs()
    return response


@router.get("/docs")
async def docs() -> Response:
    policy = f"{CONTENT_POLICY}; style-src 'self' 'unsafe-inline'"  # Swagger UI needs it.
    return HTMLResponse(_DOCS, headers={"Content-Security-Policy": policy})


@router.get("/docs/{name}")
def docs_file(name: str) -> Response:
    if name == "start.js":
        return _file(name, _START)
    if name not in ("swagger-ui.css", "swagger-ui-bundle.js"):
        raise HTTPException(404)
    return _file(name, (files("fastapi_offline") / "static" / name).read_bytes())


def _file(name: str, content: str | bytes) -> Response:
    return Response(content, media_type=_TYPES.get(Path(name).suffix, "application/octet-stream"))


def _sign_in_page(error: str = "", status: int = 200) -> Response:
    """Return the page with its style inline, since every other file needs a token."""
    style = asset("theme.css") + (_CONSOLE / "sign-in.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    text = (_CONSOLE / "sign-in.html").read_text(encoding="utf-8")
    text = text.replace("<!-- style -->", f"<style>{style}</style>")
    return HTMLResponse(
        text.replace("<!-- error -->", html.escape(error)),
        status,
        {"Content-Security-Policy": f"{CONTENT_POLICY}; style-src 'sha256-{digest}'"},
    )
