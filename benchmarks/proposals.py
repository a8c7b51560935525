"""Print the top proposals for reading.

    python benchmarks/proposals.py DATA

DATA holds thunderbird/, redash/ and abcd/, each with train.jsonl and perhaps
articles.jsonl. With REJOINDER_ENCODER=none, all goes by words alone.
"""

import argparse
import tempfile
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

from rejoinder import Workspace
from rejoinder.core.template import Template

READ = 40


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


def report(corpus: Path, workspace: Workspace) -> None:
    start = time.perf_counter()
    workspace.templates.mine()
    proposals = workspace.templates.list(state="proposed")
    print(f"\n{corpus.name}: {len(proposals)} proposals in {time.perf_counter() - start:.1f} s")
    show(proposals[:READ])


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
