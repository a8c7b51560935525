"""Make workspace.tar.xz: a workspace saved by the release 0f4a1c1, and what that answered.

git archive --prefix=release/ 0f4a1c1 src | tar x -C /tmp
PYTHONPATH=/tmp/release/src python tests/released/make.py
"""

import json
import tarfile
import tempfile
from dataclasses import asdict
from pathlib import Path

from rejoinder import Workspace
from rejoinder.neural.models import smart_reply
from rejoinder.sample import NEW_MESSAGES, invent_history

HERE = Path(__file__).parent
WRAP = "Can you gift wrap my order?"
CLOSED = "Are you closed on the bank holiday?"


def asking(text, **fields):
    return {"messages": [{"role": "customer", "text": text}], **fields}


def curate(workspace):
    templates = workspace.templates
    templates.mine(12)
    wash, charged, stock = (workspace.suggest(text, True)[0].id for text in NEW_MESSAGES[:3])
    templates.edit(wash, text="Wash it at 30°C, and never with softener.", by="Lea")
    templates.approve(charged, by="Lea")
    templates.block(stock, by="Lea")
    wrap = "Gift wrapping is free: tick the gift box at checkout."
    templates.add(wrap, title="Gift wrap", tags=["gifts"], inboxes=["shop"], by="Lea")
    templates.add("We are closed on bank holidays.", title="Bank holidays", by="Lea")
    escalation = templates.add("I am passing this to our safety team.", approve=True, by="Lea")
    workspace.rules.stop("injury", escalation=escalation.id, by="Lea")
    workspace.rules.block("enjoy the outdoors", by="Lea")
    workspace.rules.set(least_confidence=0.1, by="Lea")


def give_feedback(workspace):
    """Two agents prefer the third suggestion for a late parcel."""
    shown = [suggestion.id for suggestion in workspace.suggest("Where is my parcel?", True)]
    for number, agent in enumerate(["Tom Bell", "Sue Park"] * 2):
        request = asking("Where is my parcel?", id=f"live-{number}", agent=agent)
        workspace.feedback(request | {"outcome": "used", "shown": shown, "suggestion": shown[-1]})


def main(folder):
    assert not hasattr(Workspace, "answers"), "Put the release's source on PYTHONPATH."
    smart_reply.DIMENSIONS = 24  # in place of 192, which takes 4 MB. The format is the same.
    workspace, history = Workspace(folder / "released"), invent_history(120)
    (path := folder / "history.jsonl").write_text("".join(json.dumps(r) + "\n" for r in history))
    workspace.import_files(path)
    workspace.train()
    curate(workspace)
    workspace.forget(conversation=history[4]["id"])
    give_feedback(workspace)
    requests = [
        *map(asking, [*NEW_MESSAGES, "Where is my parcel?", "The stove burned my hand", CLOSED]),
        asking(WRAP, inbox="shop"),
        asking(WRAP, inbox="billing"),
        asking("Where is my parcel?", typed="Could you s"),
    ]
    outputs = {
        "token": asdict(workspace.tokens.add("Tom Bell")),
        "erased": history[4],
        "export": list(workspace.export()),
        "templates": [template.summary() for template in workspace.templates.list()],
        "rules": asdict(workspace.rules.show()),
        "suggestions": [[r, [asdict(s) for s in workspace.suggest(r)]] for r in requests],
    }
    (saved := folder / "outputs.json").write_text(json.dumps(outputs))
    with tarfile.open(HERE / "workspace.tar.xz", "w:xz", preset=9) as archive:
        archive.add(workspace.path, "released")
        archive.add(saved, saved.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
