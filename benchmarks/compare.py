"""Compare models on a public corpus, or change one thing at a time in the default model.

    python benchmarks/compare.py DATA [--corpus abcd|star] [--models NAME ...] [--minutes M]
    python benchmarks/compare.py DATA [--corpus abcd|star] --ablation

Models learn from the corpus's train split and are measured on its test split. The tables are
Markdown. Each model's row is printed as soon as it is ready.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from corpora import read
from harness.reports import as_markdown

from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import largest
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.evaluation.comparison.results import sections
from rejoinder.evaluation.comparison.run import ComparedModel, ComparisonRun, EvaluationSet
from rejoinder.examples.history import History
from rejoinder.metrics.significance import bootstrap_interval
from rejoinder.ranking.smart_reply.network import Hyperparameters
from rejoinder.ranking.smart_reply.train import SmartReplyLearner
from rejoinder.replies.build.learning import learn
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.reply import Candidate
from rejoinder.workspace.evaluating import share_options, train_compared


class TopThree(Suggester):
    """Offers the likeliest replies, each on its own merit."""

    def choose(self, query, feedback):
        pool = query.model.pool
        own = np.where(query.weights > 0, query.logits[pool.wording_of], -np.inf)
        best = [i for i in largest(own, SHOWN) if own[i] > -np.inf]
        return [Candidate(pool.replies[i], float(np.exp(own[i] - own.max()))) for i in best]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(contest: ComparisonRun, exam: EvaluationSet, names: list[str], train: partial) -> None:
    for name in names:
        if entry := contest.add(name, partial(train, name), unwatched):
            listed = sections([entry], exam.candidate_count).values()
            row(name, *(f"{label} {cell}" for rows in listed for label, (cell,) in rows.items()))
        else:
            row(name, "failed")
    print(f"\n{as_markdown(contest.comparison())}")


def variants(history: History, options: TrainingOptions) -> Iterator[tuple[str, Suggester]]:
    """The default comes first. Those that need training are also tuned and calibrated afresh."""

    def learned(**changes: float) -> ReplyModel:
        learner = SmartReplyLearner(options, Hyperparameters(**changes))
        return learn(history, learner, options, unwatched)

    yield "Default", Suggester(default := learned())
    unbiased = replace(default.calibration, response_bias=0)
    yield "No response bias", Suggester(replace(default, calibration=unbiased))
    yield "Top three, not a set", TopThree(default)
    yield "No multi-feature loss", Suggester(learned(field_loss_weight=0))
    for batch in (32, 1024):
        label = f"Batches of {batch:,}, not {Hyperparameters().batch_size}"
        yield label, Suggester(learned(batch_size=batch))


def ablation(history: History, exam: EvaluationSet, options: TrainingOptions) -> None:
    row("Model", "Usable, %", "Change", f"Recall@1 of {exam.candidate_count}, %", "Change")
    row("---", *["---:"] * 4)
    default = None
    for label, suggester in variants(history, options):
        suggest, rank = partial(suggester.suggest, always=True), suggester.reply_set.model.rank
        answers = exam.predict(ComparedModel(label, suggest, rank, 0, 0), unwatched)
        hits = 100.0 * np.array([[a.is_useful for a in answers], [a.rank == 1 for a in answers]])
        default = hits if default is None else default
        cells = []
        for own, change in zip(hits, hits - default, strict=True):
            low, high = bootstrap_interval(change, groups=exam.groups, seed=options.seed)
            paired = f"{change.mean():+.1f} ({low:+.1f} to {high:+.1f})" if change.any() else "none"
            cells += [f"{own.mean():.1f}", "" if hits is default else paired]
        row(label, *cells)
    print(f"\n{len(exam.cases):,} cases. Brackets hold paired 95% intervals, by conversation.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", default="abcd", help="a folder in DATA: abcd or star")
    parser.add_argument("--models", nargs="+", default=[])
    parser.add_argument("--minutes", type=float, help="for fitting each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--conversations", type=int, help="learn from only the first N")
    parser.add_argument("--cases", type=int, help="measure on only N, drawn at random")
    parser.add_argument("--ablation", action="store_true")
    args = parser.parse_args()
    options = TrainingOptions(args.seed, args.minutes)
    names = share_options(args.models, options)
    earlier = read(args.data / args.corpus / "train.jsonl")[: args.conversations]
    latest, history = read(args.data / args.corpus / "test.jsonl"), History.of(earlier)
    if args.ablation:
        ablation(history, EvaluationSet.of(latest, args.cases, args.seed, line_up=100), options)
    else:
        exam = EvaluationSet.of(latest, args.cases, args.seed)
        train = partial(
            train_compared,
            conversations=earlier,
            history=history,
            options=options,
            progress=unwatched,
        )
        table(ComparisonRun(earlier, latest, exam, args.seed), exam, names, train)


if __name__ == "__main__":
    main()
