"""How soon a change on one `serve` shows on another, on PostgreSQL beside SQLite.

    python benchmarks/replicas.py

It starts a PostgreSQL of its own, as the tests do, and uses the invented sample.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from rejoinder import Workspace

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import postgres
from support.serving import serving

QUESTION = {"messages": [{"role": "customer", "text": "My parcel has not arrived"}]}


def suggested(client: httpx.Client) -> list[str]:
    answer = client.post("/v1/suggest?always=true", json=QUESTION).raise_for_status()
    return [suggestion["id"] for suggestion in answer.json()["suggestions"]]


def measure(workspace: Workspace, changes: int) -> str:
    """Block and unblock the best reply on one server, and ask the other until it follows."""
    with serving(workspace) as one, serving(workspace) as other:
        best, delays, writes, answers = suggested(other.client)[0], [], [], []
        for number in range(changes):
            time.sleep(random.uniform(0, 0.2))  # so that changes fall anywhere between two polls
            is_blocked, start = number % 2 == 0, time.perf_counter()
            change = {"state": "blocked" if is_blocked else "approved"}
            one.client.patch(f"/v1/templates/{best}", json=change).raise_for_status()
            writes.append((acknowledged := time.perf_counter()) - start)
            while (best in suggested(other.client)) == is_blocked:
                time.sleep(0.005)
            delays.append(time.perf_counter() - acknowledged)
        for _ in range(200):
            start = time.perf_counter()
            suggested(other.client)
            answers.append(time.perf_counter() - start)
    figures = np.median(delays), max(delays), np.median(writes), np.median(answers)
    return " | ".join(f"{1000 * seconds:.0f} ms" for seconds in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=30, help="An even number.")
    changes = parser.parse_args().changes
    os.environ.pop("REJOINDER_DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, postgres.running() as cluster:
        workspace = Workspace(folder)
        workspace.import_sample()
        workspace.train()
        print("| Database | Delay, median | Delay, longest | The change | A suggestion |")
        print("|---|---|---|---|---|")
        print(f"| SQLite | {measure(workspace, changes)} |")
        cluster.set("fsync", "on")
        workspace.copy_database(url := cluster.fresh(over_tcp=True))
        os.environ["REJOINDER_DATABASE_URL"] = url
        print(f"| PostgreSQL | {measure(workspace, changes)} |")


if __name__ == "__main__":
    main()
