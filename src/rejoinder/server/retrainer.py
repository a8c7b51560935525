"""The process that retrains the rankers after an erasure, so that suggestions do not wait."""

import json
import sys

from rejoinder.server import processes
from rejoinder.workspace import Workspace
from rejoinder.workspace.served import ServedWorkspace

_NICENESS = 10
_STOPPED = "The retraining was stopped, so their trace is still in the weights. Train again."


async def retrain(workspace: ServedWorkspace) -> tuple[str, ...]:
    """Wait for the process, and return why any ranker could not be retrained."""
    try:
        process = await processes.start("retrainer", workspace)
        return tuple(json.loads((await process.communicate())[0])["notices"])
    except (OSError, ValueError):
        return (_STOPPED,)


if __name__ == "__main__":
    report = processes.settle_in(_NICENESS)
    report(notices=Workspace(sys.argv[1]).erasures.retrain())
