import pytest
from harness.reports import measure
from scipy.stats import binomtest
from support.helpers import chat, conversations, numbered, write

from rejoinder import InputError, Suggestion
from rejoinder.evaluation.suggestions import Interval, Share, cases, interval


@pytest.mark.parametrize(("hits", "size"), [(0, 7), (3, 10), (81, 263), (12, 12)])
def test_independent_cases_get_wilsons_interval(hits, size):
    ours = interval([[i < hits] for i in range(size)])
    peer = binomtest(hits, size).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(peer, abs=1e-4)


def test_cases_that_go_together_count_as_one():
    alone = [[i < 3] for i in range(10)]
    assert interval([hits * 8 for hits in alone]) == interval(alone)
    assert interval([]) == Interval(0, 1)


def test_each_figure_on_a_known_example():
    script = {
        "a": ("Returns take 30 days in all", "Returns take 14 days in all"),
        "b": ("Thank you!", "Thank you"),
        "c": ("Please restart the router", "Which model is it?"),
    }

    def suggest(request, always):
        question = request.messages[0].text
        return [Suggestion("", script[question][1], 0.5)] if always or question != "b" else []

    records = [chat(question, sent) for question, (sent, _) in script.items()]
    measures = measure(suggest, list(cases(conversations(records))))
    assert measures.close == measures.spoke == Share(2, 3)
    assert measures.close_without_pleasantries == Share(1, 2)
    assert measures.different_claim == measures.close_when_speaking == Share(1, 2)


@pytest.mark.parametrize("is_dated", [True, False])
def test_the_latest_conversations_are_held_out_whole(empty, tmp_path, is_dated):
    old = [chat("Hours?", "We open at nine.") for _ in range(16)]
    new = [chat("Hours?", "Closed until spring, sadly.") for _ in range(4)]
    if is_dated:
        for record in old + new:
            record["messages"][0]["time"] = f"2026-0{1 + (record in new)}-01T00:00:00Z"
    empty.import_files(write(tmp_path / "a.jsonl", numbered(new + old if is_dated else old + new)))
    report = empty.evaluate("tfidf")
    assert (report.trained_on, report.held_out) == (16, 4)
    assert report.measures.close == report.keyword_search.close == Share(0, 4)
    assert "0% (0 of 4)" in str(report)
    assert not (empty.path / "models").exists()


def test_too_few_conversations(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", numbered([chat("Hi", "Hello")] * 5)))
    with pytest.raises(InputError, match="Import more"):
        empty.evaluate()
