"""Generators in the lab: its files, its commands, and query suggestion."""

import json
import math
import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from harness.sessions import invent_sessions
from support.helpers import chat, invoke, write

from rejoinder import InputError, Lab
from rejoinder.core.draft import Draft
from rejoinder.evaluation.generation import measure_drafts, measure_likelihood, measure_ranking
from rejoinder.examples.turns import Exchange
from rejoinder.formats.sequences import read_input, read_sequences
from rejoinder.store.models import resumable
from rejoinder.workspace.models import LAB_MODELS

NUMBERS = dict(zip(["one", "two", "three", "four"], ["eins", "zwei", "drei", "vier"], strict=True))
PAIRS = [
    {"source": f"{a} {b}", "target": f"{NUMBERS[a].title()} und {NUMBERS[b]}."}
    for a in NUMBERS
    for b in NUMBERS
]
SMALL = {"width": 32, "dropout": 0, "learning_rate": 0.02, "epochs": 20}


def set_flags(settings):
    return [flag for name, value in settings.items() for flag in ("--set", f"{name}={value}")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    for split, records in (("train", PAIRS * 5), ("valid", PAIRS), ("test", PAIRS)):
        write(folder / f"{split}.jsonl", records)
    return folder


@pytest.fixture(scope="module")
def translator(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("lab") / "model"
    done = invoke(
        "lab",
        "train",
        "seq2seq",
        data,
        "--out",
        out,
        "--decoders",
        "beam",
        "--json",
        *set_flags(SMALL),
    )
    assert json.loads(done.stdout)["taught"] == len(PAIRS) * 5
    return out


def best(answers):
    return [answer["drafts"][0]["text"] for answer in answers]


def test_run_takes_texts_records_and_standard_input(translator):
    for done in (
        invoke("lab", "run", translator, "two four", '{"source": "one one"}'),
        invoke("lab", "run", translator, stdin="two four\none one\n"),
    ):
        assert best(map(json.loads, done.stdout.splitlines())) == [
            "Zwei und vier.",
            "Eins und eins.",
        ]


def test_a_blank_line_keeps_its_place(translator):
    answers = Lab(translator).run(["one one", "", "two two"], count=1)
    assert [len(answer["drafts"]) for answer in answers] == [1, 0, 1]


def test_a_reply_too_long_to_score_whole_does_not_flatter_the_bits(translator, tmp_path):
    long = {"source": "one one", "target": "Eins und eins. " * 300}
    plain, padded = (
        Lab(translator).test(write(tmp_path / "test.jsonl", PAIRS + more)) for more in ([], [long])
    )
    assert padded["bits_per_character"] == pytest.approx(plain["bits_per_character"], rel=1e-3)


def test_a_refused_command_leaves_an_earlier_trainings_checkpoint(tmp_path):
    for name, error in (("interrupted", KeyboardInterrupt), ("refused", InputError)):
        with pytest.raises(error), resumable(tmp_path, [name]) as own:
            if name == "interrupted":
                (kept := own).mkdir()
            raise error
    assert kept.is_dir()
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path, ["other"]) as own:
        own.mkdir()
        raise KeyboardInterrupt
    assert (kept.exists(), own.exists()) == (False, True)


def test_test_measures_a_folders_test_file(translator, data):
    figures = json.loads(invoke("lab", "test", translator, data, "--json").stdout)
    assert (figures["cases"], figures["exact"], figures["recall@1"]) == (16, 1, 1)
    assert figures["sacrebleu"] == pytest.approx(100)
    assert 1 < figures["perplexity"] < 1.2
    assert Lab(translator).test(data / "test.jsonl", cases=3)["cases"] == 3


def test_a_model_of_plain_lines_continues_a_line_or_writes_its_own(tmp_path):
    lines = [pair["target"] for pair in PAIRS]
    (tmp_path / "lines.txt").write_text("\n".join(lines * 5))
    lab = Lab(tmp_path / "model")
    lab.train("lstm-lm", tmp_path / "lines.txt", decoders=["beam"], settings=SMALL | {"epochs": 10})
    assert best(lab.run())[0] in lines
    assert best(lab.run("Drei"))[0].startswith("Drei und ")


def test_the_prior_of_pmi_comes_from_the_corpus_that_is_named(tmp_path):
    """Both replies are as likely here, so the one that is rare elsewhere must win."""
    replies = ["Thank you.", "Try the red lever."]
    pairs = write(tmp_path / "pairs.jsonl", [{"source": "Help", "target": r} for r in replies] * 20)
    for common, rare in (replies, replies[::-1]):
        (tmp_path / "prior.txt").write_text(f"{common}\n" * 40)
        lab, settings = Lab(tmp_path / "model"), SMALL | {"epochs": 5}
        lab.train(
            "seq2seq", pairs, decoders=["pmi"], prior=tmp_path / "prior.txt", settings=settings
        )
        assert best(lab.run("Help", decoder="pmi")) == [rare]


def test_hred_uses_earlier_queries_where_counting_adjacent_ones_cannot(tmp_path):
    train, test = invent_sessions(500, seed=0), invent_sessions(100, seed=1)
    following = defaultdict(Counter)
    for query, after in (pair for session in train for pair in pairwise(session)):
        following[query][after] += 1
    counted = sum(following[s[-2]].most_common(1)[0][0] == s[-1] for s in test)

    lab, data = Lab(tmp_path / "hred"), write(tmp_path / "s.jsonl", [{"queries": s} for s in train])
    settings = SMALL | {"width": 96, "epochs": 22, "batch_tokens": 600, "learning_rate": 0.01}
    lab.train("hred", data, decoders=["beam"], settings=settings)
    suggested = best(lab.run(["\t".join(session[:-1]) for session in test]))
    assert counted < 60
    assert sum(query == s[-1] for query, s in zip(suggested, test, strict=True)) > 85


@pytest.mark.parametrize(
    ("name", "content", "shape", "roles"),
    [
        ("a.jsonl", '{"source": "a", "target": "b"}', "pairs", "ca"),
        ("a.txt", '\ufeff{"queries": ["a", "b", "c"]}\r\n', "sessions", "caa"),
        ("a.tsv", "a\tb\r\n\r\nc\td\te", "sessions", "ca"),
        ("a.jsonl", json.dumps(chat("a", "b", "c")), "conversations", "cac"),
        ("a.txt", "a b\nc\td", "lines", "a"),
    ],
)
def test_the_first_line_settles_the_shape(tmp_path, name, content, shape, roles):
    (tmp_path / name).write_bytes(content.encode())
    read = read_sequences(tmp_path / name)
    assert (read.shape, "".join(m.role[0] for m in read.items[0])) == (shape, roles)
    assert not any("\r" in m.text or "\ufeff" in m.text for own in read.items for m in own)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (b'{"source": "a"}', '"target" must be text'),
        (b'{"source": "a", "target": " "}', "blank"),
        (b'{"source": "a", "target"', "Not valid JSON"),
        (b'{"queries": ["a", "b"]}', "Keep to one shape"),
        (b"[1, 2]", "Expected"),
        (b"\xff\xfe", "not UTF-8"),
    ],
)
def test_a_broken_line_is_named(tmp_path, second, cause):
    (tmp_path / "a.jsonl").write_bytes(b'{"source": "a", "target": "b"}\n\n' + second)
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_sequences(tmp_path / "a.jsonl")


