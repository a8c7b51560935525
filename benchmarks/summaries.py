"""Measure hand-over summaries: the pointer network, the extractive summary and published models.

    OMP_NUM_THREADS=1 python benchmarks/summaries.py DATA [--parts ...] [--out DIR]

DATA holds dialogsum/ and tweetsumm/. The parts `reinforcement` and `tweetsumm` go on from the model
that `likelihood` leaves in DIR. The published models are downloaded.

`--parts reading` prints 40 tickets and chats from the test splits of thunderbird/, redash/, abcd/
and star/, each with its extractive summary, to be read and labelled.

A misleading label or a missing outcome counts as wrong there, and a dull sentence does not. The
rules were revised on other draws from the test splits, which share no conversation with this one.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rejoinder import Lab, Workspace
from rejoinder.evaluation.generation import repetition, rouge
from rejoinder.text.tokens import words

CORPORA = "dialogsum", "tweetsumm"
COLUMNS = "rouge-1", "rouge-2", "rouge-l", "repeating"
UNBLOCKED = {"block_trigrams": False}
LIKELIHOOD = {"reinforcement": 0}
SHOWN = 3
READ = {"thunderbird": 12, "redash": 8, "abcd": 12, "star": 8}
DRAW = 8  # Draws with the seeds before this one were read, and then the summariser was changed.


def show(corpus: str, name: str, figures: Mapping[str, float]) -> None:
    shares = (f"{100 * figures[column]:.1f}" for column in COLUMNS)
    costs = f"{figures['words']:.1f}", f"{figures['ms']:.0f}"
    print(corpus, name, figures["cases"], *shares, *costs, sep=" | ", flush=True)


def pairs(data: Path, corpus: str) -> list[dict[str, str]]:
    with (data / corpus / "test.jsonl").open(encoding="utf-8") as lines:
        return [*map(json.loads, lines)]


def as_request(source: str) -> dict:
    """Neither corpus gives roles, so the lines are taken to alternate, the customer's first."""
    lines = [
        line.partition(": ")[2] if line.startswith("#Person") else line
        for line in source.strip().split("\n")
    ]
    roles = "customer", "agent"
    return {"messages": [{"role": roles[i % 2], "text": text} for i, text in enumerate(lines)]}


def measure(corpus: str, name: str, cases: Sequence[dict], write: Callable[[str], str]) -> None:
    write(cases[0]["source"])  # Loading is not timed.
    start = time.perf_counter()
    summaries = [write(case["source"]) for case in cases]
    figures = {"cases": len(cases), "ms": 1000 * (time.perf_counter() - start) / len(cases)}
    figures |= rouge(summaries, [case["target"] for case in cases])
    figures["repeating"] = repetition(summaries)
    show(corpus, name, figures | {"words": sum(len(words(s)) for s in summaries) / len(cases)})


def summarizer(out: Path, model: str) -> Callable[[str], str]:
    workspace = Workspace(out / "workspace")
    return lambda source: workspace.summarize(as_request(source), model=model).summary


def trained(data: Path, corpus: str, folder: Path, name: str, **options) -> Lab:
    lab = Lab(folder)
    print(name, lab.train("pointer", data / corpus, device="cpu", **options), flush=True)
    for answer in lab.run([json.dumps(case) for case in pairs(data, corpus)[:SHOWN]], count=1):
        print(lab.show(answer))
    return lab


def baselines(data: Path, out: Path) -> None:
    for corpus in CORPORA:
        cases = pairs(data, corpus)
        measure(corpus, "first three turns", cases, lambda s: "\n".join(s.split("\n")[:3]))
        measure(corpus, "extractive", cases, summarizer(out, "extractive"))


def likelihood(data: Path, out: Path) -> None:
    name = "pointer, likelihood"
    lab = trained(data, "dialogsum", out / "likelihood", name, minutes=14, settings=LIKELIHOOD)
    show("dialogsum", name, lab.test(data / "dialogsum"))


def reinforcement(data: Path, out: Path) -> None:
    """Greedy search is what the reward is measured with, and it has no length to tune."""
    name, base = "pointer, then self-critical", out / "likelihood"
    options = {"minutes": 5, "base": str(base), "settings": {"reinforcement": 1}}
    lab = trained(data, "dialogsum", out / "reinforcement", name, **options)
    show("dialogsum", name, lab.test(data / "dialogsum"))
    for label, own in ("pointer, likelihood", Lab(base)), (name, lab):
        show("dialogsum", f"{label}, greedy", own.test(data / "dialogsum", decoder="greedy"))


def tweetsumm(data: Path, out: Path) -> None:
    name, base = "pointer, DialogSum first", str(out / "likelihood")
    lab = trained(data, "tweetsumm", out / "tweetsumm", name, minutes=2, base=base)
    show("tweetsumm", name, lab.test(data / "tweetsumm"))


def attention(data: Path, out: Path) -> None:
    """Both get two epochs, and the same search with nothing blocked and no bonus for length."""
    for is_on in True, False:
        name = f"intra-attention {'on' if is_on else 'off'}"
        settings = LIKELIHOOD | {"intra_attention": is_on, "epochs": 2}
        lab = trained(data, "dialogsum", out / f"attention-{is_on}", name, settings=settings)
        figures = lab.test(data / "dialogsum", decoder="greedy", settings=UNBLOCKED)
        show("dialogsum", f"{name}, greedy, unblocked", figures)


def published(data: Path, out: Path) -> None:
    cases = pairs(data, "tweetsumm")[:20]
    for model in "extractive", "google/flan-t5-small", "facebook/bart-large-cnn":
        measure("tweetsumm", model, cases, summarizer(out, model))


def reading(data: Path, out: Path) -> None:
    workspace = Workspace(out / "workspace")
    for corpus, count in READ.items():
        unread = pairs(data, corpus)
        drawn = [r for seed in (1, 2, 3) for r in random.Random(seed).sample(unread, count)]
        for seed in range(4, DRAW + 1):  # From the fourth on, a draw leaves out those before it.
            unread = [record for record in unread if record not in drawn]
            drawn = random.Random(seed).sample(unread, count)
        for record in drawn:
            print(f"\n## {record['id']} {record.get('subject', '')}")
            for message in record["messages"]:
                print(f"  {message['role']}>", *message["text"].split())
            print(workspace.summarize(record, model="extractive").summary)


PARTS = {
    part.__name__: part
    for part in (baselines, likelihood, reinforcement, tweetsumm, attention, published, reading)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, help="where to keep the models")
    args = parser.parse_args()
    print("corpus", "method", "cases", *COLUMNS, "words", "ms", sep=" | ")
    with tempfile.TemporaryDirectory() as folder:
        for name in args.parts:
            PARTS[name](args.data, args.out or Path(folder))


if __name__ == "__main__":
    main()
