"""The browser extension, whose files are in this folder, as a zip for one server."""

import io
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from rejoinder.evaluation.page import asset
from rejoinder.server.address import server_address

_SERVER = Path(__file__).parents[1]
# The zip keeps these paths, so that imports are the same there as here.
_FOLDERS = "extension", "console/client", "console/common", "console/panel"
_TYPES = ".css", ".html", ".js", ".png"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_ANY_SITE = ["https://*/*", "http://*/*"]


def package(url: str) -> bytes:
    """Return the extension as a zip that talks only to the server at `url`. It holds no token."""
    address = server_address(url)
    # The port is spelled out, or a permission would cover all of the host's.
    port = address.port or _DEFAULT_PORTS[address.scheme]
    origin, path = f"{address.scheme}://{address.hostname}:{port}", address.path
    files: dict[str, str | bytes] = {
        file.relative_to(_SERVER).as_posix(): file.read_bytes()
        for folder in _FOLDERS
        for file in sorted((_SERVER / folder).rglob("*"))
        if file.suffix in _TYPES
    }
    files["console/theme.css"] = asset("theme.css")
    files["extension/settings.js"] = f"export const SERVER = {json.dumps(f'{origin}{path}/')};\n"
    files["manifest.json"] = json.dumps(_manifest(origin), indent=2)
    zipped = io.BytesIO()
    with ZipFile(zipped, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return zipped.getvalue()


def _manifest(origin: str) -> dict[str, Any]:
    policy = f"default-src 'self'; img-src 'self' data:; connect-src {origin}; object-src 'none'"
    return {
        "manifest_version": 3,
        "name": "Rejoinder",
        "description": "Your team's replies, answers and completions, in your own reply box.",
        "version": ".".join(re.findall(r"\d+", version("rejoinder"))[:3]),
        "minimum_chrome_version": "132",
        "icons": {"128": "extension/icon.png"},
        "permissions": ["activeTab", "scripting", "sidePanel", "storage"],
        "host_permissions": [f"{origin}/*"],
        "optional_host_permissions": _ANY_SITE,
        "content_security_policy": {"extension_pages": policy},
        "background": {"service_worker": "extension/worker.js", "type": "module"},
        "side_panel": {"default_path": "extension/sidebar.html"},
        "action": {"default_title": "Rejoinder"},
        "commands": {"_execute_action": {"suggested_key": {"default": "Alt+Shift+R"}}},
        "externally_connectable": {"ids": []},
        # A content script can import only these. They hold neither the address nor any data.
        "web_accessible_resources": [
            {"resources": ["extension/page/*", "console/client/*"], "matches": _ANY_SITE}
        ],
    }
