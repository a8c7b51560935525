"""Synthetic gradients between a classifier's layers and across a language model's truncations."""

import copy
import csv
import json
from itertools import pairwise

import numpy as np
import pytest
import torch
from support.helpers import chat, invoke, trained, write
from torch import nn

from rejoinder import Lab
from rejoinder.core.errors import InputError
from rejoinder.core.progress import unwatched
from rejoinder.examples.turns import Turn
from rejoinder.lab.classifier import (
    Classifier,
    ClassifierHyperparameters,
    ClassifierTask,
    DecoupledTask,
)
from rejoinder.lab.readers.labelled import Labelled, digits, read_labelled
from rejoinder.neural.layers.decoupled import Cut, DecoupledInterface
from rejoinder.neural.models.language_model import LstmLm
from rejoinder.neural.models.network import IGNORE_INDEX, Hyperparameters, State
from rejoinder.neural.training.likelihood import LikelihoodTask
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.truncation import TruncatedTask, Truncation
from rejoinder.store.models import ModelStore
from rejoinder.text.subwords import Subwords

RNG = np.random.default_rng(0)
POINTS = Labelled(RNG.normal(size=(24, 5)), [*"abc" * 8])
ALL = torch.arange(24)
CHATS = [
    ("where is my order", "it is on its way", "thanks", "you are welcome"),
    ("hello", "hi"),
    ("i want a refund", "i can help with that"),
]
DIALOGUES = [
    [Turn("agent" if i % 2 else "customer", text, bool(i % 2)) for i, text in enumerate(texts)]
    for texts in CHATS
]
SUBWORDS = Subwords.learn([text for texts in CHATS for text in texts] * 3, 300)


class Oracle(nn.Module):
    """An interface that is told the true gradients, one for each cut."""

    def __init__(self, *gradients):
        super().__init__()
        self.gradients = iter(gradients)

    def forward(self, activations, labels=None):
        estimate = next(self.gradients).clone().requires_grad_()
        return Cut(activations, activations.detach().requires_grad_(), estimate)


def layered(gradients="synthetic", **settings):
    torch.manual_seed(0)
    hparams = ClassifierHyperparameters(
        gradients, width=8, synthesiser_width=8, batch_size=8, **settings
    )
    kind = ClassifierTask if gradients == "true" else DecoupledTask
    return kind(Classifier.fresh(hparams, *POINTS), POINTS, POINTS)


def recurrent(truncation=None, gradients="true", dropout=0, **settings):
    torch.manual_seed(0)
    network = LstmLm(
        SUBWORDS, Hyperparameters(width=8, layers=2, dropout=dropout, context_dropout=0)
    )
    if not truncation:
        return LikelihoodTask(network, DIALOGUES, [])
    return TruncatedTask(network, DIALOGUES, [], Truncation(truncation, gradients, 8, **settings))


def segments(task):
    return [[*map(task.network.encode_turn, turns)] for turns in DIALOGUES]


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def gradients_of(module):
    return flat(weight.grad for weight in module.parameters())


def through_time(task):
    return task.backpropagate(segments(task)), gradients_of(task.network)


# The interface


@pytest.mark.parametrize("classes", [0, 3])
def test_each_loss_reaches_only_its_own_weights(classes):
    sender, receiver = nn.Linear(4, 4), nn.Linear(4, 1)
    interface = DecoupledInterface(4, 8, classes)
    for weight in interface.parameters():
        nn.init.normal_(weight)
    cut = interface(sender(torch.randn(3, 4)), torch.arange(3))

    def reached(loss):
        modules = nn.ModuleList([sender, interface, receiver])
        modules.zero_grad()
        loss.backward()
        return [own for own in modules if any(p.grad is not None for p in own.parameters())]

    assert reached(receiver(cut.above).square().sum()) == [receiver]
    assert reached(cut.stand_in()) == [sender]
    assert reached(cut.error()) == [interface]


