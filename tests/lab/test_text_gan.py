import json
import math
import random
from itertools import count

import numpy as np
import pytest
import torch
from sacrebleu.metrics.bleu import BLEU
from support.helpers import invoke

from rejoinder import Lab
from rejoinder.core.errors import InputError
from rejoinder.lab.text_gan import (
    END,
    LOSSES,
    UNKNOWN,
    AdversarialTask,
    Discriminator,
    GanGenerator,
    GanHyperparameters,
    discriminator_loss,
)
from rejoinder.metrics.diversity import ngram_overlap, sample_figures

LINES = ["hello", "thank you", "谢谢你"]
TINY = {"width": 16, "batch": 16, "discriminator_steps": 2}


def task(**settings):
    torch.manual_seed(0)
    lines = [["a"], ["b", "c", "a"]]
    return AdversarialTask(
        GanGenerator.fresh(lines, GanHyperparameters(**TINY | settings)), lines, lines
    )


def step(own):
    rng = np.random.default_rng(0)
    return own.step(own.batches(rng)[0], rng)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("lines") / "lines.txt"
    path.write_text("\n".join(LINES * 50), "utf-8")
    return path


@pytest.fixture(scope="module")
def lab(data):
    lab = Lab(data.parent / "model")
    lab.train("text-gan", data, settings=TINY | {"epochs": 3, "learning_rate": 0.01})
    return lab


@pytest.mark.parametrize(
    ("name", "of_discriminator", "of_generator"),
    [
        ("gan", math.log(1 + math.exp(-2)) + math.log(1 + math.exp(-3)), math.log(1 + math.exp(3))),
        ("lsgan", 0.5 + 4.5, 8),
        ("wgan", -5, 3),
        ("wgan-gp", -5, 3),
    ],
)
def test_losses_have_their_known_values(name, of_discriminator, of_generator):
    real, fake = torch.tensor(2.0), torch.tensor(-3.0)
    assert LOSSES[name].discriminator(real, fake).item() == pytest.approx(of_discriminator)
    assert LOSSES[name].generator(fake).item() == pytest.approx(of_generator)


def test_the_penalty_of_a_linear_discriminator_depends_on_its_norm_alone():
    w, rows = torch.randn(4, 1, 6, requires_grad=True), torch.rand(4, 3, 6)
    loss = discriminator_loss(LOSSES["wgan-gp"], lambda x: (w * x).sum((0, 2)), rows, rows)
    expected = 10 * (w.norm() - 1) ** 2
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(torch.autograd.grad(loss, w), torch.autograd.grad(expected, w))


def test_the_penalty_mixes_each_example_in_one_proportion():
    seen = []

    def discriminator(rows):
        seen.append(rows.detach())
        return rows.sum((0, 2))

    discriminator_loss(LOSSES["wgan-gp"], discriminator, torch.ones(4, 3, 6), torch.zeros(4, 3, 6))
    assert [len(seen[-1][:, row].unique()) for row in range(3)] == [1, 1, 1]
    assert len(seen[-1].unique()) == 3


