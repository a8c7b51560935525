"""An invented history in which agents give the same answers, each in words of their own."""

from random import Random
from typing import Any

_ITEMS = ("tent", "stove", "jacket", "backpack", "lantern")
_AGENTS = 12
_OWN_WORDING = 0.8  # how often an agent keeps to theirs
_ANSWERS = {
    ("Where is my {}?", "My {} has not arrived", "Still waiting for the {} I ordered"): (
        "Parcels usually take five working days.",
        "Delivery can need up to a week at the moment.",
        "Please look at the tracking page in your account.",
        "Couriers are running slow, so allow a little longer.",
        "Shipping normally lasts about one week.",
        "Which postcode was it going to?",
    ),
    ("Can I return the {}?", "I want to send my {} back", "How do returns work for a {}?"): (
        "Returns are free within a month.",
        "Just print the label and drop it at any post office.",
        "Anything unused may go back to us.",
        "Fill in the form that came inside the box.",
        "Our shops take items back with a receipt.",
        "Is it still in its original packaging?",
    ),
    ("My {} is broken", "The {} came damaged", "There is a fault with my new {}"): (
        "Could you send a photo of the damage?",
        "Faults are covered by a two-year warranty.",
        "Please describe what exactly went wrong.",
        "Our workshop repairs these without charge.",
        "A picture would help me see the problem.",
        "When did you first notice it?",
    ),
    ("How do I clean my {}?", "Can the {} be washed?", "My {} is dirty, what now?"): (
        "Use lukewarm water and a soft brush.",
        "A damp cloth with mild soap is best.",
        "Care instructions are printed on the tag.",
        "Rinse by hand, then leave to dry in shade.",
        "Avoid machines and strong detergents.",
        "Wipe it down after every trip.",
    ),
}


def invent_voices(count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Return `count` conversations of one question and one answer."""
    rng = Random(seed)
    habits = [{key: rng.choice(own) for key, own in _ANSWERS.items()} for _ in range(_AGENTS)]
    history = []
    for number in range(count):
        agent, questions = rng.randrange(_AGENTS), rng.choice([*_ANSWERS])
        keeps_to_it = rng.random() < _OWN_WORDING
        answer = habits[agent][questions] if keeps_to_it else rng.choice(_ANSWERS[questions])
        messages = [
            {"role": "customer", "text": rng.choice(questions).format(rng.choice(_ITEMS))},
            {"role": "agent", "text": answer, "author": f"agent-{agent}"},
        ]
        history.append({"id": f"voices-{number}", "tags": ["invented"], "messages": messages})
    return history
