"""`rejoinder score`, and the files that it reads."""

import gzip
import json
import math
import shutil
import struct
import subprocess
import sys

import pytest
from openpyxl import Workbook
from support.helpers import chat, numbered, run, write

import rejoinder
from rejoinder import InputError
from rejoinder.metrics.scoring import METRIC_NAMES, VECTOR_METRICS

RECORDS = [
    {"hypothesis": "Sí, it left", "references": ["it left", "Sí, gone"], "rating": 4.5},
    {"hypothesis": "one, two\nthree, four", "references": ["one, two; three"], "rating": 3},
    {"hypothesis": "", "references": ["no"], "rating": 1},
]
SEMICOLONS = (
    "All, rated\r\nHypothesis;Reference 1;Reference 2;Rating\r\nSí, it left;it left;Sí, gone;4,5"
    '\r\n"one, two\r\nthree, four";"one, two; three";;3\r\n;no;;1\r\n'
)
TABLES = {
    "excel.csv": SEMICOLONS.encode("cp1252"),
    "unicode.csv": SEMICOLONS.encode("utf-16"),
    "pandas.csv": (
        ",hypothesis,references,rating\n0,\"Sí, it left\",\"['it left', 'Sí, gone']\",4.5\n"
        '1,"one, two\nthree, four","one, two; three",3.0\n2,,[\'no\'],1.0\n'
    ).encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode("utf-8-sig"),
    "lines.jsonl.gz": gzip.compress("\n\n".join(map(json.dumps, RECORDS)).encode()),
}
GLOVE = b"the 9 9\nup 0 1\n. . . 1 1\nside 1 0\nboth 3 4\n"
ROWS = [(b"the", 9, 9), (b"up", 0, 1), (b"side", 1, 0), (b"both", 3, 4)]
BINARY = b"4 2\n" + b"".join(word + b" " + struct.pack("<2f", *xy) + b"\n" for word, *xy in ROWS)
VECTOR_FILES = {
    "glove": GLOVE,
    "word2vec text": b"5 2\r\n" + GLOVE.replace(b"\n", b" \r\n"),
    "with a mark": b"\xef\xbb\xbfup 0 1\n\xc2\xa0 5 5\nbad\xff 5 5\n" + GLOVE,
    "binary": BINARY,
    "binary without line ends": b"4 2\n" + BINARY[4:].replace(b"\n", b""),
    "gzip": gzip.compress(BINARY),
}


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def overlap(given, **options):
    return rejoinder.score(given, metrics=["bleu-2", "rouge-l"], **options).metrics


@pytest.mark.parametrize("name", TABLES)
def test_every_form_of_file_scores_the_same(name, tmp_path):
    assert overlap(saved(tmp_path, name, TABLES[name])) == overlap(RECORDS)


def test_a_workbook_scores_the_same(tmp_path):
    book = Workbook()
    book.active.append(["rating", "hypothesis", "ref1", "ref2"])
    for record in RECORDS:
        book.active.append([record["rating"], record["hypothesis"], *record["references"]])
    book.save(tmp_path / "a.xlsx")
    assert overlap(tmp_path / "a.xlsx") == overlap(RECORDS)


