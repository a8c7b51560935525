"""The differentiable neural computer's tasks, training, commands and drawings."""

import json
import random
from xml.etree import ElementTree

import numpy as np
import pytest
from support.helpers import invoke

from rejoinder import Lab
from rejoinder.core.errors import InputError
from rejoinder.lab.dnc_data import (
    MAX_STEPS,
    Copy,
    Recall,
    StoryDataset,
    StoryExample,
    StoryLexicon,
    format_bits,
)
from rejoinder.lab.dnc_drawing import as_svg, as_text

TINY = {"hidden": 16, "slots": 4, "width": 8, "read_heads": 1, "epochs": 1, "updates_per_epoch": 5}
SVG = "{http://www.w3.org/2000/svg}"


def write_stories(path, count, seed):
    rng, lines = random.Random(seed), []
    for place in rng.choices(["garden", "office", "hall"], k=count):
        lines += [f"1 {rng.choice(['Ann', 'Bo'])} {place}.", f"2 Where?\t{place}\t1"]
    path.write_text("\n".join(lines))


@pytest.fixture(scope="module")
def copier(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("copier"))
    settings = {"hidden": 32, "length": 2, "epochs": 50, "learning_rate": 0.02, "batch": 64}
    lab.train("dnc", "copy", settings=TINY | settings)
    return lab


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stories")
    write_stories(folder / "qa1_places_train.txt", 60, 0)
    write_stories(folder / "qa1_places_test.txt", 20, 1)
    return folder


@pytest.fixture(scope="module")
def reader(tmp_path_factory, stories):
    lab = Lab(tmp_path_factory.mktemp("reader"))
    lab.train("dnc", stories, settings=TINY | {"epochs": 10, "learning_rate": 0.02})
    return lab


def test_copy_shows_nothing_while_the_vectors_are_due():
    episode = Copy(2).parse("10000001 00000000")
    assert Copy(2).labels(episode) == ["10000001", "00000000", "end", "", ""]
    assert episode.is_scored.tolist() == [[False] * 3 + [True] * 2]
    assert not episode.inputs[episode.is_scored].any()
    assert [*map(format_bits, episode.targets)] == ["10000001", "00000000"]


def test_recall_asks_for_the_item_after_the_query():
    a, b, c = ([f"{3 * item + n:06b}" for n in range(3)] for item in range(3))
    episode = Recall(3).parse(" ".join(a + b + c + b))
    shown = ["item", *a, "item", *b, "item", *c, "query", *b, "query", "", "", ""]
    assert Recall(3).labels(episode) == shown
    assert [*map(format_bits, episode.targets)] == c
    with pytest.raises(InputError, match="No item follows"):
        Recall(3).parse(" ".join(a + b + c + c))
    with pytest.raises(InputError, match="three vectors each"):
        Recall(3).parse(" ".join(a + b + a[:2]))


def test_the_curriculum_lengthens_and_tests_are_of_the_full_length():
    rng, task = np.random.default_rng(0), Copy(9)
    for share, longest in (0.25, 3), (1, 9):
        lengths = {len(task.draw(rng, 1, share).targets) for _ in range(100)}
        assert lengths == {*range(1, longest + 1)}
    assert [len(batch.targets) for batch in task.unseen(0, 5, 2)] == [18, 18, 9]


def test_held_out_questions_are_never_taught():
    dataset = StoryDataset(
        [[StoryExample(["?"], f"{task} {n}") for n in range(20)] for task in "ab"]
    )
    assert {*dataset.lexicon.answers} == {f"{task} {n}" for task in "ab" for n in range(18)}
    assert [batch.targets.tolist() for batch in dataset.held_out(9)] == [[-1] * 4]