def test_csv_is_not_taken_for_plain_lines(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("source,target\nIt broke.,Sent.\n")
    with pytest.raises(InputError, match="line 1: CSV is not read"):
        read_sequences(path)


def test_a_record_may_open_with_a_space():
    assert read_input('{ "source": "hi" }', "pairs") == read_input("hi", "pairs")


def test_turns_between_tabs_end_with_the_customers():
    roles = [
        message.role for message in read_input("Hello\tHi\tHelp\tYes", "conversations").messages
    ]
    assert roles == ["agent", "customer", "agent", "customer"]


def test_mistakes_get_a_remedy_and_nothing_is_overwritten(translator, data, tmp_path):
    (tmp_path / "2024").mkdir()
    (tmp_path / "empty.txt").touch()
    for language in ("de", "en"):
        (tmp_path / "2024" / f"train.{language}").write_text("one\n")
    for arguments, remedy in [
        (["train", "magic", data, "--out", tmp_path / "new"], ", ".join(LAB_MODELS)),
        (["train", "hred", tmp_path / "absent", "--out", tmp_path / "new"], "Check the path"),
        (["train", "hred", tmp_path, "--out", tmp_path / "new"], "no file called train"),
        (["train", "hred", tmp_path / "empty.txt", "--out", translator], "nothing for a generator"),
        (["train", "hred", data, "--out", tmp_path], "new or empty folder"),
        (["run", tmp_path, "one"], "rejoinder lab train"),
        (["run", translator], "nothing to answer"),
        (
            ["run", translator, "one", "--decoder", "mmi-bidi"],
            "--decoders beam,mmi-bidi --set width=32",
        ),
        (["train", "hred", tmp_path / "2024", "--out", tmp_path / "new"], "Keep one train file"),
        (["test", translator, tmp_path / "2024" / "train.en"], "the model is for pairs"),
        (["test", translator, data, "--cases", "0"], "1 or more"),
    ]:
        done = invoke("lab", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert remedy in done.stderr
    assert (tmp_path / "2024").is_dir()
    assert best(Lab(translator).run("two four")) == ["Zwei und vier."]


def test_known_figures():
    cases = [Exchange((), "a b c"), Exchange((), "d")]
    assert measure_likelihood(cases, [-6 * math.log(2), -2 * math.log(2)], 4) == pytest.approx(
        {"perplexity": 4, "bits_per_character": 1}
    )
    figures = measure_drafts(cases, [[Draft("a b c", 0), Draft("a b d", 0)], []])
    assert (figures["exact"], figures["words"]) == (0.5, 1.5)
    assert figures["distinct-2_in_list"] == pytest.approx((3 / 6 + 0) / 2)


def test_a_ranker_that_knows_nothing_scores_chance_and_one_that_ties_scores_nothing():
    cases, rng = [Exchange((), f"reply {i}") for i in range(400)], random.Random(0)
    guessed = measure_ranking(cases, lambda _, replies: [rng.random() for _ in replies], 0)
    assert guessed["recall@1"] == pytest.approx(0.1, abs=0.04)
    assert measure_ranking(cases, lambda _, replies: [0] * len(replies), 0) == {"recall@1": 0}