def test_the_discriminator_has_a_second_derivative():
    rows = torch.rand(3, 2, 3, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradgradcheck(Discriminator(3, 4).double(), rows)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_weight_of_the_generator_gets_a_gradient(loss):
    own = task(loss=loss)
    assert math.isfinite(step(own))
    assert all(weight.grad.abs().sum() > 0 for weight in own.generator.parameters())
    largest = max(weight.abs().max() for weight in own.discriminator.parameters())
    assert (largest <= 0.01) == (loss == "wgan")


def test_the_discriminator_takes_several_steps_for_each_of_the_generator():
    own = task(discriminator_steps=4)
    step(own)
    assert [next(iter(o.state.values()))["step"] for o in own.optimizers] == [1, 4]


def test_the_gates_see_the_previous_distribution_through_the_peephole():
    generator = task().generator
    noise, states = generator.noise(5), []
    generator.output.register_forward_pre_hook(lambda _, given: states.append(given[0]))

    def follows_the_output():
        """The bias changes only the outputs, so later states learn of it by the peephole alone."""
        outputs = generator(noise)
        torch.testing.assert_close(outputs.sum(-1), torch.ones(3, 5))
        return torch.autograd.grad(states[-1].sum(), generator.output.bias)[0].any()

    assert follows_the_output()
    torch.nn.init.zeros_(generator.peephole.weight)
    assert not follows_the_output()


def test_rare_tokens_are_read_as_unknown_and_never_written():
    generator = GanGenerator.fresh([["a", "b", "a"], ["a"]], GanHyperparameters(vocabulary=1))
    assert generator.encode([["b", "a"]]).T.tolist() == [[UNKNOWN, 2, END]]
    generator.output.bias.data = torch.tensor([10.0, 20, 0])
    assert generator.sample(2, seed=0) == [["a"], ["a"]]


def test_bleu_against_all_lines_agrees_with_sacrebleu():
    rng = random.Random(0)
    samples, real = (
        [rng.choices("abcde", k=rng.choice(lengths)) for _ in range(25)]
        for lengths in ([1, 2, 5, 6, 9], [3, 7, 12])
    )
    figures = sample_figures(samples, real)
    for order in 2, 3:
        peer = BLEU(tokenize="none", smooth_method="none", max_ngram_order=order)
        references = [[" ".join(line)] * len(samples) for line in real]
        expected = peer.corpus_score([*map(" ".join, samples)], references).score / 100
        assert figures[f"bleu-{order}"] == pytest.approx(expected)


def test_one_good_line_repeated_fools_bleu_but_not_the_other_figures():
    real = [[*"abc"], [*"def"], [*"ghi"], [*"jkl"]]
    figures = sample_figures(real[:1] * 4, real)
    assert figures["bleu-3"] == 1
    assert (figures["different"], figures["distinct-1"]) == (1 / 4, 1 / 4)
    assert ngram_overlap(real[:1] * 4, real) == pytest.approx((8 + 10) / 48)  # with the edges
    assert ngram_overlap(real, real) == 1


def test_it_learns_lines_of_differing_lengths_and_scripts(lab):
    samples = [answer["text"] for answer in lab.run(count=1000)]
    assert all(samples.count(line) > 150 for line in LINES)
    assert sum(sample in LINES for sample in samples) > 800


def test_the_seed_settles_the_samples(lab):
    assert lab.run(count=30, seed=1) == lab.run(count=30, seed=1) != lab.run(count=30, seed=2)


def test_the_commands_draw_many_samples_without_reading_input_and_measure_them(lab, data):
    drawn = invoke("lab", "run", lab.path, "--count", "1000", stdin="not for this command\n")
    assert [*map(json.loads, drawn.stdout.splitlines())] == lab.run(count=1000)
    figures = json.loads(invoke("lab", "test", lab.path, data, "--json").stdout)
    assert (figures["samples"], figures["references"]) == (1000, 150)
    assert figures["bleu-2"] > 0.8
    assert figures["different"] == len({*drawn.stdout.splitlines()}) / 1000


def test_an_interrupted_training_goes_on_to_the_same_model(data, tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_CHECKPOINT_SECONDS", "0")
    whole, broken, calls = Lab(tmp_path / "whole"), Lab(tmp_path / "broken"), count()
    settings = TINY | {"epochs": 3, "updates_per_epoch": 3}

    def interrupt(stage, share):
        if next(calls) == 6:
            raise KeyboardInterrupt

    whole.train("text-gan", data, settings=settings)
    with pytest.raises(KeyboardInterrupt):
        broken.train("text-gan", data, settings=settings, progress=interrupt)
    assert broken.train("text-gan", data, settings=settings)["resumed"]
    one, other = (next(own.path.glob("*/arrays.safetensors")) for own in (whole, broken))
    assert one.read_bytes() == other.read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"fine\n\n" + b"word " * 65, "line 3: The line has 65 tokens"),
        (b'fine\n{"source": "a", "target": "b"}', "line 2: This is a JSON record"),
        (b"fine\n\xff", "line 2: The text is not UTF-8"),
        (" \n\u200b\n".encode(), "has no text"),
    ],
)
def test_malformed_files_are_refused(tmp_path, content, message):
    (path := tmp_path / "lines.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Lab(tmp_path / "model").train("text-gan", path)


def test_options_that_it_does_not_take_are_refused(lab, data):
    for call, message in [
        (lambda: lab.train("text-gan", data, settings={"loss": "hinge"}), "wgan-gp"),
        (lambda: lab.train("text-gan", data, decoders=["beam"]), "--decoders is for"),
        (lambda: lab.run("hello"), "takes no input"),
        (lambda: lab.run(decoder="sample"), "no decoder"),
        (lambda: lab.run(keyword="hello"), "no decoder"),
        (lambda: lab.test(data, settings={"beam": 2}), "no decoder"),
        (lambda: lab.run(count=100_001), "1 to 100,000"),
        (lambda: lab.test(data, cases=100_001), "1 to 100,000"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
