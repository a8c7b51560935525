"""The pointer network's equations, its pieces of the search, and self-critical training."""

import json
import math
import random

import numpy as np
import pytest
import torch
from support.helpers import chat, invoke, write

from rejoinder import InputError, Lab, Workspace
from rejoinder.core.draft import DraftOptions
from rejoinder.examples.turns import Turn, pair
from rejoinder.neural.decoding.decoders import TrainedGenerator, decode
from rejoinder.neural.decoding.processors import NoRepeatedTrigrams, WholeNumbers
from rejoinder.neural.models.pointer import (
    Pointer,
    PointerHyperparameters,
    decoder_attention,
    temporal_attention,
)
from rejoinder.neural.training import self_critical
from rejoinder.neural.training.self_critical import SelfCriticalTask, reward, self_critical_loss
from rejoinder.text.subwords import Subwords
from rejoinder.text.tokens import words

TEXT = "my order is late and my parcel is lost so the agent will refund the order"
SUBWORDS = Subwords.learn([TEXT] * 3, 300)
SOURCES = [(Turn("customer", text),) for text in ("my order 48213 is late", "Zażółć 订单")]
PAIRS = [pair(f"my {thing} is late", f"the {thing} is late") for thing in ("order", "parcel")]


def network(**settings):
    torch.manual_seed(0)
    return Pointer(SUBWORDS, PointerHyperparameters(width=16, **settings)).eval()


def cued(model, text):
    return torch.tensor([[model.cue, *SUBWORDS.encode(text)]] * len(SOURCES))


@pytest.mark.parametrize("intra_attention", [True, False])
def test_one_pass_gives_what_steps_give_and_each_distribution_sums_to_one(intra_attention):
    model = network(intra_attention=intra_attention)
    log_probs, state = model.start(SOURCES)
    totals = torch.zeros(len(SOURCES))
    for token in [*SUBWORDS.encode("order 48213 订"), SUBWORDS.end]:
        assert log_probs.exp().sum(1).tolist() == pytest.approx([1, 1], abs=1e-5)
        totals += log_probs[:, token]
        log_probs, state = model.step(state, torch.tensor([token] * len(SOURCES)))
    assert torch.allclose(totals, model.log_prob(SOURCES, ["order 48213 订"] * 2), atol=1e-4)


def test_with_the_switch_on_a_token_has_the_attention_of_its_positions_in_the_source():
    model = network()
    torch.nn.init.constant_(model.switch.bias, 50)
    state, tokens = model.begin([*map(model.newest, SOURCES)]), cued(model, "my order")
    attention, source = model.mixture(state, tokens)[0].attention, state.shared[-1]
    expected = attention @ torch.nn.functional.one_hot(source, SUBWORDS.size).float()
    assert torch.allclose(model.advance(state, tokens)[0].exp(), expected, atol=1e-6)


def test_temporal_attention_follows_the_equation_and_survives_large_scores():
    energies = torch.randn(2, 4, 5, generator=torch.Generator().manual_seed(0))
    before = energies.exp().cumsum(1) - energies.exp()
    before[:, 0] = 1
    assert torch.allclose(
        temporal_attention(energies, None)[0].exp(), energies.exp() / before, rtol=1e-4
    )
    first, sums = temporal_attention(energies[:, :2], None)
    split = torch.cat([first, temporal_attention(energies[:, 2:], sums)[0]], 1)
    assert torch.allclose(split, temporal_attention(energies, None)[0], atol=1e-6)
    assert temporal_attention(1000 * energies, None)[0].isfinite().all()


def test_scores_that_are_constant_in_time_give_uniform_attention_from_the_second_step():
    scores = torch.tensor([3.0, -1, 0.5, 7])
    attention = temporal_attention(scores.expand(1, 5, 4), None)[0].softmax(-1)[0]
    assert torch.allclose(attention[0], scores.softmax(0))
    assert torch.allclose(attention[1:], torch.tensor(0.25))


def test_the_decoder_attends_to_earlier_states_only_and_first_to_nothing():
    queries, states = torch.randn(2, 1, 3, 4, generator=torch.Generator().manual_seed(0))
    (first, second, third), past = decoder_attention(queries, states)[0], states[0, :2]
    assert not first.any()
    assert torch.allclose(second, past[0])
    assert torch.allclose(third, (past @ queries[0, 2]).softmax(0) @ past, atol=1e-6)


def test_a_long_source_loses_its_middle():
    model = network(context_tokens=12, opening=0.5)
    (turn,) = model.newest((Turn("customer", f"my order {'is late ' * 5000}will refund"),))
    kept = SUBWORDS.decode(turn.tokens)
    assert len(turn.tokens) == 11 and kept.startswith("my order") and kept.endswith("will refund")


