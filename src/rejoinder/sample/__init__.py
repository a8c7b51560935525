"""An invented support history and help centre for an outdoor shop, for the demo and the tests.

The wording is model-written and repeats far more than real conversations do, so no quality
figure may be quoted from it.
"""

import tomllib
import unicodedata
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

NEW_MESSAGES = (
    "My rain jacket is covered in mud, can I machine wash it?",
    "Hi, I'm Dana Whitfield. I think you charged my card twice.",
    "Is the Ridgeline tent in stock?",
    "Hola, mi paquete sigue sin llegar, ¿saben dónde está?",
    "Who painted the ceiling of the Sistine Chapel?",
)
"""Messages for the demo to answer. The last is off the subject."""

NEW_PROBLEM = "My stove clicks but won't light."
"""A message that past answers and an article help with, although no wording for it recurs."""

ARTICLE_SOURCE = "(sample)"

_Table = dict[str, Any]

_ROLES = ("customer", "agent", "note")
_COUNT = 400
_START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def invent_history(count: int = _COUNT, seed: int = 0) -> list[dict[str, Any]]:
    """Return `count` invented conversations, oldest first. A seed always gives the same ones."""
    rng = Random(seed)
    people, english, spanish = _load("people"), _load("english"), _load("spanish")
    clock = _START
    history = []
    for number, id in enumerate(sample_ids(count), 1):
        # A fixed rhythm keeps the Spanish share near 12% whatever the seed.
        language = english if number % 8 else spanish
        scenarios = list(language["scenarios"].values())
        (scenario,) = rng.choices(scenarios, [each.get("weight", 1) for each in scenarios])
        details = _invent_details(rng, people, language, clock)
        record: _Table = {"id": id}
        if rng.random() < 0.5:
            record["subject"] = rng.choice(scenario["subjects"]).format_map(details)
        record["tags"] = ["invented", scenario["tag"]]
        record["messages"] = []
        for role, wording in _choose_turns(rng, language, scenario):
            record["messages"].append(
                {
                    "role": role,
                    "text": wording.format_map(details),
                    "author": details["customer" if role == "customer" else "agent"],
                    "time": f"{clock:%Y-%m-%dT%H:%M:%SZ}",
                }
            )
            clock += timedelta(minutes=rng.randint(1, 15))
        history.append(record)
        clock += timedelta(minutes=rng.randint(30, 420))
    return history


def sample_fixes() -> list[dict[str, Any]]:
    """Return a few solved tickets whose fixes are worded differently each time."""
    return [
        {
            "id": f"sample-fix-{number}",
            "subject": ticket["subject"],
            "status": "solved",
            "tags": ["invented", "product"],
            "messages": [
                {
                    "role": _ROLES[turn % 2],
                    "text": text,
                    "author": ticket[_ROLES[turn % 2]],
                    "time": f"{ticket['time'] + turn * timedelta(minutes=10):%Y-%m-%dT%H:%M:%SZ}",
                }
                for turn, text in enumerate(ticket["messages"])
            ],
        }
        for number, ticket in enumerate(_load("fixes")["tickets"], 1)
    ]


def sample_articles() -> list[dict[str, Any]]:
    return [
        {"id": f"sample-{slug}", "url": f"https://help.example.com/{slug}", **fields}
        for slug, fields in _load("articles").items()
    ]


def sample_ids(count: int = _COUNT) -> list[str]:
    return [f"sample-{number:03}" for number in range(1, count + 1)]


@cache
def all_sample_ids() -> frozenset[str]:
    """Return the ids of all that the demo imports: the history and the fixes."""
    return frozenset([*sample_ids(), *(record["id"] for record in sample_fixes())])


def is_sample(conversation_id: str, tags: Collection[str]) -> bool:
    return conversation_id.startswith("sample-") and "invented" in tags


def _load(name: str) -> _Table:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def _choose_turns(rng: Random, language: _Table, scenario: _Table) -> list[tuple[str, str]]:
    """Follow one of the scenario's flows, and return each step's role and chosen wording."""
    steps = {
        name: (role, wordings)
        for table in (language, scenario)
        for role in _ROLES
        for name, wordings in table.get(role, {}).items()
    }
    flow = [
        step.removesuffix("?")
        for step in rng.choice(scenario["flows"]).split()
        if not step.endswith("?") or rng.random() < 0.5
    ]
    # A lone question and answer always gets an ending, so there are at least three messages.
    if len(flow) < 3 or rng.random() < 0.7:
        flow += rng.choice(language["endings"]).split()
    roles = [steps[name][0] for name in flow]
    texts = [rng.choice(steps[name][1]) for name in flow]
    replies = [index for index, role in enumerate(roles) if role == "agent"]
    texts[0] += rng.choice(language["customer_closings"])
    texts[replies[0]] = rng.choice(language["agent_greetings"]) + texts[replies[0]]
    texts[replies[-1]] += rng.choice(language["agent_closings"])
    return list(zip(roles, texts, strict=True))


def _invent_details(rng: Random, people: _Table, language: _Table, now: datetime) -> dict[str, str]:
    """Return the values for the placeholders, which hold for a whole conversation."""
    first, last = rng.choice(people["first_names"]), rng.choice(people["last_names"])
    agent = rng.choice(people["agents"])
    mailbox = unicodedata.normalize("NFKD", f"{first}.{last}").encode("ascii", "ignore").decode()
    due = now + timedelta(days=rng.randint(2, 5))
    # Month names come from the data because strftime's depend on the locale.
    month = language["months"][due.month - 1]
    return {
        "first": first,
        "customer": f"{first} {last}",
        "agent": agent,
        "agent_first": agent.split()[0],
        "email": f"{mailbox.lower()}@example.com",
        "address": f"{rng.randint(2, 980)} {rng.choice(people['streets'])}",
        "order": str(rng.randrange(40_000_000, 50_000_000)),
        "amount": f"${rng.randint(24, 289)}.{rng.choice(['00', '50', '95', '99'])}",
        "date": language["date_format"].format(day=due.day, month=month),
        "token": f"{rng.getrandbits(48):012x}",
        "item": rng.choice(language["items"]),
        "garment": rng.choice(language["garments"]),
    }
