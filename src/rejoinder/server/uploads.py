"""A request's body as a file, for as long as it takes to import it."""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Annotated, Any

from fastapi import Query, Request
from filelock import FileLock

from rejoinder.core.conversation import without_surrogates
from rejoinder.core.errors import InputError
from rejoinder.server.bodies import chunks
from rejoinder.server.service import service_of

FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
FileName = Annotated[str, Query(description="The file's name. Its ending can tell the format.")]
Encoding = Annotated[str | None, Query(examples=["cp1252"])]
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_NAME_LENGTH = 60  # at up to four bytes a character
_PREFIX, _LOCK = "rejoinder-upload-", ".lock"  # No upload's name begins with a dot.


async def import_upload(
    request: Request, name: str, limit: int, importer: Callable[[Path], Any]
) -> Any:
    """Import the body as a file. The summary and any error name the file as the client did."""
    with TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK)):
        path = Path(folder, _UNSAFE.sub("_", name)[-_NAME_LENGTH:].strip(". ") or "upload")
        with path.open("wb") as file:
            async for chunk in chunks(request, limit):
                file.write(chunk)
        try:
            summary = await service_of(request).write(lambda: importer(path))
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None
    plain = without_surrogates(json.dumps(asdict(summary), ensure_ascii=False))
    return json.loads(plain.replace(json.dumps(folder + os.sep, ensure_ascii=False)[1:-1], ""))


def sweep() -> None:
    """Delete the uploads that a crash left. A running server holds the lock of each of its own."""
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is locked, another user's, or gone.
            # A folder with no upload may be so new that it has yet to be locked.
            if not folder.is_symlink() and any(file.name != _LOCK for file in folder.iterdir()):
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder)
