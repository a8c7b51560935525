"""Agreement with other implementations, and with published figures."""

import json
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import nltk
import pytest
import sacrebleu
import Stemmer
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from support.helpers import DATA

import rejoinder

pytestmark = pytest.mark.slow  # The peers are slow to import and to run.

WORDNET = Path("/usr/share/wordnet")
WORDS = """the The a your parcel parcels package arrived arriving comes came late belated refund
repay buy bought purchase big large we will help aid it's $3.50 now, today. (soon) e-mail !"""


@pytest.fixture(params=["invented", pytest.param("grade", marks=pytest.mark.data)])
def pairs(request):
    if request.param == "grade":
        lines = (
            line for path in DATA.glob("grade/*.jsonl") for line in path.read_bytes().splitlines()
        )
        records = [json.loads(line) for line in lines]
        assert len(records) == 1200
        return [r["hypothesis"] for r in records], [r["references"] for r in records]
    chance = random.Random(0)
    texts = [" ".join(chance.choices(WORDS.split(), k=chance.randint(1, 25))) for _ in range(600)]
    return texts[:200], list(zip(texts[200:400], texts[400:], strict=True))


@pytest.mark.parametrize("tokenizer", ["spaces", "13a", "intl"])
def test_bleu_agrees_with_sacrebleu(pairs, tokenizer):
    hypotheses, references = pairs
    options = {"tokenize": "none" if tokenizer == "spaces" else tokenizer, "force": True}
    names = [f"bleu-{order}" for order in (1, 2, 3, 4)]
    ours = rejoinder.score(*pairs, names, tokenizer=tokenizer, smoothing="exp")
    for order, name in enumerate(names, 1):
        peer = sacrebleu.BLEU(max_ngram_order=order, smooth_method="none", **options)
        expected = peer.corpus_score(hypotheses, list(zip(*references, strict=True))).score
        assert ours[name].score == pytest.approx(expected / 100)
    peer = sacrebleu.BLEU(effective_order=True, **options)
    expected = [peer.sentence_score(*pair).score / 100 for pair in zip(*pairs, strict=True)]
    assert ours["bleu-4"].items == pytest.approx(expected)


@pytest.mark.parametrize("tokenizer", ["spaces", "words"])
def test_rouge_agrees_with_rouge_score(pairs, tokenizer):
    split = SimpleNamespace(tokenize=str.split) if tokenizer == "spaces" else None
    for name, its_name in ("rouge-1", "rouge1"), ("rouge-2", "rouge2"), ("rouge-l", "rougeL"):
        # The two combine several references differently for ROUGE-L.
        hypotheses, references = pairs[0], [r[:1] if name == "rouge-l" else r for r in pairs[1]]
        ours = rejoinder.score(hypotheses, references, [name], tokenizer=tokenizer, rouge_beta=1)
        peer = RougeScorer([its_name], tokenizer=split)
        for found, text, others in zip(ours[name].items, hypotheses, references, strict=True):
            if split or "".join([text, *others]).isascii():  # Its own tokenizer drops the rest.
                assert found == pytest.approx(peer.score_multi(others, text)[its_name].fmeasure)


@pytest.fixture(scope="module")
def nltk_wordnet(tmp_path_factory):
    if not WORDNET.is_dir():
        pytest.skip("needs Debian's wordnet-base")

    class Reader(WordNetCorpusReader):
        def map_wn(self, version=None):
            """Only other languages need this, and it would want a download."""

    folder = shutil.copytree(WORDNET, tmp_path_factory.mktemp("nltk") / "wordnet")
    (folder / "lexnames").write_text("".join(f"{i} unused 0\n" for i in range(45)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(folder.parent)])
        yield Reader(str(folder), omw_reader=SimpleNamespace())


@pytest.mark.parametrize("with_synonyms", [False, True])
def test_meteor_agrees_with_nltk(pairs, with_synonyms, request):
    no_synonyms = SimpleNamespace(synsets=lambda word: [])
    wordnet = request.getfixturevalue("nltk_wordnet") if with_synonyms else no_synonyms
    stemmer = SimpleNamespace(stem=Stemmer.Stemmer("english").stemWord)
    ours = rejoinder.score(*pairs, ["meteor"], alignment="nltk", wordnet=with_synonyms and WORDNET)
    expected = [
        meteor_score(map(str.split, others), text.split(), stemmer=stemmer, wordnet=wordnet)
        for text, others in zip(*pairs, strict=True)
    ]
    assert ours["meteor"].items == pytest.approx(expected)


@pytest.mark.data
def test_the_nlg_eval_example():
    published = {"bleu-1": 0.55, "bleu-2": 0.428174, "bleu-3": 0.284043, "bleu-4": 0.201143}
    published["rouge-l"] = 0.522104
    scores = rejoinder.score(DATA / "nlg-eval-example.jsonl", metrics=list(published))
    assert {name: round(scores[name].score, 6) for name in published} == published


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "published"),  # Yeh, Eskenazi and Mehri 2021
    [
        ("convai2", [0.003, 0.128, 0.136, 0.140]),
        ("dailydialog", [0.075, 0.184, 0.154, 0.147]),
        ("empatheticdialogues", [-0.051, 0.002, 0.029, -0.013]),
    ],
)
def test_the_published_correlations(name, published):
    scores = rejoinder.score(DATA / "grade" / f"{name}.jsonl", metrics=["bleu-4", "rouge-l"])
    found = [r for scored in scores.metrics.values() for r in (scored.pearson, scored.spearman)]
    assert found == pytest.approx(published, abs=0.02)
