import json
import subprocess
import sys
from dataclasses import replace

import pytest
from harness.reports import as_markdown
from support.comparing import CONVERSATIONS, answering, compared, oracle
from support.helpers import chat, conversations, invoke, numbered, write

from rejoinder import Workspace
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.options import TrainingOptions
from rejoinder.evaluation.comparison.results import Estimate, with_significance
from rejoinder.evaluation.comparison.run import EvaluationSet
from rejoinder.evaluation.page import comparison_page
from rejoinder.sample import invent_history
from rejoinder.text.tokens import words
from rejoinder.workspace.evaluating import share_options
from rejoinder.workspace.models import WORKSPACE_MODELS


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    workspace = Workspace(folder / "workspace")
    workspace.import_files(write(folder / "history.jsonl", numbered(invent_history(80))))
    return workspace


@pytest.fixture(scope="module")
def comparison():
    return compared(oracle("oracle"), answering("parrot", "Thanks for waiting"))


def test_the_candidates_have_the_real_reply_once_and_are_seeded():
    held_out = CONVERSATIONS + conversations([chat("Hi", "THANKS!"), chat("Hi", "thanks")] * 40)
    drawn = EvaluationSet.of(held_out, 50, seed=3)
    assert drawn == EvaluationSet.of(held_out, 50, seed=3) != EvaluationSet.of(held_out, 50, seed=4)
    assert (len(drawn.cases), drawn.candidate_count) == (50, 10)
    assert len({case.correct for case in drawn.cases}) > 5
    for case in drawn.cases:
        same = [i for i, text in enumerate(case.candidates) if words(text) == words(case.sent)]
        assert same == [case.correct]


def test_a_perfect_model_scores_one_and_ties_lose(comparison):
    best, worst = (entry.measures for entry in comparison.entries)
    for key in ("useful", "recall@1", "recall@5", "bleu-2", "rouge-l", "greedy-matching"):
        assert (best[key].value, best[key].standing) == (pytest.approx(1), "best")
        assert (worst[key].value, worst[key].standing) == (pytest.approx(0), "behind")
    assert worst["distinct-1"].value == pytest.approx(1 / 40)
    assert all(e.low <= e.value <= e.high for own in (best, worst) for e in own.values())


def test_a_small_gap_is_not_significant():
    entries = compared(oracle("all"), oracle("most", misses=2), oracle("half", misses=20)).entries
    assert [(e.measures["useful"].value, e.measures["useful"].standing) for e in entries] == [
        (1, "best"),
        (0.95, "level"),
        (0.5, "behind"),
    ]


def test_more_rivals_need_stronger_evidence():
    def last(count):
        estimates = {str(i): Estimate(-i, -i, -i) for i in range(count)}
        return with_significance(estimates, lambda model, best: 0.03)[str(count - 1)].standing

    assert (last(2), last(3)) == ("behind", "level")


def test_too_few_different_replies_give_no_recall_that_is_sure_to_be_perfect():
    few = compared(oracle("oracle"), held_out=CONVERSATIONS[:3])
    assert [key for key in few.entries[0].measures if "recall" in key] == ["recall@1", "recall@2"]
    assert "Recall@1 of 3" in str(few)


def test_a_model_that_says_nothing_scores_nothing():
    (entry,) = compared(answering("mute")).entries
    assert {estimate.value for estimate in entry.measures.values()} == {0}


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_the_table_fits_a_terminal(comparison, count):
    entries = [
        replace(comparison.entries[i % 2], model=f"smart-reply-jnt-{i}") for i in range(count)
    ]
    text = str(replace(comparison, entries=tuple(entries)))
    assert max(map(len, text.splitlines())) <= 80
    assert all(text.count(entry.model) == 1 for entry in entries)


def test_markdown_has_a_column_for_each_model(comparison):
    assert "| Usable | 100.0* (91.2-100.0) | 0.0< (0.0-8.8) |" in as_markdown(comparison)


