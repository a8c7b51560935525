"""Measure suggestions and silence on the public corpora's test splits.

    python benchmarks/quality.py DATA [--corpora NAME ...] [--models NAME ...]

DATA holds abcd/, star/, thunderbird/, dailydialog/ and multi30k/. "Miscalibrated" is the largest
gap between confidence and the share that was usable, in bands of 0.2 with 100 suggestions or more.
"""

import argparse
import json
import random
import string
import tempfile
from pathlib import Path

import numpy as np
from corpora import read

from rejoinder import Workspace
from rejoinder.core.conversation import Request
from rejoinder.evaluation.suggestions import cases
from rejoinder.text.overlap import CLOSE, word_f1
from rejoinder.text.tokens import words

RUNS = [("abcd", None), ("star", None), ("abcd", 150), ("thunderbird", None)]
COLUMNS = "usable", "long", "surest", "first of 100", "speaks", "miscalibrated"


def figures(workspace: Workspace, model: str, replayed: list[tuple[Request, str]]) -> list[float]:
    rng, replies = random.Random(0), [sent for _, sent in replayed]
    useful, sureness, wins, speaks, outcomes = [], [], [], [], []
    for request, sent in replayed:
        shown = workspace.suggest(request, always=True, model=model)
        own = [(s.confidence, word_f1(s.text, sent) >= CLOSE) for s in shown]
        outcomes += own
        useful.append(any(was_close for _, was_close in own))
        sureness.append(shown[0].confidence if shown else 0)
        speaks.append(bool(workspace.suggest(request, model=model)))
        others = [other for other in rng.sample(replies, 200) if words(other) != words(sent)]
        real, *rivals = workspace.rank(request, [sent, *others[:99]], model=model)
        wins.append(real > max(rivals))
    hits, (said, was) = np.array(useful), np.array(outcomes).T
    bands = [np.minimum(said // 0.2, 4) == band for band in range(5)]
    return [
        hits.mean(),
        hits[[len(words(sent)) >= 10 for sent in replies]].mean(),
        hits[np.argsort(sureness)[-(len(hits) // 4) :]].mean(),
        np.mean(wins),
        np.mean(speaks),
        max(abs((said - was)[band].mean()) for band in bands if band.sum() >= 100),
    ]


def foreign_messages(data: Path) -> dict[str, list[str]]:
    rng = random.Random(0)
    openings = (c.messages[0].text for c in read(data / "dailydialog/test.jsonl"))
    captions = next((data / "multi30k").glob("test*")).read_text(encoding="utf-8").splitlines()

    def nonsense() -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9)))

    return {
        "everyday questions": [text for text in openings if "?" in text and len(words(text)) > 4],
        "gibberish": [" ".join(nonsense() for _ in range(rng.randint(1, 8))) for _ in range(500)],
        "German": [json.loads(line)["target"] for line in captions],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", default=["smart-reply", "bm25"])
    parser.add_argument("--corpora", nargs="+", default=[corpus for corpus, _ in RUNS])
    args = parser.parse_args()
    print("corpus", "model", *COLUMNS, sep=" | ")
    for corpus, limit in (run for run in RUNS if run[0] in args.corpora):
        replayed = list(cases(read(args.data / corpus / "test.jsonl")))
        lines = (args.data / corpus / "train.jsonl").read_bytes().splitlines(keepends=True)
        with tempfile.TemporaryDirectory() as folder:
            history, workspace = Path(folder, "history.jsonl"), Workspace(Path(folder, "workspace"))
            history.write_bytes(b"".join(lines[:limit]))
            workspace.import_files(history)
            for model in args.models:
                workspace.train(model)
                shares = (f"{100 * share:.1f}" for share in figures(workspace, model, replayed))
                print(f"{corpus} {limit or ''}", model, *shares, sep=" | ", flush=True)
            if (corpus, limit) == RUNS[0]:
                for kind, texts in foreign_messages(args.data).items():
                    spoke = [bool(workspace.suggest(text, model=args.models[0])) for text in texts]
                    print(f"Speaks on {kind}: {np.mean(spoke):.1%} of {len(texts)}")


if __name__ == "__main__":
    main()
