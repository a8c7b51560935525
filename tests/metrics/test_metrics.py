"""Known values and invariants of the metrics, and of the statistics over them."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder import InputError
from rejoinder.metrics.retrieval import ranks, recall_at_k
from rejoinder.metrics.scoring import MAX_TOKENS, METRIC_NAMES, VECTOR_METRICS, score
from rejoinder.metrics.settings import TOKENIZERS, Settings
from rejoinder.metrics.significance import bootstrap_interval, paired_test
from rejoinder.metrics.vectors import WordVectors
from rejoinder.metrics.word_overlap import longest_common_subsequence

VECTORS = WordVectors(["a", "b", "c", "d"], np.array([[1.0, -3], [2, 1], [2, -3], [0, 1]]))
SCRIPTS = {  # a text, a near copy, and another subject
    "thai": ("พัสดุของคุณจะถึงพรุ่งนี้", "พัสดุของคุณจะถึงวันจันทร์", "โปรดเปลี่ยนรหัสผ่าน"),
    "hindi": (
        "आपका नया पार्सल कल सुबह पहुँच जाएगा",
        "आपका नया पार्सल कल शाम पहुँच जाएगा",
        "कृपया पासवर्ड बदलें",
    ),
    "chinese": ("您的包裹明天就会送到。", "您的包裹周一就会送到。", "请更改密码。"),
    "russian": (
        "Ваша посылка придёт к вам завтра",
        "Ваша посылка придёт к вам днём",
        "Смените пароль",
    ),
}


def one(metric, hypothesis, *references, **options):
    return score([hypothesis], [references], [metric], vectors=VECTORS, **options)[metric].score


@pytest.mark.parametrize(
    ("metric", "hypothesis", "references", "expected"),
    [
        ("bleu-1", "a a a a", ["a b c d", "a a c d"], 1 / 2),  # clipped by one reference
        ("bleu-1", "a b", ["a b c d"], math.exp(-1)),
        ("bleu-1", "a b c", ["a b", "a b c d"], 1),  # The shorter length wins a tie.
        ("bleu-2", "a b x c", ["a b c"], math.sqrt(3 / 4 * 1 / 3)),
        ("bleu-4", "a b c", ["a b c"], 0),
        ("rouge-1", "a b c", ["x", "a b"], 4 / 5),
        ("rouge-2", "a b c", ["a b"], 2 / 3),
        ("rouge-l", "a b c d", ["a c"], 2.44 * 0.5 / (1 + 1.44 * 0.5)),
        ("rouge-l", "a b", ["a", "a b c d"], 1),  # precision from one, recall from the other
        ("meteor", "a b c d", ["x", "A b c d"], 1 - 0.5 / 4**3),
        ("meteor", "parcels arriving", ["parcel arrived"], 1 - 0.5 / 2**3),
        ("meteor", "c d a b", ["a b c d"], 1 - 0.5 * (2 / 4) ** 3),
        ("meteor", "the cat and the dog", ["the cat"], 20 / 23 * (1 - 0.5 / 2**3)),
        ("meteor", "the dog and the cat", ["the cat"], 20 / 23 * (1 - 0.5 / 2**3)),
        ("meteor", "cats red cats", ["red cat"], 20 / 21 * (1 - 0.5 / 2**3)),
        ("embedding-average", "a b", ["d"], -2 / math.sqrt(13)),
        ("embedding-average", "A, zzz", ["d", "a"], 1),
        ("vector-extrema", "a b", ["c"], 1),
        ("greedy-matching", "b d", ["d"], ((1 + 1 / math.sqrt(5)) / 2 + 1) / 2),
        ("distinct-1", "a a b", ["x"], 2 / 3),
        ("distinct-2", "a b a b", ["x"], 2 / 4),
        ("entropy", "a z", ["a a a b c"], (math.log2(9 / 4) + math.log2(9)) / 2),
    ],
)
def test_known_values(metric, hypothesis, references, expected):
    assert one(metric, hypothesis, *references) == pytest.approx(expected)


def test_corpus_scores_pool_counts_and_never_cross_replies():
    found = score(["a b c", "a"], [["a b c"], ["x"]], ["bleu-1", "distinct-1", "distinct-2"])
    assert [scored.score for scored in found.values()] == pytest.approx([3 / 4, 3 / 4, 2 / 4])
    assert found["bleu-1"].items == pytest.approx([1, 0])


def test_weighted_averages_discount_common_words():
    training = ["d d d"] * 9 + ["b"]
    for metric, weight in (
        ("embedding-idf", (math.log(11 / 10) + 1) / (math.log(11 / 2) + 1)),
        ("embedding-sif", (1e-3 + 1 / 28) / (1e-3 + 27 / 28)),
    ):
        expected = (1 + weight) / math.hypot(2, 1 + weight)
        assert one(metric, "b d", "d", training=training) == pytest.approx(expected)


def test_sif_removes_the_direction_that_many_texts_share():
    vectors = WordVectors(["up", "down"], np.array([[9.0, 1], [9, -1]]))

    def sif(training):
        options = {"vectors": vectors, "training": training}
        return score(["up"], [["down"]], ["embedding-sif"], **options)["embedding-sif"]

    many, few = sif(["up", "down"] * 50), sif(["up", "down"])
    assert (many.score, few.score) == pytest.approx((-1, 80 / 82))
    assert "common:removed" in many.signature and "common:kept" in few.signature


def test_learned_vectors_bring_words_of_like_use_together():
    texts = [f"your {thing} {fate}" for thing in ("parcel", "box") for fate in ("left", "is late")]
    texts += [f"please {act} the password" for act in ("reset", "change")]
    hypotheses = ["parcel", "parcel"]
    found = score(
        hypotheses, [["box"], ["reset"]], VECTOR_METRICS, vectors=WordVectors.learn(texts)
    )
    assert all(scored.items[0] > 0.9 > 0.1 > scored.items[1] for scored in found.values())


@pytest.mark.parametrize("script", SCRIPTS)
def test_any_script_scores_one_against_itself_and_less_against_others(script):
    text = SCRIPTS[script][0]
    metrics = ["rouge-1", "rouge-2", "rouge-l", "bleu-4", "meteor"]
    for name, scored in score([text] * 3, [[t] for t in SCRIPTS[script]], metrics).items():
        same, near, far = scored.items
        assert same == (pytest.approx(1, abs=0.003) if name == "meteor" else 1)
        assert same > near > 0.35 > far


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(*[st.text("abcd z\n\u200b่您.", max_size=8)] * 2), min_size=1, max_size=4),
    st.sampled_from(TOKENIZERS),
)
def test_every_score_is_finite_and_in_range(pairs, tokenizer):
    hypotheses, references = zip(*pairs, strict=True)
    options = {"vectors": VECTORS, "settings": Settings(tokenizer)}
    for name, scored in score(hypotheses, references, METRIC_NAMES, **options).items():
        lowest, highest = -1 if name in VECTOR_METRICS else 0, 99 if name == "entropy" else 1
        assert all(lowest <= value <= highest for value in [scored.score, *scored.items])


def test_empty_and_unknown_text_scores_zero():
    assert {one(name, "", "a b") for name in METRIC_NAMES} == {0}
    assert {one(name, "zzz", "zzz") for name in VECTOR_METRICS} == {0}


def test_the_common_subsequence_equals_the_longest_of_all():
    chance = random.Random(0)
    for _ in range(200):
        left, right = (chance.choices("abc", k=chance.randrange(8)) for _ in range(2))
        expected = max(
            size
            for size in range(len(left) + 1)
            if set(itertools.combinations(left, size)) & set(itertools.combinations(right, size))
        )
        assert longest_common_subsequence(left, right) == expected


def test_settings_change_the_score_and_the_signature():
    plain, changed = (
        score(["Hello, Ana"], [["hello , ana"]], ["rouge-l"], settings=chosen)["rouge-l"]
        for chosen in (Settings(), Settings("13a", lowercase=True, rouge_beta=1))
    )
    assert (plain.score, changed.score) == (0, 1)
    assert plain.signature.startswith("rouge-l|refs:1|tok:spaces|case:mixed|beta:1.2|version:")
    assert changed.signature.startswith("rouge-l|refs:1|tok:13a|case:lower|beta:1|version:")


@pytest.mark.parametrize(
    ("hypotheses", "references", "metric", "message"),
    [
        (["a", "b"], [["a"]], "bleu-1", "2 items, but references for 1"),
        ([], [], "bleu-1", "nothing to score"),
        (["a"], [[]], "bleu-1", "Item 1 has no references"),
        (["a"], [["a"]], "bleu-9", "bleu-1, bleu-2"),
        (["a"], [["a"]], "vector-extrema", "word vectors"),
        (["a " * (MAX_TOKENS + 1)], [["a"]], "meteor", "over 5,000 tokens"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused(hypotheses, references, metric, message):
    with pytest.raises(InputError, match=message):
        score(hypotheses, references, [metric])


def test_a_tie_counts_against_the_true_reply():
    scores = [[3, 1, 2], [2, 2, 1], [0, 0, 0, 0], [math.nan, 1]]
    assert ranks(scores).tolist() == [1, 2, 4, 2]
    assert [recall_at_k(scores, k) for k in (1, 2, 5)] == [1 / 4, 3 / 4, 1]
    assert recall_at_k(np.eye(3), 1, correct=[0, 1, 0]) == pytest.approx(2 / 3)


def test_correlations_use_mean_ranks_and_skip_unrated_items():
    hypotheses = ["x x", "a x", "a x", "a b", "a b"]
    found = score(hypotheses, [["a b"]] * 5, ["rouge-1"], ratings=[1, 2, 4, 9, None])["rouge-1"]
    pearson, spearman = 4 / math.sqrt(19), math.sqrt(0.9)
    assert (found.pearson, found.spearman) == pytest.approx((pearson, spearman))
    # With four items, p = 1 - r.
    assert (found.pearson_p, found.spearman_p) == pytest.approx((1 - pearson, 1 - spearman))


def test_a_correlation_with_a_constant_is_undefined():
    texts = ["a", "a b", "b c d"]
    same = score(texts, texts, VECTOR_METRICS, vectors=VECTORS, ratings=[1, 2, 3])
    flat = score(texts, ["a"] * 3, ["rouge-1"], ratings=[2, 2, 2])
    assert {(s.pearson, s.spearman) for s in (same | flat).values()} == {(None, None)}


def test_an_interval_is_as_wide_as_theory_says_and_widens_for_groups():
    values = np.random.default_rng(0).normal(size=400)
    reach = 1.96 * values.std() / 20
    expected = pytest.approx((values.mean() - reach, values.mean() + reach), abs=reach / 8)
    assert bootstrap_interval(values) == expected
    assert bootstrap_interval(values.repeat(9), groups=np.arange(400).repeat(9)) == expected


def test_distinct_has_an_interval_round_its_score():
    chance = np.random.default_rng(0)
    texts = [" ".join(map(str, chance.zipf(1.3, size=10))) for _ in range(200)]
    found = score(texts, texts, ["distinct-2"], intervals=True)["distinct-2"]
    assert found.score - found.low == pytest.approx(found.high - found.score, rel=0.3)
    assert 0.02 < found.high - found.low < 0.12


def test_the_paired_test_matches_the_exact_one():
    assert paired_test([1] * 4, [0] * 4, resamples=4000) == pytest.approx(2 / 2**4, abs=0.02)
    assert paired_test([1] * 8, [0] * 8, groups="aaaabbbb") == pytest.approx(1 / 2, abs=0.05)
    assert paired_test([1, 2, 3], [1, 2, 3]) == 1


def test_the_paired_test_serves_every_metric():
    good = [f"a b c d w{number}" for number in range(30)]
    options = {"vectors": VECTORS, "training": ["d"]}
    alone = score(["d d d d d"] * 30, good, METRIC_NAMES, **options)
    found = score(good, good, METRIC_NAMES, against=["d d d d d"] * 30, **options)
    for name, scored in found.items():
        assert scored.against == pytest.approx(alone[name].score)
        assert scored.p < 0.01
