"""The report's problems, from a history that is small enough to read."""

import json
from dataclasses import asdict
from datetime import date, timedelta

import numpy as np
import pytest
from support.helpers import changeable, chat, conversations, trained

from rejoinder.answers.encoder import Vectors, digest
from rejoinder.evaluation.page import page
from rejoinder.privacy.rare_words import RareWords
from rejoinder.templates import tickets
from rejoinder.templates.tickets import group_tickets

ENGRAVING = "We engrave rings within five working days, in script or block letters."
VOUCHERS = "Gift vouchers are sold online, arrive by email, and stay valid for two years."
TOPICS = {
    ("Can you engrave a ring?", "Is ring engraving possible?"): ENGRAVING,
    ("Do you sell gift vouchers?", "Where do I buy gift vouchers?"): VOUCHERS,
    (
        "My necklace clasp broke",
    ): "Post the necklace back, and our workshop replaces the clasp free.",
    (
        "¿Cuánto tarda el envío a Madrid?",
    ): "El envío a Madrid tarda tres días laborables por correo.",
}
DETAILS = "Zorblat", "48151623", "ana.ruiz", "quixville"


def dated(record, day):
    record["messages"][0]["time"] = f"{date(2026, 1, 1) + timedelta(day)}T10:00:00Z"
    return record


@pytest.fixture(scope="module")
def jeweller(tmp_path_factory):
    records = [
        dated(chat(asked[week % len(asked)], answer), 7 * week + day)
        for week in range(12)
        for day, (asked, answer) in enumerate(TOPICS.items())
    ]
    private = "Can you engrave a ring for quixville? Zorblat, ana.ruiz@example.com, order 48151623."
    records.append(dated(chat(private, f"Hello Zorblat. {ENGRAVING} Enjoy quixville!"), 81))
    records += (dated(chat("The checkout page crashes"), 83) for _ in range(9))
    workspace = trained(tmp_path_factory.mktemp("jeweller"), records, model="tfidf")
    workspace.articles.add({"id": "gifts", "title": "Gift vouchers", "text": VOUCHERS})
    workspace.articles.add({"id": "care", "title": "Cleaning silver", "text": "Use a soft cloth."})
    workspace.evaluate("tfidf")
    return workspace


def about(workspace, word):
    (problem,) = (p for p in workspace.report().problems if word in p.title)
    return problem


def test_tickets_are_grouped_with_their_volume_trend_and_cover(jeweller):
    words = "ring", "vouchers", "clasp", "envío", "checkout"
    found = [about(jeweller, word) for word in words]
    assert len(jeweller.report().problems) == len(words)
    assert [(p.count, p.covered_by, bool(p.surge)) for p in found] == [
        (13, "past answers", False),
        (12, "article", False),
        (12, "past answers", False),
        (12, "past answers", False),
        (9, "nothing", True),
    ]
    assert (found[0].answers[0].text, found[1].article.id) == (ENGRAVING, "gifts")
    assert found[2].trend.counts == (1,) * 12
    first, *others = jeweller.report().questions
    assert (first.text, first.count, len(first.examples)) == ("The checkout page crashes", 9, 5)
    assert len(others) == 3


def test_no_customers_details_are_in_the_report(jeweller):
    report = jeweller.report()
    assert "c48" in {example.conversation for example in report.examples}
    for text in json.dumps(asdict(report)), page(report):
        assert [detail for detail in DETAILS if detail in text] == []


def test_the_saved_report_follows_the_leads_decisions(jeweller, tmp_path):
    workspace = changeable(jeweller, tmp_path)
    proposal = workspace.templates.from_answer(about(workspace, "ring").answers[0].id)
    assert about(workspace, "ring").proposal == proposal.id
    workspace.templates.approve(proposal.id)
    ring = about(workspace, "ring")
    assert (ring.covered_by, ring.template.id, ring.proposal) == ("template", proposal.id, None)
    workspace.templates.block(proposal.id)
    ring = about(workspace, "ring")
    assert (ring.covered_by, ring.proposal) == ("past answers", None)

    article = {"id": about(workspace, "checkout").article_id, "title": "Paying", "text": "Reload."}
    workspace.articles.add(article)
    workspace.articles.remove("gifts")
    assert about(workspace, "checkout").article.title == "Paying"
    assert about(workspace, "vouchers").covered_by == "past answers"


def test_a_macro_covers_the_problem_that_it_answers_and_no_other(jeweller, tmp_path):
    workspace = changeable(jeweller, tmp_path)
    macro = workspace.templates.add(ENGRAVING, title="Engraving")
    workspace.templates.add("Which necklace clasp broke, and when?", approve=True)
    problems = workspace.evaluate("tfidf").problems
    assert [(p.count, p.template.id) for p in problems if p.template] == [(13, macro.id)]


def test_old_tickets_join_the_problems_that_the_latest_form(monkeypatch):
    monkeypatch.setattr(tickets, "MAX_CLUSTERED", 6)
    questions = ["Who founded the company?", *["无法登录我的账户", "My parcel is late"] * 10]
    groups = group_tickets(questions, Vectors.of(questions, {}))
    assert sorted(map(sorted, groups)) == [[*range(1, 21, 2)], [*range(2, 21, 2)]]


def test_a_language_that_the_encoder_does_not_know_is_not_one_problem():
    english = ["My parcel is late", "The ring is too small"]
    spanish = ["¿Dónde está mi reembolso?", "No puedo entrar con la contraseña"]
    rows = [[127, 0, 0, 0], [0, 127, 0, 0], [0, 0, 127, 30], [0, 0, 127, -30]]
    known = dict(zip(map(digest, english + spanish), np.array(rows), strict=True))
    questions = english * 40 + spanish * 15
    groups = group_tickets(questions, Vectors.of(questions, known))
    assert sorted(map(len, groups)) == [15, 15, 40, 40]


def test_words_are_hidden_unless_enough_customers_or_the_public_know_them():
    history = conversations([chat("Kettle by Blorf Quux")] * 3 + [chat("kettle")] * 2)
    rare = RareWords(history, [*"aaabc"], 3, ["descaling"])
    assert (
        rare.hidden("Descaling the Blorf Quux kettle, [name]") == "Descaling the … kettle, [name]"
    )