def test_the_page_keeps_text_as_text():
    hostile = "<img src=x onerror=alert(1)>"
    held_out = conversations([chat(f"{hostile} {i}", f"{hostile} {i}") for i in range(3)])
    made = compared(answering("parrot", hostile), held_out=held_out)
    page = comparison_page(replace(made, failures={"broken": hostile}))
    assert "<img" not in page
    assert page.count("&lt;img") == 3 * 3 + 1
    assert "<svg" in page


@pytest.mark.slow
def test_compare_uses_the_split_of_evaluate_and_publishes_nothing(workspace):
    (entry,) = workspace.compare("bm25, bm25").entries
    assert entry.measures["useful"].value == workspace.evaluate("bm25").measures.close.ratio
    assert not (workspace.path / "models").exists()
    workspace.train("bm25")
    on_disk = sum(path.stat().st_size for path in workspace.path.glob("models/bm25/0001/*"))
    assert 0.6 * on_disk < entry.size_bytes <= on_disk


@pytest.fixture
def add_model(monkeypatch):
    """Add a row to the table of models, which is bm25's but for the fields given."""
    return lambda name, **fields: monkeypatch.setitem(
        WORKSPACE_MODELS, name, replace(WORKSPACE_MODELS["bm25"], name=name, **fields)
    )


def test_names_and_extras_are_checked_before_any_training(workspace, add_model):
    add_model("extra", learner_class="not_installed:Learner", extra="neural")
    stages = []
    for name, message in [("magic", "no model called 'magic'"), ("extra", r"\[neural\]")]:
        with pytest.raises(InputError, match=message):
            workspace.compare(["bm25", name], progress=lambda stage, _: stages.append(stage))
    assert not stages


def test_a_base_goes_only_to_the_model_that_it_can_suit(add_model):
    def bases(models):
        shared = share_options(models, TrainingOptions(base="folder"))
        return [options.base for options in shared.values()]

    add_model("continued", options=("base",))
    for name in ("published", "another"):
        add_model(name, options=("base",), default_base="rejoinder:__name__")
    assert bases("published,continued") == ["folder", None]
    assert bases("continued") == ["folder"]
    with pytest.raises(InputError, match="No one --base suits both"):
        bases("published,another")


def test_one_failure_loses_no_other_result(workspace, add_model):
    add_model("broken", learner_class="support.comparing:BrokenLearner")
    made = workspace.compare(["broken", "tfidf"], cases=20)
    assert ([entry.model for entry in made.entries], made.cases) == (["tfidf"], 20)
    assert "broken failed: MemoryError: too large" in str(made)
    with pytest.raises(RejoinderError, match="too large"):
        workspace.compare("broken")


@pytest.mark.slow
def test_the_command_writes_a_sheet_and_reads_it_back(workspace, tmp_path):
    sheet, page = tmp_path / "sheet.csv", tmp_path / "page.html"
    first = invoke(
        "-w", workspace.path, "compare", "--models", "tfidf,bm25", "--json", "--sheet", sheet
    )
    sheet.write_bytes(sheet.read_bytes().replace(b',""\r\n', b",4\r\n"))
    second = invoke("-w", workspace.path, "compare", "--ratings", sheet, "--json", "--html", page)
    before, after = json.loads(first.stdout), json.loads(second.stdout)
    for entry in after["entries"]:
        assert entry["measures"].pop("rating")["value"] == 4
        entry["rated"] = None
    assert after == before
    assert "rated 4" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--html", "absent/page.html"], "one that exists"),
        (["--ratings", "a.csv", "--html", "a.csv"], "write over the sheet"),
        (["--ratings", "a.csv", "--sheet", "b.csv"], "Give one"),
    ],
)
def test_files_are_checked_before_any_training(workspace, tmp_path, monkeypatch, arguments, remedy):
    monkeypatch.chdir(tmp_path)
    done = invoke("-w", workspace.path, "compare", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert remedy in done.stderr


@pytest.mark.slow
def test_comparing_evaluating_and_scoring_need_no_torch(empty):
    empty.conversations.add(*invent_history(30))
    script = f"""
import sys
import rejoinder
workspace = rejoinder.Workspace({str(empty.path)!r})
assert not workspace.compare(cases=20).failures
workspace.evaluate()
rejoinder.score(["It left today"], [["It left on Monday"]], tokenizer="13a")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