def test_only_a_conditioned_interface_learns_a_gradient_that_the_label_settles():
    def error(classes):
        torch.manual_seed(0)
        interface, labels = DecoupledInterface(2, 16, classes), torch.tensor([0, 1])
        optimizer = torch.optim.Adam(interface.parameters(), 0.02)
        for _ in range(80):
            cut = interface(torch.ones(2, 2), labels)
            (cut.above[0].sum() - cut.above[1].sum()).backward()
            optimizer.zero_grad()
            cut.error().backward()
            optimizer.step()
        return cut.error().item()

    assert error(2) < 0.05
    assert error(0) == pytest.approx(4, abs=0.05)


# Between layers


def test_an_oracle_reproduces_backpropagation_between_layers():
    task, peer = layered(), layered("true")
    for _ in range(3):
        outputs = [peer.network.standardised(POINTS.rows)]
        for layer in peer.network.layers:
            outputs.append(layer(outputs[-1]))
        loss = nn.functional.cross_entropy(outputs[-1], ALL % 3, reduction="sum")
        task.interfaces = [*map(Oracle, torch.autograd.grad(loss, outputs[1:-1]))]
        assert task.step(ALL, RNG) == pytest.approx(peer.step(ALL, RNG))
        torch.testing.assert_close(gradients_of(task.network), gradients_of(peer.network))
    torch.testing.assert_close(flat(task.network.parameters()), flat(peer.network.parameters()))


@pytest.mark.parametrize("gradients", ["synthetic", "conditioned"])
def test_a_fresh_interface_gives_lower_layers_no_gradient(gradients):
    task = layered(gradients)
    task.step(ALL, RNG)
    assert [bool(gradients_of(own).any()) for own in task.network.layers] == [False, False, True]


@pytest.mark.parametrize("gradients", ["true", "synthetic", "conditioned"])
def test_a_layer_has_changed_before_the_next_is_called(gradients):
    task, has_changed = layered(gradients), []
    for _ in range(2):  # The lowest interface learns from the one above, so it starts a step late.
        task.step(ALL, RNG)
    for lower, upper in pairwise(task.network.layers):

        def look(*_, lower=lower, before=flat(lower.parameters())):  # noqa: B008
            has_changed.append(not torch.equal(flat(lower.parameters()), before))

        upper.register_forward_pre_hook(look)
    task.step(ALL, RNG)
    assert has_changed == [gradients != "true"] * 2


def test_an_interfaces_target_is_the_next_estimate_passed_back_through_one_layer():
    task, cuts = layered(), []
    for _ in range(3):
        task.step(ALL, RNG)
    middle = copy.deepcopy(task.network.layers[1])
    for interface in task.interfaces:
        interface.register_forward_hook(lambda _, inputs, cut: cuts.append(cut))
    task.step(ALL, RNG)
    lower, upper = cuts
    (expected,) = torch.autograd.grad(middle(lower.above), lower.above, upper.estimate)
    assert expected.any()
    torch.testing.assert_close(lower.above.grad, expected)


def on_digits(folder, **settings):
    lab = Lab(folder)
    lab.train("classifier", "digits", settings=settings | {"epochs": 10})
    return lab.test("digits")["accuracy"]


def test_on_digits_synthetic_gradients_come_within_three_points(tmp_path):
    assert on_digits(tmp_path, gradients="synthetic") >= on_digits(tmp_path) - 3 > 90


def test_on_digits_synthetic_gradients_teach_the_lower_layers(tmp_path):
    """Only a narrow network shows it: a wide one does well on random features."""
    narrow = {"width": 32, "learning_rate": 0.003}
    frozen = on_digits(tmp_path, gradients="synthetic", synthesiser_rate=0, **narrow)
    for gradients in "synthetic", "conditioned":
        assert on_digits(tmp_path, gradients=gradients, **narrow) > frozen + 5


def test_the_models_folder_may_be_called_digits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Lab("digits").train("classifier", "digits", settings={"epochs": 1, "width": 8})
    assert Lab("digits").test("digits")["cases"] == 360


def test_the_digits_test_is_apart_from_the_training():
    taught, tested = ({*map(bytes, digits(split).rows)} for split in ("train", "test"))
    assert (len(taught), len(tested), len(taught & tested)) == (1437, 360, 0)


# Across time


