"""The pretrained model, on a tiny random encoder and once on the real one."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support.encoders import write_encoder
from support.helpers import chat, numbered, texts, trained, write
from transformers import AutoModel, AutoTokenizer

from rejoinder import Workspace
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.history import folds
from rejoinder.neural.models.sentence_encoder import SentenceEncoder
from rejoinder.neural.training.pretrained import PretrainedLearner, best_share
from rejoinder.privacy.admission import group_by_wording
from rejoinder.ranking.training import score_all_pairs

MODEL = "pretrained"
PARCEL, PASSWORD = "Your parcel is on its way.", "Please reset your password."
HISTORY = [chat("Where is my parcel?", PARCEL), chat("I cannot log in", PASSWORD)] * 4
REFUND = "We will refund your payment within five days."
OTHER_MACROS = [
    "You can follow your parcel with the tracking link.",
    "Choose Forgot password on the sign-in page.",
]


def without_the_extra(workspace, *arguments):
    code = "import sys; sys.modules['transformers'] = None; from rejoinder.cli import main; main()"
    command = [sys.executable, "-c", code, "-w", workspace.path, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def has_moved(ranker):
    pairs = zip(ranker.network.top.parameters(), ranker.encoder.top.parameters(), strict=True)
    return not all(torch.equal(*pair) for pair in pairs)


@pytest.fixture(scope="module")
def fitted(sample_history, tiny_encoder):
    """The rankers that training asks for in turn: the first fold's, the second's and the last."""
    examples = sample_history.examples[:120]
    first, second, *_ = folds(examples, 2000, seed=0)
    learner = PretrainedLearner(TrainingOptions(base=tiny_encoder))
    tuned = learner.tune(first, unwatched)
    return tuned, learner.fit(second.train, unwatched), learner.fit(examples, unwatched)


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp(MODEL)
    base = shutil.copytree(tiny_encoder, folder / "base")
    private = chat("My name is Quorvax Zeblith", "Hello Quorvax", id="private")
    workspace = trained(folder, [*HISTORY, private], model=MODEL, base=str(base))
    shutil.rmtree(base)
    return workspace


@pytest.fixture
def workspace(original, tmp_path):
    """Trained on a small history, from an encoder whose folder is gone."""
    return Workspace(shutil.copytree(original.path, tmp_path / "copy"))


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "camembert"])
def test_the_cut_encoder_agrees_with_the_whole_one(kind, tmp_path):
    said = ["where is my parcel", "hello", "my parcel", "is my parcel late", "parcel " * 500]
    folder = write_encoder(tmp_path, said, kind)
    tokens = AutoTokenizer.from_pretrained(folder)(
        said, padding=True, truncation=True, max_length=38, return_tensors="pt"
    )
    with torch.no_grad():
        outputs = AutoModel.from_pretrained(folder)(**tokens).last_hidden_state
    whole = torch.nn.functional.normalize((outputs * tokens["attention_mask"][..., None]).sum(1))
    encoder = SentenceEncoder.load(SentenceEncoder.fetch(folder).save())
    assert encoder.meanings(said) == pytest.approx(whole.numpy(), abs=2e-3)  # 16-bit rounding


def test_later_folds_never_get_a_layer_that_saw_their_held_out_replies(fitted):
    assert [*map(has_moved, fitted)] == [True, False, True]


def test_fine_tuning_leaves_the_published_meanings_alone(fitted, tiny_encoder):
    published = SentenceEncoder.fetch(tiny_encoder).meanings([PARCEL])
    assert np.array_equal(fitted[-1].encoder.meanings([PARCEL]), published)


def test_the_encoder_learns_even_without_the_ngrams(sample_history, tiny_encoder):
    seen, unseen = folds(sample_history.examples, 100, seed=0)[0]
    ranker = PretrainedLearner(TrainingOptions(base=tiny_encoder)).fit(seen, unwatched)
    scores = score_all_pairs(replace(ranker, share=1.0), unseen)
    assert (scores < np.diagonal(scores)[:, None]).mean() > 0.65  # chance is 0.5


@pytest.mark.parametrize("count", [30, 600])
def test_an_index_of_any_size_gives_the_pairwise_scores(fitted, sample_history, count):
    ranker, example = replace(fitted[-1], share=0.5), sample_history.examples[-1]
    uses = (group_by_wording(sample_history.examples)[:30] * 20)[:count]
    pairwise = ranker.score(example.context, [own[0].reply for own in uses])
    assert ranker.search(example.context, ranker.index(uses)) == pytest.approx(pairwise, abs=1e-3)


def test_the_blend_follows_whichever_model_knows():
    rng, wordings = np.random.default_rng(0), np.arange(200)
    noise, one, other = (
        signal * np.eye(200) + rng.normal(0, 0.2, (200, 200)) for signal in (0, 0.4, 0.4)
    )
    assert best_share(one, noise, wordings) <= 0.1
    assert best_share(noise, one, wordings) >= 0.9
    assert best_share(one, other, wordings) == pytest.approx(0.5, abs=0.11)


@pytest.mark.parametrize("budget", ["tokens", "minutes"])
def test_over_its_budget_it_reads_only_the_newest(
    budget, sample_history, tiny_encoder, monkeypatch
):
    encoded, states = set(), SentenceEncoder.states

    def recording(encoder, texts):
        encoded.update(texts)
        return states(encoder, texts)

    monkeypatch.setattr(SentenceEncoder, "states", recording)
    options = TrainingOptions(minutes=1e-6 if budget == "minutes" else None, base=tiny_encoder)
    oldest, *rest, newest = sample_history.examples[:300]
    examples = [replace(oldest, reply="oldest"), *rest, replace(newest, reply="newest")]
    PretrainedLearner(options, max_tokens=100).fit(examples, unwatched)
    assert {"oldest", "newest"} & encoded == {"newest"}


def test_the_same_seed_gives_the_same_model(sample_history, tiny_encoder):
    examples, options = sample_history.examples[:20], TrainingOptions(base=tiny_encoder)
    one, other = (PretrainedLearner(options).fit(examples, unwatched).save() for _ in range(2))
    assert all(np.array_equal(array, other.arrays[name]) for name, array in one.arrays.items())


def test_the_model_folder_is_all_that_suggesting_needs(workspace):
    assert texts(workspace.suggest("Where is my parcel?", model=MODEL))[0] == PARCEL
    files = {path.name for path in (workspace.path / "models" / MODEL / "0001").iterdir()}
    assert files == {"manifest.json", "model.json", "arrays.safetensors"}


def test_without_the_extra_it_says_how_to_install_and_can_still_forget(workspace):
    done = without_the_extra(workspace, "suggest", "--model", MODEL, "Hello")
    assert done.returncode == 2
    assert "pip install '.[pretrained]'" in " ".join(done.stderr.split())
    assert without_the_extra(workspace, "forget", "--conversation", "private").returncode == 0
    files = [path for path in (workspace.path / "models").rglob("*") if path.is_file()]
    assert not any(b"quorvax" in path.read_bytes().lower() for path in files)
    assert (workspace.path / "models" / MODEL / "current").read_text() == "0002"
    assert texts(workspace.suggest("Where is my parcel?", model=MODEL))[0] == PARCEL


def test_templates_alone_are_enough_until_a_history_comes(empty, tiny_encoder, tmp_path):
    empty.templates.add(REFUND)
    summary = empty.train(MODEL, base=tiny_encoder)
    assert (summary.examples, summary.replies) == (0, 1)
    assert texts(empty.suggest("refund my payment", always=True, model=MODEL)) == [REFUND]
    with pytest.raises(InputError, match="templates alone"):
        empty.rank("Hello", ["Hi"], model=MODEL)

    empty.import_files(write(tmp_path / "few.jsonl", numbered(HISTORY[:2])))
    assert empty.train(MODEL, base=tiny_encoder).examples == 0  # No reply is safe yet.
    empty.import_files(write(tmp_path / "more.jsonl", numbered(HISTORY)))
    assert empty.train(MODEL, base=tiny_encoder).examples == len(HISTORY)

    empty.rollback(MODEL)
    empty.forget(conversation="c0")  # The version that saw it must go, though it is not in use.
    assert len(list((empty.path / "models" / MODEL).glob("0*"))) == 1
    assert texts(empty.suggest("refund my payment", always=True, model=MODEL)) == [REFUND]


def pickled(folder):
    torch.save(AutoModel.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def configured(**changes):
    def change(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))
        (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")

    return change


@pytest.mark.parametrize(
    "spoil",
    [
        pickled,
        configured(model_type="own", auto_map={"AutoConfig": "own.Config"}),
        configured(model_type="gpt2"),
        configured(num_hidden_layers=3),
        lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"),
        lambda folder: [path.unlink() for path in folder.glob("tokenizer*")],
        shutil.rmtree,
    ],
    ids=["pickle", "code", "decoder", "weights missing", "damaged", "no tokenizer", "no folder"],
)
def test_an_unfit_encoder_is_refused(spoil, tiny_encoder, tmp_path):
    spoil(folder := Path(shutil.copytree(tiny_encoder, tmp_path / "base")))
    with pytest.raises(InputError, match=r"Cannot use .* Give --base"):
        SentenceEncoder.fetch(str(folder))
    assert not (folder / "ran").exists()


def test_other_models_refuse_a_base(workspace):
    for use_case in workspace.train, workspace.evaluate, workspace.compare:
        with pytest.raises(InputError, match="--model pretrained"):
            use_case("bm25", base="anything")


def test_the_default_encoder_finds_macros_by_meaning(empty, tmp_path):
    for text in [REFUND, *OTHER_MACROS]:
        empty.templates.add(text)
    try:
        empty.train(MODEL)
    except InputError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        pytest.skip(f"The default encoder cannot be fetched: {error.__cause__}")
    question = "I want my money back"
    assert empty.suggest(question) == []  # It shares no word with the macro.
    assert texts(empty.suggest(question, model=MODEL))[0] == REFUND
    assert empty.suggest("Who won the football last night?", model=MODEL) == []
    polish = empty.templates.add("Zwrot pieniędzy trafi na konto w ciągu pięciu dni roboczych.")
    assert empty.suggest("Kto wczoraj wygrał mecz piłki nożnej?", model=MODEL) == []
    assert texts(empty.suggest("Kiedy dostanę zwrot pieniędzy?", model=MODEL)) == [polish.text]

    empty.import_files(write(tmp_path / "history.jsonl", numbered(HISTORY)))
    empty.train(MODEL)
    assert texts(empty.suggest(question, model=MODEL))[0] == REFUND
    assert texts(empty.suggest("Where is my parcel?", model=MODEL))[0] == PARCEL
