"""The process that writes drafts and summaries. It answers each line until its input closes."""

import json
import sys
from dataclasses import asdict
from typing import Any

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.server.faults import without_text
from rejoinder.server.processes import settle_in
from rejoinder.workspace import Workspace

_NICENESS = 5  # after suggestions, and before jobs


def _write(workspace: Workspace, kind: str, request: Any, options: Any) -> dict[str, Any]:
    if kind == "summarize":
        return asdict(workspace.summarize(request))
    return {"drafts": [asdict(draft) for draft in workspace.draft(request, **options)]}


def main(path: str) -> None:
    report, workspace = settle_in(_NICENESS), Workspace(path)
    for line in sys.stdin:
        try:
            report(answer=_write(workspace, *json.loads(line)))
        except RejoinderError as error:
            report(refusal=(409 if isinstance(error, InputError) else 503, str(error)))
        except OSError as error:
            report(refusal=(503, f"{error.strerror}. Check the server's disk and permissions."))
        except Exception as error:
            print(f"A request failed: {without_text(error)}", file=sys.stderr)
            report(refusal=(500, "A fault in Rejoinder. See the log."))


if __name__ == "__main__":
    main(*sys.argv[1:])
