"""Check our beam search against Hugging Face's, and time ConvS2S with and without its cache.

OMP_NUM_THREADS=1 python benchmarks/search.py DATA --out DIR

DIR is that of benchmarks/generators.py, whose translation model is used.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from generators import current, split, trained
from torch import Tensor

from rejoinder.examples.turns import Turns
from rejoinder.neural.decoding.search import search
from rejoinder.neural.models.convs2s import ConvS2S
from rejoinder.neural.models.pretrained_lm import PretrainedLm

BEAM, MAX_TOKENS = 5, 20
Lists = list[list[tuple[int, ...]]]


def race(ways: dict[str, Callable[[Sequence[Turns]], Lists]], batches: list[list[Turns]]) -> None:
    """Run both ways on each batch in turn, and count the contexts whose whole lists agree."""
    seconds: Counter[str] = Counter()
    agreed, count = 0, sum(map(len, batches))
    for way in ways.values():
        way(batches[0][:1])
    for batch in batches:
        results = []
        for name, way in ways.items():
            start = time.perf_counter()
            results.append(way(batch))
            seconds[name] += time.perf_counter() - start
        agreed += sum(one == other for one, other in zip(*results, strict=True))
    times = ", ".join(f"{name} {1000 * spent / count:.1f} ms" for name, spent in seconds.items())
    print(f"Batches of {len(batches[0])}: {times} a context. Same lists: {agreed} of {count}.")


def ours(generator: Any, most_tokens: int, contexts: Sequence[Turns]) -> Lists:
    return [[h.tokens for h in own] for own in search(generator, contexts, BEAM, most_tokens)]


def theirs(network: PretrainedLm, contexts: Sequence[Turns]) -> Lists:
    end = network.tokenizer.end
    prompts = [[*network.stream(network.newest(c)), network.cue][::-1] for c in contexts]
    tokens, is_real = network.padded(prompts)
    rows = network.model.generate(
        input_ids=tokens.flip(1),
        attention_mask=is_real.flip(1).long(),
        do_sample=False,
        num_beams=BEAM,
        num_return_sequences=BEAM,
        length_penalty=0.0,
        min_new_tokens=1,
        max_new_tokens=MAX_TOKENS,
        eos_token_id=end,
        pad_token_id=end,
        suppress_tokens=list(network.tokenizer.unwritable),
    )[:, tokens.shape[1] :].tolist()
    cut = [tuple(row[: [*row, end].index(end)]) for row in rows]
    return [cut[start : start + BEAM] for start in range(0, len(cut), BEAM)]


class Recomputing:
    """Reads the source once, as the cached network does, but the whole prefix at every step."""

    def __init__(self, network: ConvS2S) -> None:
        self._network, self.tokenizer = network, network.tokenizer

    def start(self, contexts: Sequence[Turns]) -> tuple[Tensor, Any]:
        begun = self._network.begin([*map(self._network.newest, contexts)])
        nothing = torch.zeros(len(contexts), 0, dtype=torch.long)
        return self.step((begun, nothing), torch.full([len(contexts)], self._network.cue))

    def step(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        prefix = torch.cat([state[1], tokens[:, None]], 1)
        features, _ = self._network.advance(state[0], prefix)
        return self._network.predict(features[:, -1]), (state[0], prefix)

    def reorder(self, state: Any, rows: Tensor) -> Any:
        return self._network.reorder(state[0], rows), state[1][rows]


def batches_of(folder: Path, count: int, size: int) -> list[list[Turns]]:
    contexts = [case.context[-1:] for case in split(folder, "test")[:count]]
    return [contexts[start : start + size] for start in range(0, count, size)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    saved = current(trained("multi30k-convs2s", args.data, args.out).path)
    network = ConvS2S.load(saved.part("generator"))
    ways = {"cached": network, "recomputed": Recomputing(network)}
    for count, size in ((50, 1), (192, 32)):
        batches = batches_of(args.data / "multi30k", count, size)
        race({name: partial(ours, way, 50) for name, way in ways.items()}, batches)

    unused = network.tokenizer
    gpt = PretrainedLm.fresh(unused, PretrainedLm.defaults, "distilbert/distilgpt2")
    for count, size in ((12, 1), (24, 8)):
        batches = batches_of(args.data / "dailydialog", count, size)
        race({"ours": partial(ours, gpt, MAX_TOKENS), "generate": partial(theirs, gpt)}, batches)


if __name__ == "__main__":
    main()
