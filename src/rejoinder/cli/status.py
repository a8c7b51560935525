"""`status`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from rejoinder.cli.options import AsJson
from rejoinder.cli.output import print_json, print_text
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.workspace.schedule import TaskStatus
    from rejoinder.workspace.status import Status

_PAUSES = {
    "off": "turned off",
    "rolled_back": "paused since the rollback, until you run `rejoinder train`",
    "first_pull": "after the first pull",
    "little_to_learn": "when there is enough to learn",
}


def status(workspace: Workspace, as_json: AsJson = False) -> None:
    """Show what the workspace holds, what the model has yet to learn, and how the schedule goes."""
    found = workspace.status()
    if as_json:
        print_json(asdict(found))
    else:
        print_text("\n".join(_lines(found)))


def _lines(found: "Status") -> Iterator[str]:
    fresh, schedule = found.freshness, found.schedule
    yield (
        f"Conversations: {found.conversations:,}. Articles: {found.articles:,}. "
        f"Templates: {sum(found.templates.values()):,}."
    )
    if found.model:
        yield f"Model {found.model} was trained at {fresh.trained}."
        yield (
            f"Yet to learn: new or changed conversations {fresh.conversations:,}, "
            f"held-out ones {fresh.held_out:,}, replies from feedback {fresh.feedback:,}."
        )
    else:
        yield "There is no model. Run `rejoinder train`."
    if not schedule:
        yield "No help desk is connected, so nothing runs on a schedule."
        return
    yield f"Connected to {schedule.address} ({schedule.desk}). The schedule runs in `serve`."
    yield from _task_lines("pull", schedule.pull)
    yield from _task_lines("scheduled training", schedule.train)


def _task_lines(name: str, task: "TaskStatus") -> Iterator[str]:
    following = "running now" if task.is_running else task.next or _PAUSES[task.paused or "off"]
    yield f"Last {name}: {task.succeeded or 'none'}. Next: {following}."
    if failure := task.failure:
        mended = "" if task.is_failing else ", since mended"
        yield f"  Failed at {failure.time}{mended}: {failure.message}"
    yield from (f"  {notice}" for notice in task.notices)
