"""The differentiable neural computer beside an LSTM of as many weights, and beside PyPI's `dnc`.

    OMP_NUM_THREADS=1 python benchmarks/dnc.py DATA

DATA holds babi/en-10k/. The part `speed` needs `pip install --no-deps dnc==1.1.0` (MIT), whose
other requirement, flann, serves only its sparse models. Each LSTM trains as long as its DNC did.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median

import torch

from rejoinder import Lab
from rejoinder.lab.dnc_model import Dnc, Sizes, count_weights

PARTS = "copy", "recall", "babi", "speed"
TRIALS = {  # the lengths and slots to test at
    "copy": [(10, 16), (20, 16), (20, 32), (40, 64)],
    "recall": [(6, 32), (12, 64)],
}
TIMED = [  # sizes, rows and steps
    (Sizes(hidden=64, slots=16, width=16, read_heads=2), 16, 21),
    (Sizes(hidden=128, slots=64, width=32, read_heads=4), 16, 41),
    (Sizes(hidden=256, slots=256, width=64, read_heads=4), 2, 41),
]
CHANNELS, ROUNDS = 9, 21


def trained(
    data: str | Path, folder: Path, seed: int, minutes: float | None = None
) -> Iterator[tuple[str, Lab]]:
    dnc, lstm = Lab(folder / "dnc"), Lab(folder / "lstm")
    print(figures := dnc.train("dnc", data, seed=seed, device="cpu", minutes=minutes))
    yield "DNC", dnc
    plain, minutes = {"memory": False, "epochs": 10**6}, figures["seconds"] / 60
    print(lstm.train("dnc", data, seed=seed, device="cpu", minutes=minutes, settings=plain))
    yield "LSTM", lstm


def generated(task: str, folder: Path, seed: int) -> None:
    for name, lab in trained(task, folder, seed):
        trials = [{"length": length, "slots": slots} for length, slots in TRIALS[task]]
        if name == "LSTM":
            trials = [{"length": length} for length in dict(TRIALS[task])]
        for settings in trials:
            figures = lab.test(task, settings=settings)
            errors = f"bits {figures['bit_error']}%", f"sequences {figures['sequence_error']}%"
            print(task, name, settings, *errors, sep=" | ", flush=True)


def babi(data: Path, folder: Path, seed: int) -> None:
    task = data / "babi/en-10k/qa1_single-supporting-fact"
    for name, lab in trained(f"{task}_train.txt", folder, seed, minutes=5):
        print("bAbI task 1", name, f"{lab.test(f'{task}_test.txt')['error']}%", sep=" | ")


def timed_step(forward: Callable[[], torch.Tensor], optimizer: torch.optim.Optimizer) -> float:
    start, logits = time.perf_counter(), forward()
    targets = torch.rand_like(logits).round()
    optimizer.zero_grad()
    torch.nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
    optimizer.step()
    return 1000 * (time.perf_counter() - start)


def speed(sizes: Sizes, rows: int, steps: int) -> None:
    torch.manual_seed(0)
    inputs, ours = torch.randn(rows, steps, CHANNELS).sign(), Dnc(CHANNELS, CHANNELS, sizes)
    theirs = import_module("dnc").DNC(
        CHANNELS,
        sizes.hidden,
        num_hidden_layers=1,
        nr_cells=sizes.slots,
        cell_size=sizes.width,
        read_heads=sizes.read_heads,
    )
    pair = [
        partial(timed_step, lambda: ours(inputs), torch.optim.Adam(ours.parameters())),
        partial(timed_step, lambda: theirs(inputs)[0], torch.optim.Adam(theirs.parameters())),
    ]
    own, other = map(median, zip(*([step() for step in pair] for _ in range(ROUNDS)), strict=True))
    print(f"{sizes}, {rows} rows of {steps} steps")
    print(f"  weights: {count_weights(ours):,} ours, {count_weights(theirs):,} theirs")
    print(f"  median step: {own:.1f} ms ours, {other:.1f} ms theirs, ratio {own / other:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--out", type=Path, help="a folder to keep the models in")
    args = parser.parse_args()
    sys.path.remove(str(Path(__file__).resolve().parent))  # This file has the peer's name.
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts:
            if part == "speed":
                for timed in TIMED:
                    speed(*timed)
                continue
            for seed in args.seeds:
                measure = partial(babi, args.data) if part == "babi" else partial(generated, part)
                measure((args.out or Path(scratch)) / f"{part}-{seed}", seed)


if __name__ == "__main__":
    main()
