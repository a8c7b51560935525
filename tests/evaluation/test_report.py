import json
import random
from dataclasses import asdict

import pytest
from harness.reports import measure
from support.helpers import chat, conversations, invoke, numbered, write
from support.tickets import FIXES

from rejoinder import RejoinderError, Workspace
from rejoinder.answers.index import answer_prefix
from rejoinder.core.options import TrainingOptions
from rejoinder.core.rules import Rules
from rejoinder.core.template import Curation, Template, Usage
from rejoinder.evaluation.page import fragment
from rejoinder.evaluation.report import Period, coverage, use_over_time
from rejoinder.evaluation.suggestions import Share, cases
from rejoinder.examples.history import History
from rejoinder.policy import Policy
from rejoinder.replies.build.learning import learn
from rejoinder.replies.suggest import Suggester
from rejoinder.sample import invent_history
from rejoinder.store import curation
from rejoinder.text.overlap import CLOSE, word_f1
from rejoinder.workspace.models import ranker_kind

NEW_REPLY = "Zeppelin deliveries resume after monsoon season ends."


@pytest.fixture
def team(empty, tmp_path):
    """The latest conversations ask something new, and get a reply that is new too."""
    old = [chat("What are your opening hours?", "We open at nine.") for _ in range(16)]
    new = [chat("Do you deliver by zeppelin?", NEW_REPLY) for _ in range(4)]
    empty.import_files(write(tmp_path / "a.jsonl", numbered(old + new)))
    return empty


def files_holding(workspace, content):
    return [p.name for p in workspace.path.rglob("*") if p.is_file() and content in p.read_bytes()]


