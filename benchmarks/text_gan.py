"""Train the text GAN on a small grammar, and with each loss on poems beside `lstm-lm`.

    python benchmarks/text_gan.py DATA [--parts PART ...] [--out DIR]

DATA holds tang-poems/, with train.txt and test.txt.
"""

import argparse
import random
import tempfile
from collections import Counter
from itertools import chain, count, islice
from pathlib import Path

import grammar

from rejoinder import Lab
from rejoinder.metrics.diversity import sample_figures
from rejoinder.metrics.settings import tokenizer

LOSSES = "gan", "lsgan", "wgan", "wgan-gp"
PARTS = "grammar", "baselines", "lstm-lm", *LOSSES
SAMPLES = 1000
SENTENCES = 10_000
CHARACTERS = 500
LSTM = {"vocabulary": 1500, "width": 64}  # enough pieces of bytes to spell each character with one


def written(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def shuffled_by_place(lines: list[list[str]], rng: random.Random) -> list[list[str]]:
    """Keep the lengths, and which tokens each place has at each length, but no tie between them."""
    alike = {length: [own for own in lines if len(own) == length] for length in {*map(len, lines)}}
    lengths = [len(line) for line in rng.choices(lines, k=SAMPLES)]
    return [[rng.choice(alike[length])[place] for place in range(length)] for length in lengths]


def on_grammar(out: Path, minutes: float, seed: int) -> None:
    rng = random.Random(seed)
    sentences = [grammar.sentence(rng) for _ in range(SENTENCES)]
    lab, lines = Lab(out / "grammar"), [sentence.split() for sentence in sentences]
    data = written(out / "grammar.txt", sentences)
    print(lab.train("text-gan", data, minutes=minutes, seed=seed))
    words = [*chain(*lines)]
    rows = {
        "random words": [" ".join(rng.choices(words, k=len(own))) for own in lines[:SAMPLES]],
        "random words for each place": [*map(" ".join, shuffled_by_place(lines, rng))],
        "wgan-gp": [answer["text"] for answer in lab.run(count=SAMPLES, seed=1)],
        "the grammar": [grammar.sentence(rng) for _ in range(SAMPLES)],
    }
    print("Writer | valid | distinct valid | of those, not in training | valid, by length")
    for name, samples in rows.items():
        valid = [*filter(grammar.is_valid, samples)]
        lengths = dict(sorted(Counter(len(sample.split()) for sample in valid).items()))
        counts = len({*valid}), len({*valid} - {*sentences})
        print(name, f"{len(valid) / SAMPLES:.1%}", *counts, lengths, sep=" | ")
    print(*rows["wgan-gp"][:8], sep="\n")


def common_lines(poems: Path) -> list[str]:
    """Keep the lines that the commonest characters can spell, so that the networks are small."""
    lines = (poems / "train.txt").read_text("utf-8").split()
    common = {character for character, _ in Counter(chain(*lines)).most_common(CHARACTERS)}
    return [line for line in lines if common.issuperset(line)]


def lstm_samples(lab: Lab) -> list[str]:
    settings = {"temperature": 1, "nucleus": 1}
    answers = (lab.run(decoder="sample", count=50, seed=s, settings=settings) for s in count())
    return [*islice((draft["text"] for (own,) in answers for draft in own["drafts"]), SAMPLES)]


def on_poems(part: str, poems: Path, out: Path, minutes: float, seed: int) -> None:
    lines, lab, rng = common_lines(poems), Lab(out / part), random.Random(seed)
    data = written(out / "poems.txt", lines)
    if part == "baselines":
        shuffled = shuffled_by_place([*map(list, lines)], rng)
        rows = {"training lines": rng.sample(lines, SAMPLES)}
        rows["random characters for each place"] = [*map("".join, shuffled)]
    elif part == "lstm-lm":
        print(lab.train(part, data, minutes=minutes, seed=seed, decoders=["sample"], settings=LSTM))
        rows = {part: lstm_samples(lab)}
    else:
        print(lab.train("text-gan", data, minutes=minutes, seed=seed, settings={"loss": part}))
        rows = {part: [answer["text"] for answer in lab.run(count=SAMPLES)]}
    split = tokenizer("spaces", lowercase=False)
    real = [*map(split, (poems / "test.txt").read_text("utf-8").split())]
    for name, samples in rows.items():
        figures = sample_figures([*map(split, samples)], real)
        cells = (f"{metric} {value:.3f}" for metric, value in figures.items())
        print(name, *cells, " ".join(rng.sample(samples, 3)), sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, help="a folder to keep the models in")
    parser.add_argument("--minutes", type=float, default=2, help="for each training")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = args.out or Path(folder)
        out.mkdir(parents=True, exist_ok=True)
        for part in args.parts:
            if part == "grammar":
                on_grammar(out, args.minutes, args.seed)
            else:
                on_poems(part, args.data / "tang-poems", out, args.minutes, args.seed)


if __name__ == "__main__":
    main()
