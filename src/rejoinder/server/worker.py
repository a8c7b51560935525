"""The process in which a job or a retraining runs. It reports in lines of JSON."""

import json
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rejoinder.core.errors import RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.server.monitoring import without_text
from rejoinder.server.processes import become_child
from rejoinder.workspace import Workspace

_NICENESS = 10


def _work(workspace: Workspace, kind: str, options: Any, progress: Progress) -> dict[str, Any]:
    if kind == "train":
        summary = workspace.train(**options, progress=progress)
        return {"message": str(summary), "result": asdict(summary)}
    if kind == "mine":
        count = len(workspace.templates.mine(**options, progress=progress))
        return {"message": f"Templates found: {count:,}.", "result": {"templates": count}}
    workspace.evaluate(**options, progress=progress)
    return {"message": "The report is ready.", "result": {}}


def _end_with_the_server() -> None:
    """Exit when the input closes, as it does however the server ends. Jobs save atomically."""
    os.read(0, 1)
    os._exit(1)


def main(path: str, kind: str, options: str = "{}") -> None:
    report = become_child(_NICENESS)
    if kind == "retrain":  # It finishes an erasure, so it may outlive the server.
        report(notices=Workspace(path).erasures.retrain())
        return
    threading.Thread(target=_end_with_the_server, daemon=True).start()

    def progress(stage: str, share: float) -> None:
        report(progress=(stage, float(share)))

    try:
        with FileLock(Path(path).expanduser() / "job.lock").acquire(blocking=False):
            outcome = _work(Workspace(path), kind, json.loads(options), progress)
        report(**outcome)
    except Timeout:
        report(message="Another replica is running a job. Wait for it to end.")
    except RejoinderError as error:
        report(message=str(error))
    except OSError as error:
        report(message=f"{error.strerror}. Check the server's disk and permissions.")
    except Exception as error:
        print(f"A job failed: {without_text(error)}", file=sys.stderr)
        report(message=f"The job failed ({type(error).__name__}). See the server's log.")


if __name__ == "__main__":
    main(*sys.argv[1:])