@pytest.mark.slow
def test_each_threshold_agrees_with_a_suggester_under_that_rule(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", invent_history(150)))
    empty.rules.set(least_confidence=0.3)
    report = empty.evaluate("bm25")
    stored, options = conversations(empty.export()), TrainingOptions()
    history, learner = History.of(stored[:120]), ranker_kind("bm25").learner(options)
    model = learn(history, learner, options, lambda *_: None)
    spoke = []
    for point in report.thresholds[0], report.thresholds[30], report.thresholds[70]:
        suggester = Suggester(
            model, Policy(Curation(rules=Rules(least_confidence=point.least_confidence)))
        )
        real = measure(suggester.suggest, list(cases(stored[120:])))
        assert (point.spoke, point.close_when_speaking) == (real.spoke, real.close_when_speaking)
        spoke.append(real.spoke)
    assert len(set(spoke)) == 3
    assert report.measures.spoke == report.current.spoke == spoke[1]


def test_coverage_agrees_with_comparing_every_pair():
    rng = random.Random(0)
    texts = [" ".join(rng.choices([*"abcdefghij", "[date]"], k=4)) for _ in range(70)]
    templates = [Template(str(i), text, "") for i, text in enumerate(texts[:10])]
    replies = texts[10:]
    expected = [
        Share(sum(any(word_f1(t, r) >= CLOSE for t in texts[:n]) for r in replies), 60)
        for n in range(1, 11)
    ]
    assert list(coverage(templates, [], replies).mined) == expected
    assert 0 < expected[0].count < expected[-1].count < 60


@pytest.mark.slow
def test_mined_templates_never_saw_the_replies_that_they_are_measured_on(team):
    team.templates.approve(team.templates.add(NEW_REPLY).id)
    team.templates.add("Something else entirely.")
    covered = team.evaluate().coverage
    assert covered.mined == (Share(0, 4),)
    assert (covered.approved_templates.count, covered.approved) == (
        len(team.templates.list(state="approved")),
        Share(4, 4),
    )


def test_curating_moves_the_figure_and_the_examples_show_how(team):
    plain = team.evaluate("tfidf")
    assert (plain.measures.close, plain.curated) == (Share(0, 4), None)

    written = team.templates.add(NEW_REPLY, title="Do you deliver by zeppelin?", approve=True)
    report = team.evaluate("tfidf")
    assert (report.measures.close, report.curated.without) == (Share(4, 4), plain.measures)
    assert (report.curated.gained, report.curated.lost) == (4, 0)
    asked = "Do you deliver by zeppelin?"
    (hit,) = report.examples
    assert (hit.is_hit, hit.asked, hit.offered, hit.sent) == (True, asked, NEW_REPLY, NEW_REPLY)

    team.templates.block(written.id)
    assert team.evaluate("tfidf").measures.close == Share(0, 4)


def test_an_approved_fix_pays_even_if_agents_word_it_otherwise(empty, tmp_path):
    old = [chat(*thread) for thread in FIXES.values()] * 2
    sent = (
        "Thanks for asking! If you hold the descaling button for five seconds, the amber lamp "
        "should stop blinking. Do write again, of course, in case that does not work."
    )
    new = [chat("Why does my kettle's lamp blink amber?", sent) for _ in range(5)]
    empty.import_files(write(tmp_path / "a.jsonl", numbered(old + new)))
    fix = "Hold the descaling button for five seconds to stop the amber lamp blinking."
    empty.templates.add(fix, title="The kettle's lamp blinks amber", approve=True)
    report = empty.evaluate("tfidf")
    assert report.measures.close == Share(0, 5)
    assert (report.curated.fixes, report.curated.fixes_without) == (Share(5, 5), Share(0, 5))
    assert "100%</strong> of replies of substance had their fix" in fragment(report)


def test_blocking_what_agents_send_lowers_the_figure(empty, tmp_path):
    records = [chat("What are your opening hours?", "We open at nine.") for _ in range(10)]
    empty.import_files(write(tmp_path / "a.jsonl", numbered(records)))
    empty.templates.block(empty.templates.add("We open at nine.").id)
    report = empty.evaluate("tfidf")
    assert (report.measures.close, report.curated.without.close) == (Share(0, 2), Share(2, 2))
    assert (report.curated.gained, report.curated.lost) == (0, 2)


def test_an_approved_answer_counts_only_if_an_earlier_ticket_gave_it(empty, tmp_path):
    usual, new = chat("When do you open?", "We open at nine."), chat("By zeppelin?", NEW_REPLY)
    records = numbered([new, *[usual] * 7, new, new])
    empty.import_files(write(tmp_path / "a.jsonl", records))
    empty.train("tfidf")
    for ticket, close, left_out in ("c0", 2, 0), ("c9", 0, 1):
        proposal = empty.templates.from_answer(f"{answer_prefix(ticket)}-1")
        empty.templates.approve(proposal.id)
        report = empty.evaluate("tfidf")
        assert (report.measures.close.count, report.curated.left_out) == (close, left_out)
        empty.templates.remove(proposal.id)


def test_a_mined_template_from_the_latest_conversations_alone_does_not_count(team):
    mined = Template("mined", NEW_REPLY, "", "approved", usage=Usage(4, examples=("c19",)))
    with team._folder.database().writing() as connection:
        curation.save(connection, [mined])
    report = team.evaluate("tfidf")
    assert (report.measures.close, report.curated.left_out) == (Share(0, 4), 1)


def test_a_report_from_the_first_release_still_opens(team):
    record = asdict(team.evaluate("tfidf"))
    for key in "answers", "typing", "curated", "problems", "examples":
        del record[key]
    record["questions"] = [{"text": "Any ideas?", "count": 3, "asked": 4, "examples": ["c1"]}]
    (team.path / "report.json").write_text(json.dumps(record))
    assert (team.report().problems, team.report().questions[0].text) == (None, "Any ideas?")
    assert "earlier release" in fragment(team.report())


def test_use_is_by_day_with_the_gaps_filled():
    use = use_over_time({"2026-03-02": {"shown": 5, "used": 2}, "2026-03-04": {"edited": 1}})
    assert use.step == "day"
    assert use.periods == (
        Period("2026-03-02", 5, 2, 0, 0),
        Period("2026-03-03", 0, 0, 0, 0),
        Period("2026-03-04", 0, 0, 1, 0),
    )


def test_long_use_is_by_week_for_the_last_year():
    days = {"2026-03-04": {"used": 1}, "2026-03-08": {"used": 2}, "2026-06-01": {"used": 4}}
    use = use_over_time(days)
    assert (use.step, len(use.periods)) == ("week", 14)
    assert (use.periods[0].start, use.periods[0].used, use.periods[-1].used) == ("2026-03-02", 3, 4)
    assert len(use_over_time({"2020-01-01": {"used": 1}} | days).periods) == 52


def test_the_saved_report_has_the_threshold_and_the_use_as_they_are_now(team):
    assert team.report() is None
    made = team.evaluate("tfidf")
    assert Workspace(team.path).report() == made
    assert made.coverage.mined is None
    template = team.templates.add("We open at nine.")
    request = chat("When do you open?")
    team.feedback(
        request | {"outcome": "shown", "shown": [template.id]},
        request | {"outcome": "used", "suggestion": template.id},
    )
    team.rules.set(least_confidence=0.404)
    saved = team.report()
    assert (saved.least_confidence, saved.current.least_confidence) == (0.404, 0.4)
    assert [sum(getattr(p, o) for p in saved.use.periods) for o in ("shown", "used")] == [1, 1]
    assert (saved.made, saved.measures) == (made.made, made.measures)


@pytest.mark.parametrize("content", [b"", b'{"model": 1}', b"[]", b"\xff\xfe\xfd"])
def test_a_damaged_report_counts_as_none(team, content):
    (team.path / "report.json").write_bytes(content)
    assert team.report() is None


def test_no_workspace_has_no_report(empty):
    assert empty.report() is None
    assert not empty.path.exists()


def test_a_failed_save_leaves_the_last_report_and_nothing_that_outlives_forget(team, monkeypatch):
    first = team.evaluate("tfidf")

    def fail(_):
        raise OSError("The disk is full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr("os.fsync", fail)
        team.evaluate("bm25")
    assert team.report() == first
    team.forget(conversation="c19")
    assert files_holding(team, b'"c19"') == []


def test_forget_removes_the_report(team):
    assert team.evaluate("tfidf").problems[1].tickets == ("c16", "c17", "c18", "c19")
    assert "report.json" in files_holding(team, b"zeppelin")
    for key in ("c16", "c17", "c18", "c19"):
        team.forget(conversation=key)
    assert team.report() is None
    assert files_holding(team, b"zeppelin") == []


def test_a_report_is_discarded_if_someone_is_forgotten_meanwhile(team):
    doomed = ["c16", "c17", "c18", "c19"]

    def forget_them(stage, share):
        while doomed:
            team.forget(conversation=doomed.pop())

    with pytest.raises(RejoinderError, match="Make it again"):
        team.evaluate("tfidf", progress=forget_them)
    assert team.report() is None
    assert files_holding(team, b"zeppelin") == []


def test_the_command_writes_the_page_and_still_prints_json(team, tmp_path):
    done = invoke(
        "-w", team.path, "evaluate", "--model", "tfidf", "--json", "--html", tmp_path / "r.html"
    )
    assert json.loads(done.stdout) == json.loads(json.dumps(asdict(team.report())))
    assert "Do you deliver by zeppelin?" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["missing/r.html", "."])
def test_a_page_with_nowhere_to_go_is_refused_before_any_training(team, tmp_path, name):
    done = invoke("-w", team.path, "evaluate", "--html", tmp_path / name)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr
    assert team.report() is None