def test_truncation_changes_the_gradient_and_not_the_loss():
    loss, whole = through_time(recurrent())
    short_loss, short = through_time(recurrent(3))
    assert short_loss == pytest.approx(loss)
    assert (short - whole).norm() > 0.001 * whole.norm()
    torch.testing.assert_close(through_time(recurrent(1000))[1], whole)


def test_a_fresh_interface_is_plain_truncation():
    plain, fresh = (through_time(recurrent(3, g, dropout=0.3))[1] for g in ("true", "synthetic"))
    torch.testing.assert_close(fresh, plain)


@pytest.mark.parametrize("length", [1, 4])
def test_an_oracle_reproduces_backpropagation_through_time(length):
    task = recurrent(length, "synthetic", synthesiser_scale=1)
    network = task.network
    state, inputs, targets = network.collate(segments(task))
    states, rows, loss = [], [], 0
    for end in range(length, inputs.shape[1] + length, length):
        features, state = network.advance(state, inputs[:, end - length : end])
        loss -= network.target_log_probs(features, targets[:, end - length : end]).sum()
        states.append(torch.stack(state.own, 1))
        rows.append((targets[:, end:] != IGNORE_INDEX).any(1))
        state = State(states[-1].unbind(1))
    found = torch.autograd.grad(loss, states, materialize_grads=True)
    task.interface = Oracle(*(own[kept].flatten(1) for own, kept in zip(found, rows, strict=True)))
    torch.testing.assert_close(through_time(task)[1], through_time(recurrent())[1])


def test_the_label_at_a_cut_is_the_next_token_to_predict():
    task, labels = recurrent(1, "conditioned"), []
    task.interface.register_forward_pre_hook(lambda _, given: labels.extend(given[1].tolist()))
    task.backpropagate(segments(task)[1:2])
    assert [label - 1 for label in labels if label] == [*SUBWORDS.encode("hi"), SUBWORDS.end]


@pytest.mark.parametrize("gradients", ["synthetic", "conditioned"])
def test_the_interface_learns_and_its_estimates_reach_the_network(gradients):
    task = recurrent(3, gradients)
    task.step(segments(task), RNG)
    plain = recurrent(3)
    plain.network.load_state_dict(task.network.state_dict())
    task.network.zero_grad()
    assert not torch.allclose(through_time(task)[1], through_time(plain)[1])


@pytest.mark.parametrize("make", [layered, lambda: recurrent(6, "synthetic")])
def test_a_resumed_training_has_its_synthesiser_back(make, tmp_path):
    whole = train(make, LoopConfig(2), unwatched).task
    for epochs in 1, 2:
        resumed = train(make, LoopConfig(epochs, checkpoint=tmp_path / "own"), unwatched).task
    assert any("synthesiser" in name for name in resumed.model.state_dict())
    assert torch.equal(flat(resumed.model.parameters()), flat(whole.model.parameters()))
    assert not any("synthesiser" in name for name in resumed.network.save().arrays)


def test_lstm_lm_is_saved_in_one_form_however_it_was_trained(tmp_path):
    data, models = write(tmp_path / "chats.jsonl", [chat(*texts) for texts in CHATS]), []
    for own in {}, {"truncation": 4}, {"truncation": 4, "gradients": "synthetic"}:
        lab = Lab(tmp_path / str(len(own)))
        lab.train("lstm-lm", data, decoders=["beam"], settings={"width": 8, "epochs": 1} | own)
        store = ModelStore(lab.path)
        saved = store.load(store.current()).part("generator")
        models.append(saved.part("network"))
    assert LstmLm.load(saved).log_prob([DIALOGUES[1][:1]], ["hi"]) < 0
    for one, other in pairwise(models):
        assert (one.config, one.arrays.keys()) == (other.config, other.arrays.keys())
        assert not np.array_equal(*(own.arrays["vocabulary.weight"] for own in (one, other)))


