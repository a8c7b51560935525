"""What a model takes from who sent a reply, when, and in which paragraph."""

import random

from harness.voices import invent_voices
from support.helpers import chat, conversations, texts, trained

from rejoinder.evaluation.suggestions import cases, is_useful


def on(day, record):
    return record | {"messages": [m | {"time": f"{day}T09:00:00Z"} for m in record["messages"]]}


def test_each_agent_gets_their_own_wording(tmp_path):
    history = invent_voices(900)
    workspace = trained(tmp_path, history[:700])
    replayed = list(cases(conversations(history[700:])))

    def useful(agent):
        asked = [(chat(r.messages[0].text) | {"agent": agent(r)}, sent) for r, sent in replayed]
        return sum(is_useful(workspace.suggest(r, True), sent) for r, sent in asked) / len(asked)

    assert useful(lambda request: request.agent) >= useful(lambda request: None) + 0.10
    question = chat(history[0]["messages"][0]["text"])
    assert workspace.suggest(question | {"agent": "Nobody Known"}) == workspace.suggest(question)

    team = workspace.templates.mine(10)
    agent = history[0]["messages"][1]["author"]
    said = {m["text"] for c in history[:700] for m in c["messages"] if m.get("author") == agent}
    own = texts(workspace.templates.list(agent=agent))
    assert set(own) <= said
    assert set(own) - set(texts(team))
    assert workspace.templates.list(agent="Nobody Known") == workspace.templates.list()


def test_last_years_policy_fades_but_an_old_subject_keeps_its_answer(tmp_path):
    question, old, new = "Can I return it?", "You have 30 days.", "You have 60 days."
    records = [on("2025-01-10", chat(question, old))] * 60
    records += [on("2024-01-10", chat("Do you sell snow chains?", "Chains are in aisle two."))] * 9
    records += [on("2026-02-10", chat(question, new))] * 15
    workspace = trained(tmp_path, records)
    assert workspace.suggest(question)[0].text == new
    assert workspace.suggest("Do you sell snow chains?")[0].text == "Chains are in aisle two."


def test_an_email_is_built_from_recurring_paragraphs(tmp_path):
    steps = {
        "My tent leaks": ["Seal the seams with the tape provided.", "Dry it before packing."],
        "My stove is dead": ["Check that the gas valve is open.", "Then clean the jet."],
    }
    rng, records = random.Random(0), []
    for question, paragraphs in [*steps.items()] * 20:
        bespoke = " ".join("".join(rng.choices("abcdefghijk", k=6)) for _ in range(25))
        records.append(chat(question, "\n\n".join(["Hello,", bespoke, *paragraphs, "Thanks"])))
    workspace = trained(tmp_path, records)
    for question, (one, two) in steps.items():
        assert workspace.suggest(question)[0].text == one
        typed = f"Hello,\n\n{one}\n\n"
        assert workspace.suggest(chat(question, typed=typed))[0].text == typed + two
    mined = workspace.templates.mine()
    assert {t.text for t in mined if t.is_paragraph} == {p for ps in steps.values() for p in ps}


def test_typing_is_completed_to_fit_the_conversation(tmp_path):
    answers = {"Late parcel": "Please allow two more days.", "Torn bag": "Please send a photo."}
    workspace = trained(tmp_path, [chat(*pair) for pair in answers.items()] * 15)
    for question, answer in answers.items():
        assert workspace.suggest(chat(question, typed="Please "))[0].text == answer
    assert texts(workspace.suggest(chat("Late parcel", typed="Plaese sen"))) == [
        answers["Torn bag"]
    ]
