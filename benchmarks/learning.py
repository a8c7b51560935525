"""Measure ranking for each agent, learning from use, and new macros beside a trained model.

    python benchmarks/learning.py DATA

DATA holds abcd/ and star/.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from corpora import read
from harness.voices import invent_voices

from rejoinder import Workspace
from rejoinder.core.conversation import Conversation, Request
from rejoinder.core.feedback import Feedback
from rejoinder.evaluation.suggestions import cases, is_useful
from rejoinder.text.overlap import CLOSE, word_f1

Cases = list[tuple[Request, str]]
NEW_ANSWER = "That has changed: our partner now handles it, and their form is on the help page."
QUESTIONS, AGENTS, USES, MACROS = 12, 3, 10, 15


def trained(folder: Path, records: Iterable[dict[str, Any]]) -> Workspace:
    folder.mkdir()
    (folder / "history.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    workspace = Workspace(folder / "workspace")
    workspace.import_files(folder / "history.jsonl")
    workspace.train()
    return workspace


def copy_of(workspace: Workspace) -> Workspace:
    folder = tempfile.mkdtemp(dir=workspace.path.parent)
    return Workspace(shutil.copytree(workspace.path, folder, dirs_exist_ok=True))


def useful(workspace: Workspace, replayed: Cases) -> str:
    return f"{np.mean([is_useful(workspace.suggest(r, True), sent) for r, sent in replayed]):.1%}"


def agent_gain(name: str, workspace: Workspace, replayed: Cases) -> None:
    nameless = [(replace(request, agent="Unknown"), sent) for request, sent in replayed]
    team, own = useful(workspace, nameless), useful(workspace, replayed)
    print(f"{name}: usable {team} for an unknown agent, {own} for the real one", flush=True)


def steady_use(name: str, workspace: Workspace, replayed: Cases) -> None:
    """Feed every real reply back. Nothing has changed, so this should do no harm."""
    before, hits, workspace = useful(workspace, replayed), [], copy_of(workspace)
    for number, (request, sent) in enumerate(replayed):
        request = replace(request, agent=request.agent or f"agent-{number % 5}", id=f"{number}")
        shown = workspace.suggest(request, True)
        hits.append(is_useful(shown, sent))
        workspace.feedback(Feedback(request, "shown", tuple(s.id for s in shown), text=sent))
    print(f"{name}: usable {before} without feedback, {np.mean(hits):.1%} with", flush=True)


def changed_answers(workspace: Workspace, replayed: Cases) -> None:
    """Replace a common answer where it was given. Real customers word each request anew."""
    common = [sent for sent, _ in Counter(sent for _, sent in replayed).most_common(QUESTIONS)]
    others = random.Random(0).sample(replayed, 300)
    rows = []
    for old in common:
        asked = [request for request, sent in replayed if sent == old]
        asked = [r for r in asked if word_f1(workspace.suggest(r, True)[0].text, old) >= CLOSE]
        if len(asked) < USES + 5:
            continue
        elsewhere = [request for request, sent in others if word_f1(sent, old) < CLOSE]
        row = []
        for agents in (AGENTS, 1):
            team = copy_of(workspace)
            for use, request in enumerate(asked[:USES]):
                request = replace(request, agent=f"new-{use % agents}", id=f"new-{use}")
                team.feedback(Feedback(request, "shown", text=NEW_ANSWER))
            for requests in (asked[USES:], elsewhere):
                row.append(np.mean([team.suggest(r, True)[0].text == NEW_ANSWER for r in requests]))
        rows.append(row)
    several, astray, alone, _ = np.mean(rows, 0)
    print(
        f"After {USES} uses of a changed answer, for {len(rows)} questions, another agent has it "
        f"first in {several:.1%} of later cases and {astray:.1%} of unrelated ones; after one "
        f"agent's uses, in {alone:.1%}"
    )


def new_macros(folder: Path, history: list[Conversation], replayed: Cases) -> None:
    """Leave some canned replies out of the history, and add them as macros after training."""
    counts = Counter(m.text for c in history for m in c.messages if m.role == "agent")
    macros = random.Random(0).sample([text for text, _ in counts.most_common(150)[20:]], MACROS)

    def is_macro(text: str) -> bool:
        return any(word_f1(macro, text) >= CLOSE for macro in macros)

    left = (
        tuple(m for m in c.messages if m.role != "agent" or not is_macro(m.text)) for c in history
    )
    records = (replace(c, messages=own).to_record() for c, own in zip(history, left, strict=True))
    workspace = trained(folder, records)
    theirs = [case for case in replayed if case[1] in macros]
    rest = [case for case in replayed if not is_macro(case[1])]
    before = useful(workspace, theirs), useful(workspace, rest)
    for macro in macros:
        workspace.templates.add(macro, approve=True)
    after = useful(workspace, theirs), useful(workspace, rest)
    print(
        f"Adding {MACROS} unused macros takes usable from {before[0]} to {after[0]} in their "
        f"{len(theirs)} cases, and from {before[1]} to {after[1]} in the rest"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        folder, invented = Path(scratch), invent_voices(2000)
        later = list(cases([Conversation.from_record(record) for record in invented[1500:]]))
        agent_gain("Invented", trained(folder / "voices", invented[:1500]), later)
        for corpus in ("abcd", "star"):
            history = read(data / corpus / "train.jsonl")
            replayed = list(cases(read(data / corpus / "test.jsonl")))
            workspace = trained(folder / corpus, (c.to_record() for c in history))
            steady_use(corpus, workspace, replayed)
        agent_gain("star", workspace, replayed)
        changed_answers(workspace, replayed)
        new_macros(folder / "macros", history, replayed)


if __name__ == "__main__":
    main()
