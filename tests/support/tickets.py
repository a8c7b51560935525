"""An invented appliance maker's tickets and help centre, for the tests of past answers."""

import random
from datetime import date, timedelta

from rejoinder import Workspace
from support.helpers import chat

FIXES = {
    "kettle": (
        "My kettle is full of white limescale flakes.",
        "Boil equal parts of vinegar and water, leave it overnight, then rinse twice.",
    ),
    "toaster": (
        "The toaster lever will not stay down.",
        "Crumbs are blocking the magnet. Pull out the tray and shake it upside down.",
    ),
    "blender": (
        "The blender jug leaks around its base.",
        "Unscrew the blade unit and seat the rubber gasket flat in its groove.",
    ),
    "fridge": (
        "The fridge makes a loud humming noise.",
        "Level the front feet and keep a gap between the compressor and the wall.",
    ),
    "oven": (
        "The oven clock keeps flashing zeros.",
        "Hold both arrow keys for three seconds, then dial in the hour.",
    ),
    "dishwasher": (
        "The dishwasher leaves cloudy streaks on glasses.",
        "Top up the salt reservoir and raise the dose of polishing liquid.",
    ),
    "vacuum": (
        "The vacuum cleaner has lost suction.",
        "Wash the foam filter under a cold tap and let it dry for a day.",
    ),
    "iron": (
        "The iron spits brown stains on shirts.",
        "Flush the steam chamber over a sink with the purge valve open.",
    ),
    "grinder": (
        "The coffee grinder is jammed with beans.",
        "Twist off the hopper, lift the upper burr and brush the chute.",
    ),
    "mixer": (
        "The mixer whisk scrapes the bowl.",
        "Tilt the head back and turn the height screw a quarter anticlockwise.",
    ),
}
HELP = "https://help.example.com/kb"
FOREIGN = "Who won the cricket championship yesterday evening?"
_ASIDES = ["", " It began on Monday.", " It is quite new.", " Any ideas?", " This is annoying."]
_TIPS = ["", " That usually cures it.", " It takes a moment.", " No tools are needed."]


def ticket(id, *texts, day="2026-03-02", **fields):
    """A dated record, from a customer who wrote no other."""
    record = chat(*texts, id=id, **fields)
    for message in record["messages"]:
        message["time"] = f"{day}T09:00:00Z"
    record["messages"][0]["contact"] = f"{id}@example.com"
    return record


def one_of_each():
    return [ticket(topic, question, fix) for topic, (question, fix) in FIXES.items()]


def many(count, fixes=FIXES):
    """The topics take turns, one a day, in wordings that vary a little."""
    rng, topics = random.Random(0), [*fixes.items()]
    return [
        ticket(
            f"{topic}-{i}",
            question + rng.choice(_ASIDES),
            fix + rng.choice(_TIPS),
            day=date(2025, 1, 1) + timedelta(i),
        )
        for i in range(count)
        for topic, (question, fix) in [topics[i % len(topics)]]
    ]


def article(id, title, text, **fields):
    return {"id": id, "title": title, "url": f"{HELP}/{id}", "text": text, **fields}


def indexed(folder, records, articles=(), **options):
    """A workspace with the ranker that is quickest to train, since answers use none."""
    workspace = Workspace(folder / "workspace")
    workspace.conversations.add(*records)
    if articles:
        workspace.articles.add(articles)
    workspace.train("bm25", **options)
    return workspace


def sources(found):
    return [answer.conversation for answer in found.tickets]


def pages(found):
    return [match.id for match in found.articles]
