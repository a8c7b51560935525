"""Time importing a generated CSV of 100,000 and of a million messages, beside just parsing it.

python benchmarks/importing.py
"""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from itertools import count, cycle, islice
from pathlib import Path

from rejoinder.sample import invent_history


def generate(path: Path, size: int) -> None:
    rows = (
        [number, m["role"], m["text"], m["author"], m["time"]]
        for number, record in zip(count(), cycle(invent_history(2000)))
        for m in record["messages"]
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(["conversation_id", "role", "text", "author", "time"])
        csv.writer(file).writerows(islice(rows, size))


def main() -> None:
    for size in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "messages.csv")
            generate(path, size)
            start = time.perf_counter()
            with path.open(encoding="utf-8", newline="") as file:
                sum(1 for _ in csv.DictReader(file))
            parsed = time.perf_counter()
            command = [sys.executable, "-m", "rejoinder", "-w", f"{folder}/w", "import", str(path)]
            subprocess.run(command, check=True, capture_output=True)
            seconds = time.perf_counter() - parsed
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{size:,}: {seconds:.1f} s, {megabytes:.0f} MB (csv alone: {parsed - start:.1f} s)")


if __name__ == "__main__":
    main()
