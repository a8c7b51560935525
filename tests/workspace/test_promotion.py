"""Comparing a retrained ranker with the current one, when few conversations are new or none."""

import numpy as np
import pytest
from support.helpers import changeable, chat, numbered, texts, trained, write

from rejoinder.sample import invent_history
from rejoinder.store import tables
from rejoinder.workspace.promotion import sign_test

ANSWERS = {
    "How can I pay my bill?": "You can pay on the billing page.",
    "Where is my parcel?": "Parcels leave our depot before noon.",
    "Can I return these boots?": "Returns are free for a month.",
    "Do you ship to Norway?": "We ship to all of Europe.",
    "Is gift wrapping free?": "Wrapping costs nothing at all.",
}
PAY = next(iter(ANSWERS))
RECORDS = numbered([chat(*pair) for pair in ANSWERS.items()] * 8)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("promotion"), RECORDS, model="bm25")


@pytest.fixture
def team(original, tmp_path):
    return changeable(original, tmp_path)


def rewrite(workspace, reply_to):
    """Change the stored replies under the same ids."""
    with workspace._folder.database().writing() as connection:
        connection.execute(tables.conversations.delete())
    asked = [(r["id"], r["messages"][0]["text"]) for r in RECORDS]
    workspace.conversations.add(*(chat(q, reply_to(q), id=id) for id, q in asked))


def test_a_model_of_a_damaged_history_stays_out_unless_forced(team):
    rewrite(team, lambda _: "This ticket was closed after the migration.")
    refused = team.train("bm25")
    assert refused.version is None and "lost most" in str(refused) and "--force" in str(refused)
    assert texts(team.suggest(PAY, model="bm25"))[0] == ANSWERS[PAY]
    assert team.train("bm25", force=True).version


@pytest.mark.slow
def test_a_worse_model_stays_out_with_no_new_conversations(tmp_path):
    workspace = trained(tmp_path, invent_history(120), model="bm25")
    refused = workspace.train("bm25", match="response")
    assert refused.version is None and not refused.comparison.is_held_out
    assert refused.comparison.new < refused.comparison.current


def test_the_same_training_and_a_few_more_conversations_take_over(team, tmp_path):
    same = team.train("bm25")
    assert same.version and (same.comparison.new, same.comparison.current) == (1, 1)
    team.import_files(write(tmp_path / "more.jsonl", [chat("Open today?", "Until six.")]))
    assert team.train("bm25").comparison.conversations == 41


def test_a_wholly_changed_policy_takes_over(team):
    rewrite(team, lambda question: f"Our partner now handles {question.split()[-1]}")
    assert team.train("bm25").version


def test_a_stricter_rule_takes_over_however_much_it_drops(team):
    team.conversations.add(*(chat(PAY, ANSWERS[PAY], id=f"more-{i}") for i in range(4)))
    assert (summary := team.train("bm25", min_customers=10)).version and summary.replies == 1


def test_a_training_after_most_is_forgotten_takes_over(team):
    team.conversations.add(*(chat(PAY, ANSWERS[PAY], id=f"more-{i}") for i in range(3)))
    team.conversations.add(
        *(
            chat(f"Question {word}?", f"Answer {word}.", id=f"{word}{i}", customer=f"Zed {name}")
            for word in ["red", "green", "blue", "pink", "grey", "brown", "white"]
            for i, name in enumerate(["Quarr", "Pell", "Ortiz"])
        )
    )
    team.train("bm25", force=True)
    team.forget(customer="Zed Quarr")
    assert (summary := team.train("bm25")).version and summary.replies == 5


@pytest.mark.parametrize(
    ("wins", "losses", "ties"), [(0, 0, 4), (1, 7, 2), (80, 120, 0), (9, 0, 0)]
)
def test_the_sign_test_is_the_binomial_test(wins, losses, ties):
    from scipy.stats import binom

    ours = np.repeat([1, -1, 0], [wins, losses, ties])
    assert sign_test(ours, 0 * ours) == pytest.approx(binom.cdf(wins, wins + losses, 0.5))
