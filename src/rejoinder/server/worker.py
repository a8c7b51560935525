"""The child process for long work, such as a job or a scheduled task. It reports in JSON lines."""

import json
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.server.monitoring import disk_problem, without_text
from rejoinder.workspace import Workspace, locks
from rejoinder.workspace.served import ServedWorkspace

_GENERATION_NICENESS, _JOB_NICENESS = 5, 10  # Suggestions come first, then drafts, then jobs.


def _report(**fields: object) -> None:
    print(json.dumps(fields), file=sys.__stdout__, flush=True)


def _progress(stage: str, share: float) -> None:
    _report(progress=(stage, float(share)))


def _work(workspace: Workspace, kind: str, options: Any) -> dict[str, Any]:
    options["progress"] = _progress
    if kind == "train":
        summary = workspace.train(**options)
        return {"message": str(summary), "result": asdict(summary)}
    if kind == "mine":
        count = len(workspace.templates.mine(**options))
        proposed = len(workspace.templates.list(state="proposed"))
        message = f"Templates found: {count:,}. Answers proposed: {proposed:,}."
        return {"message": message, "result": {"templates": count, "proposals": proposed}}
    if kind == "clean":
        cleaned = workspace.clean(**options)
        return {"message": str(cleaned), "result": asdict(cleaned)}
    workspace.evaluate(**options)
    return {"message": "The report is ready.", "result": {}}


def _end_with_the_server() -> None:
    """Exit when the input closes, as it does however the server ends. Jobs save atomically."""
    os.read(0, 1)
    os._exit(1)


def _run_job(path: str, kind: str, options: str) -> None:
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        if kind == "scheduled":
            _report(result=ServedWorkspace(path).schedule.run(**json.loads(options)))
            return
        with locks.for_job(Path(path).expanduser(), _progress):
            outcome = _work(Workspace(path), kind, json.loads(options))
        _report(**outcome)
    except RejoinderError as error:
        _report(message=str(error), code=error.code)
    except OSError as error:
        _report(message=disk_problem(error))
    except Exception as error:
        print(f"A job failed: {without_text(error)}", file=sys.stderr)
        _report(message=f"The job failed ({type(error).__name__}). See the server's log.")


def _generate(workspace: Workspace, kind: str, request: Any, options: Any) -> dict[str, Any]:
    if kind == "summarize":
        return asdict(workspace.summarize(request))
    return workspace.draft(request, **options).to_record()


def _keep_generating(workspace: Workspace) -> None:
    """Answer each line of the input, until it closes."""
    for line in sys.stdin:
        try:
            _report(answer=_generate(workspace, *json.loads(line)))
        except RejoinderError as error:
            _report(refusal=(409 if isinstance(error, InputError) else 503, str(error), error.code))
        except OSError as error:
            _report(refusal=(503, disk_problem(error), RejoinderError.code))
        except Exception as error:
            print(f"A request failed: {without_text(error)}", file=sys.stderr)
            _report(refusal=(500, "A fault in Rejoinder. See the log.", "fault"))


def main(path: str, kind: str, options: str = "{}") -> None:
    if sys.platform != "win32":
        os.nice(_GENERATION_NICENESS if kind == "generation" else _JOB_NICENESS)
    sys.stdout = sys.stderr  # A library's stray line is no report.
    if kind == "generation":
        _keep_generating(Workspace(path))
    elif kind == "retrain":  # It finishes an erasure, so it may outlive the server.
        _report(notices=Workspace(path).erasures.retrain())
    else:
        _run_job(path, kind, options)


if __name__ == "__main__":
    main(*sys.argv[1:])