def test_a_workspace_trains_with_synthetic_gradients(tmp_path):
    records = [chat(*CHATS[2], customer=f"customer{number}") for number in range(8)]
    settings = {"width": 8, "epochs": 1, "truncation": 6, "gradients": "synthetic"}
    workspace = trained(tmp_path, records, model="lstm-lm", decoders=["beam"], settings=settings)
    assert len(workspace.rank("hello", ["hi", "i can help"], model="lstm-lm")) == 2


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("seq2seq", {"settings": {"truncation": 4}}, "only lstm-lm takes truncation"),
        ("attention-lm", {"settings": {"gradients": "synthetic"}}, "only lstm-lm"),
        ("lstm-lm", {"settings": {"gradients": "synthetic"}}, "Add --set truncation"),
        ("lstm-lm", {"settings": {"truncation": 0}}, "The setting truncation is 0"),
        ("lstm-lm", {"settings": {"truncate": 4}}, "Use one of: .*truncation"),
        ("lstm-lm", {"settings": {"synthesiser-scale": 1}}, "needs a synthesiser"),
        ("lstm-lm", {"settings": {"truncation": 4}, "scheduled_sampling": "linear"}, "not go with"),
        ("classifier", {"settings": {"gradients": "made up"}}, "'conditioned'"),
        ("classifier", {"settings": {"gradients": "synthetic", "layers": 1}}, "2 layers or more"),
        ("classifier", {"settings": {"synthesiser_rate": 0.1}}, "needs a synthesiser"),
        ("classifier", {"decoders": ["beam"]}, "--decoders is for"),
    ],
)
def test_options_that_would_do_nothing_are_refused(model, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Lab(tmp_path / "lab").train(model, write(tmp_path / "data", []), **options)


# Files and commands


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,a\n\n1,b\n", "line 3: Expected 3 cells"),
        ("x,y,label\n1,two,a\n", "line 2: Column 2 is 'two'"),
        ("1,two,a\n", "line 1: Column 2"),
        (",,a\n", "line 1: Column 1 is ''"),
        ("1,2,a\nx,y,label\n", "line 2: Column 1"),
        ("1,nan,a\n", "line 1: Column 2"),
        ("1e200,1,a\n", "line 1: Column 1"),
        ("1,2,\n", "line 1: The label is blank"),
        ("1;2;a\n", "line 1: .* with commas between"),
        pytest.param("1,2,a\r" + "1" * 200_000, "line 2: This is no row of CSV", id="huge"),
        ("x,y,label\n", "has no examples"),
        pytest.param("".join(f"1,{i}\n" for i in range(1001)), "line 1001: There are", id="labels"),
    ],
)
def test_a_broken_row_is_named_by_its_line(text, message, tmp_path, request):
    raised = csv.field_size_limit(100_000)  # It is global, and importing a table raises it.
    request.addfinalizer(lambda: csv.field_size_limit(raised))
    (path := tmp_path / "rows.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        read_labelled(path)


def test_the_commands_classify_a_csv_file(tmp_path):
    def command(*arguments):
        return json.loads(invoke("lab", *arguments, "--json").stdout)

    labels = '"early, by far"', "late"  # told apart by digits that 32 bits would lose
    rows = [f"{10**12 + i},7,{labels[i >= 20]}" for i in range(40)]
    (data := tmp_path / "rows.csv").write_text("\n".join(["time,constant,label", *rows]))
    out, settings = tmp_path / "lab", ["gradients=conditioned", "width=16", "batch_size=6"]
    flags = [f"--set={setting}" for setting in [*settings, "epochs=6", "learning_rate=0.01"]]
    assert command("train", "classifier", data, "--out", out, *flags)["taught"] == 36
    assert command("test", out, data)["accuracy"] >= 90
    answer = command("run", out, f"{10**12},7")
    assert answer["label"] == "early, by far"
    assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=0.001)

    lab = Lab(out)
    assert lab.show(answer).splitlines()[0].endswith("%  early, by far")
    assert [own["label"] for own in lab.run(["time,constant,label", "1e99,7,late"])] == ["late"]
    for call, message in [
        (lambda: lab.run(["1,7", "1"]), "Line 2: Expected 2 numbers"),
        (lambda: lab.run([]), "nothing to classify"),
        (lambda: lab.run("1,7", decoder="greedy"), "--decoder"),
        (lambda: lab.test("digits"), "takes 2 features"),
        (lambda: lab.train("classifier", "digit"), "no file or folder"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
