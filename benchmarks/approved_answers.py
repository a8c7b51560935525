"""Measure what approving the most asked proposals, unread, does to the suggestions.

    python benchmarks/approved_answers.py DATA

DATA holds abcd/ and thunderbird/, each with train.jsonl and test.jsonl.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import numpy as np
from corpora import read

from rejoinder import Workspace
from rejoinder.answers.finder import AnswerModel
from rejoinder.answers.lexical import CLOSE_COSINE, BagsOfWords
from rejoinder.answers.measuring import suggested_fixes
from rejoinder.core.conversation import Conversation, Message, Request
from rejoinder.core.template import Template
from rejoinder.text.overlap import CLOSE, f1
from rejoinder.text.sameness import Wording
from rejoinder.workspace.folder import ANSWERS, Folder

APPROVED = 200
GREETING = Message("agent", "Hello, how can I help you today?")


def report(workspace: Workspace, name: str, test: list[Conversation]) -> None:
    workspace.templates.mine()
    proposed = workspace.templates.list(state="proposed")[:APPROVED]
    print(f"{name}, before: {usefulness(workspace, test)}")
    workspace.templates.approve(*(template.id for template in proposed))
    print(f"With {len(proposed)} approved: {usefulness(workspace, test)}")
    if name == "abcd":
        first_questions(workspace)
    else:
        openings(workspace, proposed, test)


def usefulness(workspace: Workspace, test: list[Conversation]) -> str:
    hits, seconds = [], []
    for conversation in test:
        messages = conversation.messages
        for i in range(1, len(messages)):
            if (messages[i - 1].role, messages[i].role) == ("customer", "agent"):
                start = time.process_time()
                shown = workspace.suggest(Request(messages[:i], conversation.subject), always=True)
                seconds.append(time.process_time() - start)
                real = Wording(messages[i].text).words
                hits.append(any(f1(Wording(s.text).words, real) >= CLOSE for s in shown))
    index = AnswerModel.load(Folder(workspace.path).model_store(ANSWERS).load_current()).index
    return (
        f"usable {mean(hits):.1%} of {len(hits):,}, median {1000 * median(seconds):.2f} ms; "
        f"with silence on, held the fix in {suggested_fixes(workspace.suggest, 0, index, test)}"
    )


def first_questions(workspace: Workspace) -> None:
    """Count the plain questions whose answer is among the suggestions, with silence on."""
    lines = Path(__file__).with_name("first_questions.txt").read_text().splitlines()[1:]
    for label, before in ("as a first message", ()), ("after a greeting", (GREETING,)):
        missed = []
        for question, fact in (line.split(" | ") for line in lines):
            shown = workspace.suggest(Request((*before, Message("customer", question))))
            if not any(re.search(fact, suggestion.text, re.I | re.S) for suggestion in shown):
                missed.append(question)
        print(f"Answered {label}: {len(lines) - len(missed)} of {len(lines)}. Not:", *missed)


def openings(workspace: Workspace, approved: list[Template], test: list[Conversation]) -> None:
    """Count the new tickets that get an approved answer, and those where an agent said the like."""
    rows = {template.id: row for row, template in enumerate(approved)}
    said = ["\n".join(m.text for m in c.messages if m.role == "agent") for c in test]
    bags = BagsOfWords.of([*(template.text for template in approved), *said])
    hits = []
    for i, conversation in enumerate(test, len(approved)):
        shown = workspace.suggest(Request(conversation.messages[:1], conversation.subject))
        if own := [rows[suggestion.id] for suggestion in shown if suggestion.id in rows]:
            hits.append(bags.cosines_with(np.array(own), i).max() >= CLOSE_COSINE)
    print(f"Tickets that get one: {len(hits)} of {len(test)}. Close to the real one: {sum(hits)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["abcd", "thunderbird"])
    args = parser.parse_args()
    for name in args.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            workspace = Workspace(scratch)
            workspace.import_files(args.data / name / "train.jsonl")
            workspace.train()
            report(workspace, name, read(args.data / name / "test.jsonl"))


if __name__ == "__main__":
    main()
