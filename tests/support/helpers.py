import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from rejoinder import Workspace
from rejoinder.cli import main
from rejoinder.core.conversation import Conversation

DATA = Path(os.environ.get("REJOINDER_TEST_DATA") or Path(__file__).parents[3] / "shared/data")
on_both = pytest.mark.usefixtures("database")  # SQLite and PostgreSQL


def chat(*texts, customer=None, agent=None, **fields):
    """A record in which the customer and the agent take turns."""
    sides = ("customer", customer), ("agent", agent)
    messages = [
        {"role": role, "text": text} | ({"author": author} if author else {})
        for i, text in enumerate(texts)
        for role, author in [sides[i % 2]]
    ]
    return {"messages": messages, **fields}


def numbered(records):
    return [{"id": f"c{i}"} | record for i, record in enumerate(records)]


def conversations(records):
    return [Conversation.from_record(record) for record in numbered(records)]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def trained(folder, records, **options):
    workspace = Workspace(folder / "workspace")
    workspace.import_files(write(folder / "history.jsonl", numbered(records)))
    workspace.train(**options)
    return workspace


def changeable(workspace, folder):
    """A copy of a SQLite workspace, on whichever database the test is running."""
    copy = Workspace(shutil.copytree(workspace.path, folder / "workspace"))
    if copy._folder.address:
        copy.copy_database()
    return copy


def texts(suggestions):
    return [suggestion.text for suggestion in suggestions]


def run(workspace, *arguments, **options):
    command = [sys.executable, "-m", "rejoinder", "-w", workspace.path, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def invoke(*arguments, stdin=""):
    """Run the command line in this process, which spares importing torch again."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    given = {"argv": ["rejoinder", *map(str, arguments)], "stdout": out, "stderr": err}
    with patch.multiple(sys, stdin=io.TextIOWrapper(io.BytesIO(stdin.encode())), **given):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())