def test_each_story_is_scored_at_its_own_end_and_a_long_one_loses_its_start():
    cases = [StoryExample.of(["Ann left."], "Who?", "Ann"), StoryExample.of([], "Who?", "nobody")]
    assert cases[0].steps == ["ann", "left", ".", "who", "?"]
    assert StoryLexicon.of(cases).episodes(cases).is_scored.argmax(1).tolist() == [4, 1]
    long = StoryExample.of(["Old.", *["New."] * MAX_STEPS], "Who?", "")
    assert long.steps == ["new", "."] * (MAX_STEPS // 2 - 1) + ["who", "?"]


def test_it_learns_to_copy(copier):
    figures = json.loads(invoke("lab", "test", copier.path, "copy", "--json").stdout)
    assert (figures["cases"], figures["length"]) == (1000, 2)
    assert figures["bit_error"] < 1
    assert copier.run("10110010 00001111")[0]["answer"] == "10110010 00001111"


def test_length_and_slots_can_change_after_training(copier):
    longer = {"length": 7, "slots": 11}
    assert copier.test("copy", cases=3, settings=longer)["length"] == 7
    (answer,) = copier.run(settings=longer | {"weightings": True})
    assert answer["expected"] == answer["input"]
    assert np.shape(answer["write"]) == (15, 11)
    assert np.shape(answer["reads"]) == (1, 15, 11)
    assert len(copier.show(answer).splitlines()) == 5 + 15


def test_it_answers_questions(reader, stories):
    assert json.loads(invoke("lab", "test", reader.path, stories, "--json").stdout) == {"error": 0}
    asked = invoke("lab", "run", reader.path, stdin="Bo garden.\nWhere?\n\nAnn hall.\nWhere?\n")
    assert [json.loads(line)["answer"] for line in asked.stdout.splitlines()] == ["garden", "hall"]


def test_an_answer_that_was_never_taught_is_an_error(reader, tmp_path):
    (tmp_path / "qa1_test.txt").write_text("1 Bo hall.\n2 Where?\thall\n3 Where?\tmoon\n")
    (tmp_path / "qa2_test.txt").write_text("1 Bo hall.\n2 Where?\thall\n")
    assert reader.test(tmp_path) == {"error": 25, "tasks": {"qa1": 50, "qa2": 0}}


def test_run_writes_a_drawing(reader, tmp_path):
    drawing = tmp_path / "heads.svg"
    invoke("lab", "run", reader.path, "Bo hall.", "Where?", "--set", f"svg={drawing}")
    texts = [text.text for text in ElementTree.parse(drawing).iter(f"{SVG}text")]
    assert texts[:7] == ["bo", "hall", ".", "where", "? → hall", "Write", "Read 1"]


def test_drawings_put_slots_in_the_order_written_and_keep_labels_as_text():
    weightings = np.array([[[0, 0, 1], [1, 0, 0]], [[0, 0, 0], [0, 0, 0.5]]])
    labels = ["<b>\x07", "&"]
    assert as_text(["a", "b"], weightings).splitlines() == [
        "Write   Read 1",
        "█··     ···     a",
        "·█·     ▒··     b",
    ]
    drawing = ElementTree.fromstring(as_svg(labels, weightings))
    assert [text.text for text in drawing.iter(f"{SVG}text")][:2] == ["<b>", "&"]
    cells = [(c.get("x"), c.get("y"), c.get("opacity")) for c in drawing.iterfind(".//*[@opacity]")]
    assert cells == [("0", "0", "1.00"), ("14", "14", "1.00"), ("0", "14", "0.50")]


def test_an_interrupted_training_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    def interrupt(stage, share):
        if share > 0.7:
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REJOINDER_CHECKPOINT_SECONDS", "0")
    settings, labs = TINY | {"length": 2}, (Lab("whole"), Lab("recall"))
    with pytest.raises(KeyboardInterrupt):
        labs[1].train("dnc", "recall", settings=settings, progress=interrupt)
    resumed = [lab.train("dnc", "recall", settings=settings)["resumed"] for lab in labs]
    assert resumed == [False, True]
    whole, broken = (lab.run(settings={"weightings": True}) for lab in labs)
    assert whole == broken


def test_the_baseline_trains_and_has_no_memory_to_change_or_draw(tmp_path):
    settings = "--set", "memory=false", "--set", "epochs=1", "--set", "updates_per_epoch=5"
    assert invoke("lab", "train", "dnc", "copy", "--out", tmp_path, *settings).returncode == 0
    assert 30 < Lab(tmp_path).test("copy", cases=20)["bit_error"] < 70
    for setting in {"slots": 9}, {"weightings": True}:
        with pytest.raises(InputError, match="no memory"):
            Lab(tmp_path).run(settings=setting)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train dnc cpy --out {new}", "no file or folder cpy"),
        ("train dnc {broken} --out {new}", "line 2"),
        ("train dnc {stories} --out {new} --set length=3", "no setting 'length'"),
        ("train dnc recall --out {new} --set length=1", "use 2 to 200"),
        ("train dnc copy --out {new} --set slots=0", "slots"),
        ("train dnc copy --out {new} --set slots=512 --set length=200", "GB"),
        ("train dnc copy --out {new} --decoders beam", "--decoders is for"),
        ("test {copier} recall", "trained on copy"),
        ("test {copier} {stories}", "trained on copy"),
        ("test {reader} copy", "trained on stories"),
        ("test {copier} copy --set length=0", "use 1 to 200"),
        ("test {copier} copy --set slots=9999", "512"),
        ("test {copier} copy --set svg=a.svg", "no setting 'svg'"),
        ("test {copier} copy --decoder greedy", "no decoder"),
        ("test {reader} {stories} --set length=3", "for generated tasks"),
        ("run {copier} 10110010 1011", "Line 2: '1011' is no vector"),
        ("run {copier} 10110010 --set length=3", "random example"),
        ("run {copier} 10110010 10110010 --set svg={new}", "one input"),
        ("run {copier} --set svg={new}/missing/a.svg", "Cannot write"),
        ("run {copier} --count 2", "--count"),
        ("run {reader} Hello.", "no question"),
    ],
)
def test_bad_input_is_refused(command, message, copier, reader, stories, tmp_path):
    (broken := tmp_path / "broken.txt").write_text("1 Bo hall.\nWhere?\thall\n")
    paths = {"copier": copier.path, "reader": reader.path, "stories": stories, "broken": broken}
    result = invoke("lab", *(w.format(new=tmp_path / "new", **paths) for w in command.split()))
    assert result.returncode == 2
    assert message in result.stderr
