"""Invented search sessions, in which earlier queries settle what an ambiguous one means."""

import random

# An ambiguous query, and for each of its senses: queries that lead to it, and the one that follows.
_SENSES = {
    "jaguar": [
        (
            ["used sports cars", "luxury saloon lease", "car insurance quote"],
            "jaguar dealer near me",
        ),
        (["rainforest animals", "big cats list", "amazon wildlife"], "jaguar habitat and diet"),
    ],
    "python": [
        (["learn to code", "scripting languages", "data science course"], "python tutorial"),
        (["pet reptiles", "largest snakes", "terrarium heating"], "python feeding guide"),
    ],
    "apple": [
        (["new laptop deals", "smartphone reviews", "tablet for drawing"], "apple store hours"),
        (["autumn desserts", "pastry dough", "fruit in season"], "apple pie recipe"),
    ],
    "mercury": [
        (["solar system map", "planets by size", "home telescope"], "mercury orbit length"),
        (["heavy metals in fish", "broken thermometer", "toxic waste"], "mercury poisoning signs"),
    ],
    "bass": [
        (["lake fishing spots", "best lures", "fishing licence"], "bass fishing tips"),
        (["start a band", "guitar amps", "music lessons"], "bass guitar tabs"),
    ],
}
_ASIDES = ["weather tomorrow", "train times", "news today", "pizza delivery", "currency rates"]


def invent_sessions(count: int, seed: int = 0) -> list[list[str]]:
    """Each ends with an ambiguous query and the next. Asides may come between it and its clues."""
    rng, sessions = random.Random(seed), []
    for ambiguous in rng.choices([*_SENSES], k=count):
        clues, following = rng.choice(_SENSES[ambiguous])
        earlier = rng.sample(clues, rng.randint(1, 2)) + rng.sample(_ASIDES, rng.randint(0, 2))
        rng.shuffle(earlier)
        sessions.append([*earlier, ambiguous, following])
    return sessions