def allows(piece, text):
    """Say whether the piece lets this text be written, and end."""
    for position, token in enumerate([*SUBWORDS.encode(text), SUBWORDS.end]):
        if piece.adjust(torch.zeros(1, SUBWORDS.size), position)[0, token] == -math.inf:
            return False
        piece.follow(torch.tensor([0]), torch.tensor([token]))
    return True


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        ("my order is late and my order is lost", False),
        ("my order 48213 and my order 48213", False),
        ("my my my my", False),
        ("my order 48213 and my order 48214", True),
        ("#Person1# thanks #Person1# for 11111111", True),  # Its tokens repeat, and not its words.
    ],
)
def test_trigrams_of_words_are_blocked(text, is_allowed):
    assert allows(NoRepeatedTrigrams(SUBWORDS, 1), text) == is_allowed


def test_blocking_is_on_for_the_pointer_until_it_is_turned_off():
    model = network()
    torch.nn.init.constant_(model.switch.bias, -50)
    model.vocabulary.bias.data[SUBWORDS.encode("order late")] = torch.tensor([30.0, 20.0])

    def written(typed="", **settings):
        options = DraftOptions("greedy", settings=settings)
        return next(decode(TrainedGenerator(model, 5), SOURCES[:1], options, [typed]))[0].text

    assert written().startswith("order order order late order")
    assert written(block_trigrams=False) == " ".join(["order"] * 5)
    assert written("my my my my 7", whole_numbers=True).startswith("my my my my 7 order")


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        *[(text, True) for text in ("order 48213.", "ZX-90417, for $40.50", "(48213) 77 ZX")],
        *[(text, False) for text in ("4821", "482130", "48213a", "ZX-904 is", "$40", "is 5")],
    ],
)
def test_a_number_is_written_as_the_source_has_it_or_not_at_all(text, is_allowed):
    source = (Turn("customer", "Orders #48213 and ZX-90417 cost $40.50. See No.77"),)
    assert allows(WholeNumbers(SUBWORDS, [source]), text) == is_allowed


def test_a_sample_is_made_likelier_only_if_it_beats_the_greedy_summary():
    log_probs = torch.zeros(3, requires_grad=True)
    self_critical_loss(log_probs, [0.75, 0.25, 0.5], [0.5, 0.5, 0.5]).backward()
    assert log_probs.grad.tolist() == [-0.25, 0.25, 0]
    assert reward("The order is late.", "order was very late") == 0.5


def test_equal_rewards_leave_only_the_gradient_of_the_likelihood(monkeypatch):
    monkeypatch.setattr(self_critical, "reward", lambda *_: 0.4)
    gradients = {}
    for gamma in 1, 0.75, 0:
        task = SelfCriticalTask(model := network(gamma=gamma), PAIRS, [], max_tokens=6)
        task.loss([[*map(model.encode_turn, turns)] for turns in PAIRS]).backward()
        gradients[gamma] = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    assert not gradients[1].any() and gradients[0].any()
    assert torch.allclose(gradients[0.75], gradients[0] / 4, atol=1e-6)


def test_a_deep_decoder_scores_a_sample_by_the_distribution_that_it_came_from():
    task = SelfCriticalTask(
        model := network(layers=2, dropout=0.5, gamma=0), PAIRS, [], max_tokens=2
    )
    batch = [[*map(model.encode_turn, turns)] for turns in PAIRS]
    model.train()
    assert task.loss(batch) == task.loss(batch)


def test_the_reward_alone_teaches():
    task = SelfCriticalTask(model := network(gamma=1, reinforcement_rate=0.05), PAIRS, PAIRS, 4)
    batch, rng = (
        [[*map(model.encode_turn, turns)] for turns in PAIRS] * 16,
        np.random.default_rng(0),
    )
    for _ in range(40):
        task.step(batch, rng)
    assert task.measure() > task.initial_reward + 0.15


THINGS = "lamp", "chair", "kettle", "desk"
TINY = {"width": 32, "dropout": 0, "batch_tokens": 1000, "learning_rate": 0.02, "epochs": 8}


def ticket(number, thing):
    source = f"#Person1#: Hi, order {number} has no {thing}.\n#Person2#: I will send it."
    return {"source": source, "target": f"#Person1# lacks the {thing} of order {number}."}


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    rng = random.Random(0)
    records = [ticket(rng.randrange(1000, 10**5), rng.choice(THINGS)) for _ in range(320)]
    return write(tmp_path_factory.mktemp("tickets") / "train.jsonl", records)


@pytest.fixture(scope="module")
def lab(tickets):
    lab = Lab(tickets.parent / "model")
    lab.train("pointer", tickets, minutes=60, settings=TINY | {"reinforcement": 0})
    return lab


