"""The real `rejoinder serve`, on a free loopback port."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from rejoinder import Workspace
from rejoinder.store.backend import Address
from rejoinder.workspace.folder import Folder

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It finds processes in /proc.")


@dataclass
class Served:
    url: str
    process: subprocess.Popen
    client: httpx.Client  # It sends the token, if there is one.
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()


def copied(workspace, folder):
    """A workspace that a test may change."""
    return Workspace(shutil.copytree(workspace.path, folder / "copy"))


def database_of(workspace):
    """Open a workspace's database from outside, as another process would."""
    url = os.environ.get("REJOINDER_DATABASE_URL")
    return Folder(workspace.path, Address.parse(url) if url else None).database()


def eventually(condition, seconds=120):
    """Wait for a condition to hold, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never came to pass."
        time.sleep(0.05)
    return value


def child_of(server, kind):
    """Wait for the server's child that does this kind of work, and return its process id."""

    def find():
        pid = server.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(FileNotFoundError, ProcessLookupError):
                if kind in Path(f"/proc/{child}/cmdline").read_text().split("\0"):
                    return int(child)
        return None

    return eventually(find)


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


@contextmanager
def serving(workspace, token=None, *options, verb=("serve", "--port", "0")):
    command = [sys.executable, "-m", "rejoinder", "-w", workspace.path, *verb]
    environment = os.environ | {"REJOINDER_TOKEN": token or ""}
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen([*command, *options], env=environment, stdout=log, stderr=log)
        path = Path(log.name)

        def address():
            assert process.poll() is None, path.read_text()
            return re.search(r"http://127\.0\.0\.1:\d+", path.read_text())

        try:
            url, headers = eventually(address)[0], {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=url, headers=headers if token else {}, timeout=120, trust_env=False
            ) as client:
                client.get("/healthz").raise_for_status()
                yield Served(url, process, client, path)
        finally:
            process.kill()
            process.wait()
