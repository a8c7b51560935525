import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from support.helpers import write

from rejoinder import Workspace
from rejoinder.evaluation.examples import Example
from rejoinder.evaluation.page import charts, figures, fragment, page
from rejoinder.evaluation.problems import ProblemSummary, SourceAnswer, Titled
from rejoinder.evaluation.report import Coverage, use_over_time
from rejoinder.evaluation.suggestions import Interval, Share, Threshold, summarise
from rejoinder.sample import invent_history

MARKUP = "</q><img src=x onerror=\"document.title='ran'\"> {{ 7 * 7 }} & " + "long" * 40


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def having(self, key, value):
        return [attrs for _, attrs in self.tags if attrs.get(key) == value]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    workspace = Workspace(folder / "workspace")
    workspace.import_files(write(folder / "a.jsonl", invent_history(150)))
    made = workspace.evaluate("bm25")
    answers = (SourceAnswer(MARKUP, MARKUP, MARKUP),)
    titled = Titled(MARKUP, MARKUP)
    marked = ProblemSummary(MARKUP, (MARKUP,), 3, (MARKUP,), None, None, answers, titled, titled)
    return replace(
        made,
        coverage=Coverage((Share(2, 10), Share(5, 10)), Share(1, 4), Share(3, 10)),
        use=use_over_time({"2026-03-02": {"shown": 8, "used": 4, "edited": 2}}),
        problems=(*made.problems, marked),
        examples=(Example("suggestion", True, MARKUP, MARKUP, MARKUP, MARKUP),),
    )


def test_the_fragment_suits_a_strict_policy_and_keeps_text_as_text(report):
    parsed = Parsed(fragment(report))
    assert parsed.tags[0] == ("div", {"class": "report"})
    assert {"script", "style", "img", "link"}.isdisjoint(tag for tag, _ in parsed.tags)
    keys = {key for _, attrs in parsed.tags for key in attrs}
    assert not [key for key in keys if re.fullmatch("style|src|href|on.*", key)]
    assert parsed.text.count(MARKUP) == 10
    assert parsed.having("id", "threshold")[0]["value"] == "0.12"
    assert '<span id="threshold-actions"></span>' in fragment(report)


def test_every_chart_has_a_text_alternative(report):
    drawn = Parsed(fragment(report)).having("class", "chart")
    assert len(drawn) == 5
    assert all(c["role"] == "img" and re.search(r"\d", c["aria-label"]) for c in drawn)


def test_the_page_speaks_of_replies_and_never_of_cases(report):
    assert not re.search(r"\bcases?\b", Parsed(fragment(replace(report, problems=()))).text)


def test_every_empty_state_is_worded(report):
    nothing = Share(0, 0)
    bare = replace(
        report,
        measures=summarise([]),
        thresholds=(Threshold(0, Share(0, 4), nothing),),
        coverage=Coverage((), nothing, Share(0, 4)),
        use=use_over_time({}),
        problems=(),
    )
    parsed = Parsed(fragment(bare))
    assert len(parsed.having("class", "empty")) == 5
    assert "never speaks" in parsed.text
    assert "cannot mine" in fragment(replace(bare, coverage=replace(bare.coverage, mined=None)))


def test_a_bar_and_its_whisker_are_to_scale():
    parsed = Parsed(charts.bars(MARKUP, [charts.Bar(MARKUP, 0.4, Interval(0.25, 0.5), "ours")]))
    whisker = parsed.having("class", "whisker")[0]
    assert parsed.having("class", "ours")[0]["width"] == "40.00%"
    assert (whisker["x1"], whisker["x2"]) == ("25.00%", "50.00%")
    assert parsed.tags[0][1]["aria-label"] == MARKUP in parsed.text


def test_what_was_shown_is_not_stacked_on_what_was_used(report):
    parsed = Parsed(fragment(report))
    boxes = [parsed.having("class", kind)[0] for kind in ("behind", "used", "edited")]
    assert [(box["y"], box["height"]) for box in boxes] == [
        ("0.00%", "100.00%"),
        ("50.00%", "50.00%"),
        ("25.00%", "25.00%"),
    ]


def test_rounding_never_claims_none_or_all():
    shares = [Share(count, 1000) for count in (0, 1, 500, 999, 1000)]
    assert [*map(figures.percent, shares)] == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.mark.browser
def test_in_a_narrow_browser_the_file_loads_nothing_and_its_slider_works(report, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    (file := tmp_path / "report.html").write_text(page(report), encoding="utf-8")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        tab, requests, errors = browser.new_page(viewport={"width": 340, "height": 700}), [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", errors.append)
        tab.on("pageerror", errors.append)
        tab.goto(file.as_uri())
        tab.locator("#threshold").fill("0.57")
        point = report.thresholds[57]
        assert tab.inner_text("output").startswith(figures.threshold_in_words(point))
        for kind, share in ("theirs", point.spoke), ("ours", point.close_when_speaking):
            place = [tab.get_attribute(f"circle.marker.{kind}", key) for key in ("cx", "cy")]
            assert place == ["57.00%", f"{1 - share.ratio:.2%}"]  # It goes the slider's way.
        assert tab.get_attribute("line.current", "x1") == "12.00%"
        assert tab.locator("q").last.text_content() == MARKUP
        assert tab.evaluate("document.documentElement.scrollWidth") == 340
        assert (requests, errors) == ([file.as_uri()], [])