@pytest.mark.parametrize(
    ("number", "is_helped"), [("73920", False), ("90817263544", True), ("5550001", True)]
)
def test_it_copies_an_order_number_that_it_has_never_seen(lab, tickets, number, is_helped):
    """The network copies one like those that it was taught. The search sees to longer ones."""
    assert number not in tickets.read_text()
    (answer,) = lab.run([json.dumps(ticket(number, "desk"))], settings={"whole_numbers": is_helped})
    assert number in words(answer["drafts"][0]["text"])


def test_lab_test_gives_rouge(lab, tmp_path):
    from rouge_score.rouge_scorer import RougeScorer

    record = ticket(73920, "desk") | {"target": "The desk of order 73920 is missing, says he."}
    done = invoke("lab", "test", lab.path, write(tmp_path / "test.jsonl", [record]), "--json")
    figures, written = json.loads(done.stdout), ticket(73920, "desk")["target"]
    peer = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(record["target"], written)
    ours = [figures[f"rouge-{kind}"] for kind in "12l"]
    assert ours == pytest.approx([score.fmeasure for score in peer.values()])
    assert (figures["repeating"], figures["words"]) == (0, len(words(written)))


def test_training_goes_on_from_a_base_and_reinforcement_does_it_no_harm(lab, tickets, tmp_path):
    again, stages = Lab(tmp_path / "again"), set()
    settings = {"reinforcement": 1, "epochs": 1, "reinforcement_rate": 1e-6}
    options = {"base": str(lab.path), "progress": lambda stage, _: stages.add(stage)}
    assert again.train("pointer", tickets, settings=settings, **options)["perplexity"] < 2
    assert "Self-critical training" in stages
    with pytest.raises(InputError, match=r"width of .* is 32"):
        again.train("pointer", tickets, settings={"width": 64}, **options)
    with pytest.raises(InputError, match="holds no pointer model"):
        again.train("pointer", tickets, base=str(tmp_path))


@pytest.mark.parametrize("model", ["seq2seq", "seq2bf"])
def test_another_generator_is_refused_as_a_base(model, tmp_path):
    data, other = write(tmp_path / "pairs.jsonl", [ticket(1, "desk")] * 4), Lab(tmp_path / "other")
    other.train(model, data, decoders=["beam"], settings={"width": 8, "epochs": 1})
    with pytest.raises(InputError, match="holds no pointer model"):
        Lab(tmp_path / "model").train("pointer", data, base=other.path)


def test_two_texts_with_a_tab_between_make_a_summariser_too(empty, tmp_path):
    (data := tmp_path / "pairs.tsv").write_text("My lamp broke.\tA broken lamp.\n" * 4)
    lab = Lab(tmp_path / "model")
    lab.train("pointer", data, settings=TINY | {"epochs": 60, "reinforcement": 0})
    assert "rouge-1" in lab.test(data, cases=1)
    assert empty.summarize("A lamp, broken.", model=lab.path).summary == "A broken lamp."
    assert "broken" in lab.run(["My desk fell."])[0]["drafts"][0]["text"]
    assert "broken" not in empty.summarize("My desk fell.", model=lab.path).summary


def test_a_summariser_is_not_measured_on_lines_that_have_no_source(lab, tmp_path):
    (data := tmp_path / "lines.txt").write_text("A broken lamp.\n")
    with pytest.raises(InputError, match="holds lines, and the model is for pairs"):
        lab.test(data)


def test_a_broken_pair_is_named_by_its_line(tmp_path):
    data = write(tmp_path / "pairs.jsonl", [ticket(1, "desk"), {"source": "Hi"}])
    done = invoke("lab", "train", "pointer", data, "--out", tmp_path / "model")
    assert done.returncode == 2 and "line 2" in done.stderr


def test_a_workspace_uses_a_trained_summariser_until_something_is_erased(lab, empty):
    record = chat("Hi, order 61904 has no lamp.", "I will send it.", id="t1")
    empty.conversations.add(record)
    serving = Workspace(empty.path)
    assert serving.summarize(record).method == "extractive"
    named = serving.summarize(record, model=lab.path)
    assert (named.summary, named.method) == ("Customer lacks the lamp of order 61904.", "pointer")

    assert invoke("-w", empty.path, "summarize", "--use", lab.path).returncode == 0
    assert serving.summarize(record) == serving.summarize(record, model="pointer") == named
    assert serving.summarize(record, model="extractive").method == "extractive"

    assert not empty.forget(before="2000-01-01").summarizer
    assert "summariser" in str(empty.forget(conversation="t1"))
    assert serving.summarize(record).method == "extractive"
    assert not [*empty.path.rglob("*.safetensors")]
