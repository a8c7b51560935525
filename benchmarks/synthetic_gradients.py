"""Measure synthetic gradients beside backpropagation: between layers, and across truncations.

    OMP_NUM_THREADS=1 python benchmarks/synthetic_gradients.py DATA [--parts digits abcd]

DATA holds abcd/. Times are CPU times.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rejoinder import Lab
from rejoinder.examples.turns import exchanges
from rejoinder.lab.generators import dialogues_in
from rejoinder.neural.models.language_model import LstmLm
from rejoinder.store.models import ModelStore

PARTS = "digits", "abcd"
WIDTHS = 256, 16
BETWEEN_LAYERS = {
    "true": {},
    "synthetic": {"gradients": "synthetic"},
    "conditioned": {"gradients": "conditioned"},
    # A synthesiser that learns nothing predicts zero, so the lower layers stay as they were drawn.
    "top-layer-only": {"gradients": "synthetic", "synthesiser_rate": 0},
}
SMALL = {"width": 64, "epochs": 2, "dropout": 0.1, "context_dropout": 0, "context_tokens": 100}
ACROSS_TIME = {
    "whole": {},
    "truncated": {"truncation": 3},
    "synthetic": {"truncation": 3, "gradients": "synthetic"},
    "conditioned": {"truncation": 3, "gradients": "conditioned"},
}


def digits(out: Path, seeds: Sequence[int]) -> None:
    print("width | gradients | test accuracy | lowest | highest | training s")
    for width in WIDTHS:
        for name, settings in BETWEEN_LAYERS.items():
            accuracies, start = [], time.process_time()
            for seed in seeds:
                lab = Lab(out / f"digits-{width}-{name}-{seed}")
                lab.train("classifier", "digits", seed=seed, settings=settings | {"width": width})
                accuracies.append(lab.test("digits")["accuracy"])
            seconds = (time.process_time() - start) / len(seeds)
            figures = np.mean(accuracies), min(accuracies), max(accuracies), seconds
            print(width, name, *(f"{figure:.1f}" for figure in figures), sep=" | ", flush=True)


def abcd(data: Path, out: Path, seeds: Sequence[int]) -> None:
    """With one seed, all start from the same weights and see the same batches."""
    print("seed | gradients | validation perplexity | test perplexity | training s")
    for seed in seeds:
        for name, own in ACROSS_TIME.items():
            lab, start = Lab(out / f"abcd-{name}-{seed}"), time.process_time()
            figures = lab.train(
                "lstm-lm", data, minutes=60, seed=seed, decoders=["beam"], settings=SMALL | own
            )
            seconds = time.process_time() - start
            both = figures["perplexity"], perplexity(lab, data / "test.jsonl")
            print(seed, name, *(f"{p:.2f}" for p in both), f"{seconds:.0f}", sep=" | ", flush=True)


def perplexity(lab: Lab, test: Path) -> float:
    """Return the figure of `lab test`, without the drafting and ranking that come with it."""
    model_store = ModelStore(lab.path)
    network = LstmLm.load(model_store.load(model_store.current()).part("generator"))
    contexts, replies = zip(*exchanges(dialogues_in(test)), strict=True)
    tokens = sum(len(network.tokenizer.encode(reply)) + 1 for reply in replies)
    return float(np.exp(-network.log_prob(contexts, replies).sum().item() / tokens))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", nargs="+", type=int, help="by default 5 for digits, 1 for abcd")
    parser.add_argument("--out", type=Path, help="a folder in which to keep the models")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = args.out or Path(folder)
        if "digits" in args.parts:
            digits(out, args.seeds or range(5))
        if "abcd" in args.parts:
            abcd(args.data / "abcd", out, args.seeds or [0])


if __name__ == "__main__":
    main()
