"""Measure past answers and articles on the test splits, beside keyword search.

    python benchmarks/answers.py DATA

DATA holds thunderbird/, redash/ and abcd/, each with train.jsonl, test.jsonl and perhaps
articles.jsonl.
"""

import argparse
import re
import tempfile
from functools import cache
from pathlib import Path

from corpora import read

import rejoinder
from rejoinder.answers.finder import AnswerModel, Finder
from rejoinder.answers.measuring import measure
from rejoinder.core.conversation import Request
from rejoinder.core.progress import unwatched
from rejoinder.core.rules import DEFAULT_PRIVACY
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import ImportedConversations
from rejoinder.workspace.indexing import build, choose_encoder


def report(corpus: Path, path: Path) -> None:
    workspace, folder = rejoinder.Workspace(path), Folder(path)
    workspace.import_files(corpus / "train.jsonl")
    if (articles := corpus / "articles.jsonl").exists():
        workspace.articles.import_files(articles)
    history, test = [*ImportedConversations(folder)], read(corpus / "test.jsonl")
    default = choose_encoder(folder).encoder
    default.encode = cache(default.encode)  # Each case is asked several times.
    for name, encoder in ("words and meaning", default), ("words", None):
        finder = build(folder, history, encoder, DEFAULT_PRIVACY, unwatched).finder
        measured = measure(finder, test, unwatched)
        print(
            f"{corpus.name}, {measured.spoke.of:,} cases, by {name}:", *measured.lines(), sep="\n"
        )
        if finder.articles:
            alone = Finder(AnswerModel(), finder.articles, encoder)
            cold = measure(alone, test, unwatched).found
            print(f"With no history: first {cold.article_first}, in three {cold.article_in_three}.")
        if corpus.name == "abcd":
            first_questions(finder)


def first_questions(finder: Finder) -> None:
    """Count the plain questions whose answer is among the three shown, with silence on."""
    lines = Path(__file__).with_name("first_questions.txt").read_text().splitlines()[1:]
    missed = []
    for question, fact in (line.split(" | ") for line in lines):
        shown = finder.answers(Request.of(question)).tickets
        if not any(re.search(fact, answer.text, re.I | re.S) for answer in shown):
            missed.append(question)
    print(f"First questions answered: {len(lines) - len(missed)} of {len(lines)}. Not:", *missed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["thunderbird", "redash", "abcd"])
    args = parser.parse_args()
    for name in args.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            report(args.data / name, Path(scratch))


if __name__ == "__main__":
    main()