def test_parallel_files_keep_blank_lines_and_must_be_of_one_length(tmp_path):
    ours = saved(tmp_path, "hyp.txt", "Sí, it left\r\none, two\u2028three, four\r\n\r\n")
    first = saved(tmp_path, "ref1.txt", "it left\none, two; three\nno")
    second = saved(tmp_path, "ref2.txt", "Sí, gone\n\n\n")
    ratings = saved(tmp_path, "ratings.txt", "4.5\n3\n1\n")
    assert overlap(ours, reference_files=[first, second], ratings=ratings) == overlap(RECORDS)
    with pytest.raises(InputError, match=r"hyp.txt: 3\. .*short.txt: 2\."):
        overlap(ours, reference_files=[first, saved(tmp_path, "short.txt", "a\nb\n")])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "nothing to score"),
        ('{"hypothesis": "a", "references": ["a"]}\n{oops\n', "line 2: Not valid JSON"),
        ('{"hypothesis": null, "references": ["a"]}', "line 1: .* not a text"),
        ('{"hypothesis": "a", "references": [1]}', "line 1: .* not a list of texts"),
        ('{"hypothesis": "a", "references": []}', "Item 1 has no references"),
        ('{"hypothesis": "a", "references": "a", "rating": "good"}', "'good', not a number"),
        ('{"hypothesis": "a", "references": "a", "rating": Infinity}', "too large"),
        ('{"hypothesis": "a", "references": "a"}\n{"scores": [1]}', "mixes"),
        ('{"scores": [1, NaN]}', "not a number"),
        ('{"scores": [1, 2], "correct": 2}', "from 0 to 1"),
        ("hypothesis,reference\na, b,c\n", "line 2: More cells"),
        ('hypothesis,reference\n"a,b\nc,d\n', "line 2: A quotation mark"),
        ("just a reply\n", "--references"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        overlap(saved(tmp_path, "bad", content))


def test_an_empty_reference_scores_zero_with_a_notice(tmp_path):
    table = saved(tmp_path, "a.csv", "hypothesis,reference\na,a\nTotal,\n")
    scores = rejoinder.score(table, metrics=["rouge-l"])
    assert scores["rouge-l"].items == [1, 0]
    assert "from item 2" in scores.notices[0]


def test_lines_of_scores_give_recall_and_mrr(tmp_path):
    lines = write(tmp_path / "a", [{"scores": [3, 2, 1]}, {"scores": [3, 2, 2, 0], "correct": 1}])
    table = saved(tmp_path, "b", "score1,score2,score3,score4,correct\n3,2,1,,0\n3,2,2,0,1\n")
    expected = {"recall@1": 0.5, "recall@2": 0.5, "recall@5": 1, "mrr": pytest.approx(2 / 3)}
    found = rejoinder.score(lines, against=table).metrics
    assert {name: scored.score for name, scored in found.items()} == expected
    assert {name: scored.against for name, scored in found.items()} == expected


def test_a_second_system_must_answer_the_same_items():
    assert overlap(RECORDS, against=["it left", "one, two; three", "no"])["rouge-l"].against == 1
    with pytest.raises(InputError, match="Item 1 of the second system"):
        overlap(RECORDS, against=RECORDS[::-1])
    with pytest.raises(InputError, match="lengths differ"):
        overlap(RECORDS, against=RECORDS[:2])


def cosines(vectors):
    metric = "embedding-average"
    return rejoinder.score(["Up!", "side"], ["both"] * 2, [metric], vectors=vectors)[metric].items


@pytest.mark.parametrize("name", VECTOR_FILES)
def test_every_form_of_vector_file_is_read(name, tmp_path):
    assert cosines(saved(tmp_path, "v", VECTOR_FILES[name])) == pytest.approx([0.8, 0.6])


@pytest.mark.parametrize(
    "content",
    [b"", b"plain words\n", GLOVE + b"cut 1", GLOVE + b"up nan 1", BINARY[:-4], b"9 2\n" + GLOVE],
)
def test_a_damaged_vector_file_is_refused(content, tmp_path):
    with pytest.raises(InputError, match="no GloVe or word2vec file"):
        cosines(saved(tmp_path, "v", content))


def test_vectors_are_learned_from_the_workspace(empty):
    with pytest.raises(InputError, match="--vectors"):
        rejoinder.score(["box"], ["parcel"], ["greedy-matching"], workspace=empty)
    chats = [chat(f"my {thing} is late", f"we sent the {thing}") for thing in ("box", "parcel")]
    empty.conversations.add(*numbered(chats))
    scores = rejoinder.score(["box"], ["parcel"], workspace=empty.path)
    assert tuple(scores.metrics) == METRIC_NAMES
    assert scores["greedy-matching"].score > 0.9
    assert "vectors:learned-4-texts" in scores["greedy-matching"].signature


def test_meteor_matches_synonyms_only_with_wordnet(tmp_path, monkeypatch):
    folder = tmp_path / "wordnet"
    folder.mkdir()
    for part in ("noun", "verb", "adj", "adv"):
        for name in (f"index.{part}", f"data.{part}", f"{part}.exc"):
            saved(folder, name, "")
    saved(folder, "data.verb", "00000000 40 v 02 buy 0 purchase 0 000 | get for money\n")
    saved(folder, "index.verb", "buy v 1 0 1 0 00000000\npurchase v 1 0 1 0 00000000\n")
    saved(folder, "verb.exc", "bought buy\n")
    archive = shutil.make_archive(folder, "zip", tmp_path, "wordnet")
    monkeypatch.setenv("WNSEARCHDIR", str(folder))

    def meteor(wordnet):
        return rejoinder.score(["Bought"], ["purchases"], ["meteor"], wordnet=wordnet)["meteor"]

    assert [meteor(given).score for given in (folder, archive, True, False)] == [0.5, 0.5, 0.5, 0]
    assert "wordnet:yes" in meteor(True).signature and "wordnet:no" in meteor(False).signature
    with pytest.raises(InputError, match="no sound WordNet"):
        meteor(tmp_path)


@pytest.mark.slow
def test_the_command_needs_no_workspace_and_prints_strict_json(empty, tmp_path):
    same = [{"hypothesis": "a b", "references": ["a b"], "rating": n} for n in (1, 2, math.nan, 3)]
    items = tmp_path / "items.jsonl"
    done = run(empty, "score", write(tmp_path / "a", same), "--json", "--per-item", items)
    answer = json.loads(done.stdout, parse_constant=pytest.fail)
    assert set(answer["metrics"]) == set(METRIC_NAMES) - set(VECTOR_METRICS)
    assert tuple(answer["left_out"]) == VECTOR_METRICS and "--vectors" in done.stderr
    rouge = answer["metrics"]["rouge-l"]
    assert (rouge["score"], rouge["pearson"], rouge["spearman"]) == (1, None, None)
    assert [json.loads(line)["rouge-l"] for line in items.read_text().splitlines()] == [1] * 4
    assert not empty.path.exists()


@pytest.mark.slow
def test_the_command_compares_two_systems_in_a_table(empty, tmp_path):
    good, poor = saved(tmp_path, "good", "A b\n" * 20), saved(tmp_path, "poor", "a x\n" * 20)
    options = "--references", good, "--metric", "rouge-1", "--lowercase", "--intervals"
    done = run(empty, "score", good, "--against", poor, *options)
    row = done.stdout.splitlines()[1].split()
    assert row == ["rouge-1", "1.000000", "1.000000", "1.000000", "0.500000", "0.001"]
    assert "case:lower" in done.stdout
    assert run(empty, "score", good, *options, "--per-item", good).returncode == 2


@pytest.mark.slow
def test_scoring_is_imported_lazily_and_needs_no_torch_or_nltk():
    code = """import sys, rejoinder
assert "rejoinder.metrics.scoring" not in sys.modules
rejoinder.score(["a b"], ["a c"], training=["a b c"], wordnet=False)
assert not {"torch", "nltk", "sqlalchemy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
