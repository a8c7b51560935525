"""Print the top proposals for reading, and measure what approving them unread does on ABCD.

    python benchmarks/proposals.py DATA

DATA holds thunderbird/, redash/ and abcd/, each with train.jsonl, test.jsonl and perhaps
articles.jsonl. With REJOINDER_ENCODER=none, all goes by words alone.
"""

import argparse
import re
import tempfile
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

from corpora import read

from rejoinder import Workspace
from rejoinder.core.conversation import Conversation
from rejoinder.core.template import Template
from rejoinder.evaluation.suggestions import cases, is_useful

READ, APPROVED = 40, 200


def trained(corpus: Path, path: Path) -> Workspace:
    workspace = Workspace(path)
    workspace.import_files(corpus / "train.jsonl")
    if (articles := corpus / "articles.jsonl").exists():
        workspace.articles.import_files(articles)
    workspace.train()
    return workspace


def show(proposals: Sequence[Template]) -> None:
    for place, template in enumerate(proposals, 1):
        problem = template.problem
        print(f"\n{place}. {template.title}")
        print(
            f"Asked {problem.asked} times, {problem.asked_lately} lately. "
            f"Article: {problem.article}. Disagreements: {len(problem.disagreements)}."
        )
        print(textwrap.indent(template.text, "    "))


def measure(workspace: Workspace, test: Sequence[Conversation]) -> str:
    """Ask the first questions with silence on, and replay the test split with it off."""
    lines = Path(__file__).with_name("first_questions.txt").read_text().splitlines()[1:]
    missed = [
        question
        for question, fact in (line.split(" | ") for line in lines)
        if not any(re.search(fact, s.text, re.I | re.S) for s in workspace.suggest(question))
    ]
    useful = [is_useful(workspace.suggest(request, True), sent) for request, sent in cases(test)]
    return (
        f"useful {sum(useful) / len(useful):.1%} of {len(useful):,}; first questions answered: "
        f"{len(lines) - len(missed)} of {len(lines)}. Not: {' '.join(missed)}"
    )


def report(corpus: Path, workspace: Workspace) -> None:
    start = time.perf_counter()
    workspace.templates.mine()
    proposals = workspace.templates.list(state="proposed")
    print(f"\n{corpus.name}: {len(proposals)} proposals in {time.perf_counter() - start:.1f} s")
    show(proposals[:READ])
    if corpus.name == "abcd":
        test = read(corpus / "test.jsonl")
        print("\nBefore approving:", measure(workspace, test))
        workspace.templates.approve(*(template.id for template in proposals[:APPROVED]))
        print(f"\nAfter approving the first {APPROVED}:", measure(workspace, test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["thunderbird", "redash", "abcd"])
    args = parser.parse_args()
    for name in args.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            report(args.data / name, trained(args.data / name, Path(scratch)))


if __name__ == "__main__":
    main()
