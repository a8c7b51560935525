"""Measure the memory network on bAbI, and as a ranker.

    OMP_NUM_THREADS=1 python benchmarks/memn2n.py DATA [--parts single joint-3 ...] [--out DIR]

DATA holds babi/en/ and abcd/. Times are CPU times. With --out, a lab model is trained only once.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import mean

import quality
from corpora import read

from rejoinder import Lab, Workspace
from rejoinder.evaluation.suggestions import cases
from rejoinder.lab.readers.babi import task_files

PARTS = "single", "joint-1", "joint-2", "joint-3", "ranker"


def trained(folder: Path, data: Path, **settings: object) -> Lab:
    lab = Lab(folder)
    if not (folder / "current").exists():
        print(folder.name, lab.train("memn2n", data, settings=settings), flush=True)
    return lab


def report(errors: dict[str, float]) -> None:
    for task, error in errors.items():
        print(f"{task} | {error:.1f}")
    print(f"mean | {mean(errors.values()):.2f}")
    print(f"failed | {sum(error > 5 for error in errors.values())}")


def single(babi: Path, out: Path) -> None:
    tests, files = task_files(babi, "test"), task_files(babi, "train")
    report({t: trained(out / t, path).test(tests[t])["error"] for t, path in files.items()})


def joint(babi: Path, out: Path, hops: int) -> None:
    report(trained(out / f"joint-{hops}", babi, hops=hops).test(babi)["tasks"])


def ranker(abcd: Path, out: Path) -> None:
    workspace, replayed = Workspace(out / "abcd"), list(cases(read(abcd / "test.jsonl")))
    workspace.import_files(abcd / "train.jsonl")
    print("model", *quality.COLUMNS, "training s", sep=" | ")
    for model in "memn2n", "tfidf":
        start = time.process_time()
        workspace.train(model, force=True)
        seconds = time.process_time() - start
        shares = (f"{100 * share:.1f}" for share in quality.figures(workspace, model, replayed))
        print(model, *shares, f"{seconds:.0f}", sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, help="Keep the models here.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, babi = args.out or Path(scratch), args.data / "babi" / "en"
        for part in args.parts:
            start = time.process_time()
            if part == "single":
                single(babi, out)
            elif part == "ranker":
                ranker(args.data / "abcd", out)
            else:
                joint(babi, out, hops=int(part[-1]))
            print(f"{part} took {time.process_time() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
