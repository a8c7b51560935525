"""Time BLEU, METEOR and ROUGE-L beside their peers, and correlate every metric with ratings.

python benchmarks/metrics.py DATA [--pairs 50000] [--wordnet /usr/share/wordnet]
"""

import argparse
import gc
import json
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import nltk
import sacrebleu
from corpora import read
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer

import rejoinder
from rejoinder.metrics.scoring import METRIC_NAMES

SETS = ("convai2", "dailydialog", "empatheticdialogues")
TIMED = ["bleu-4", "meteor", "rouge-l"]
Pairs = tuple[list[str], list[str]]


class EnglishWordNet(WordNetCorpusReader):
    def map_wn(self, version: str | None = None) -> None:
        """Only other languages need this, and it would want a download."""


def varied_pairs(data: Path, size: int) -> Pairs:
    """Pair real messages with near copies or with others. No text comes twice."""
    files = data / "dailydialog" / "train.jsonl", data / "star" / "train.jsonl"
    chats = (chat for file in files for chat in read(file))
    texts = sorted({message.text for chat in chats for message in chat.messages})
    chance = random.Random(0)
    chance.shuffle(texts)
    seen, pairs = set(texts), []
    for text, other in pairwise(texts):
        kept, spare = chance.random(), other.split() or [""]
        words = (word if chance.random() < kept else chance.choice(spare) for word in text.split())
        if (changed := " ".join(words)) not in seen:
            seen.add(changed)
            pairs.append((changed, text))
        if len(pairs) == size:
            return [changed for changed, _ in pairs], [text for _, text in pairs]
    raise SystemExit(f"The data gives only {len(pairs):,} different pairs.")


def peers(pairs: Pairs, wordnet: Path) -> list[float]:
    """Each splits at spaces, which is the quickest that it offers."""
    both = list(zip(*pairs, strict=True))
    bleu = sacrebleu.corpus_bleu(pairs[0], [pairs[1]], tokenize="none", force=True).score / 100
    reader = EnglishWordNet(str(wordnet), SimpleNamespace())
    meteor = fmean(meteor_score([r.split()], h.split(), wordnet=reader) for h, r in both)
    scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=str.split))
    return [bleu, meteor, fmean(scorer.score(r, h)["rougeL"].fmeasure for h, r in both)]


def ours(pairs: Pairs, wordnet: Path) -> list[float]:
    scores = rejoinder.score(*pairs, TIMED, wordnet=wordnet, rouge_beta=1)
    return [scores[name].score for name in TIMED]


def speed(pairs: Pairs, wordnet: Path) -> None:
    def timed(name: str, scorer: Callable[[Pairs, Path], list[float]]) -> float:
        gc.freeze()  # Neither should pay for collecting among what was made before it ran.
        start, cpu_start = time.perf_counter(), time.process_time()
        scores = " | ".join(f"{score:.4f}" for score in scorer(pairs, wordnet))
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {scores} |")
        return cpu

    print(f"| {len(pairs[0]):,} pairs | Seconds | CPU seconds | {' | '.join(TIMED)} |")
    ratio = timed("sacrebleu, NLTK and rouge-score", peers) / timed("Rejoinder", ours)
    print(f"{ratio:.1f} times as fast, by CPU time\n")


def correlations(data: Path, wordnet: Path) -> None:
    vectors = next(data.glob("glove/*.gz"))
    files = [data / "grade" / f"{name}.jsonl" for name in SETS]
    results = [rejoinder.score(file, vectors=vectors, wordnet=wordnet) for file in files]

    def figure(r: float, p: float) -> str:
        return f"{r:.3f}".replace("-", "−") + "†" * (p > 0.05)

    print(f"| Pearson / Spearman | {' | '.join(SETS)} |")
    for name in METRIC_NAMES:
        found = (scores[name] for scores in results)
        cells = (
            f"{figure(s.pearson, s.pearson_p)} / {figure(s.spearman, s.spearman_p)}" for s in found
        )
        print(f"| `{name}` | {' | '.join(cells)} |")

    records = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    pairs = [r["hypothesis"] for r in records], [r["references"][0] for r in records]
    like_nltk = rejoinder.score(*pairs, ["meteor"], wordnet=wordnet, alignment="nltk")["meteor"]
    print(
        f"\nMETEOR on all {len(records):,}: {ours(pairs, wordnet)[1]:.4f} by default, "
        f"{like_nltk.score:.4f} with NLTK's alignment, {peers(pairs, wordnet)[1]:.4f} in NLTK"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, default=50_000)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # NLTK wants a list of names that Debian leaves out and METEOR never uses.
        wordnet = shutil.copytree(options.wordnet, Path(folder, "wordnet"))
        (wordnet / "lexnames").write_text("".join(f"{i} unused 0\n" for i in range(45)))
        nltk.data.path.append(folder)
        speed(varied_pairs(options.data, options.pairs), wordnet)
        correlations(options.data, wordnet)


if __name__ == "__main__":
    main()
