"""The memory network: its mathematics, its training on stories, and its use as a ranker."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from support.helpers import DATA, chat, invoke, numbered, texts, write

from rejoinder import Lab
from rejoinder.core.conversation import Message
from rejoinder.core.errors import InputError
from rejoinder.examples.context import Context
from rejoinder.lab.memn2n import ReaderHyperparameters, StoryReader, StoryTask
from rejoinder.lab.readers.babi import Question, questions_asked, read_questions, task_files
from rejoinder.neural.models.memn2n import MemoryNetwork
from rejoinder.neural.weights import weights_of
from rejoinder.ranking.memn2n import MemoryRanker, as_answers, as_stories, turn_hashes
from rejoinder.ranking.memories import Shape, Stories
from rejoinder.text.ngrams import Vocabulary

BABI = DATA / "babi" / "en"
SHAPE = Shape(dimensions=6, memories=5)
STORY = [(0, 1, 2), (3, 1, 4, 4), (5,), (2, 0)]  # The last is the question.
TYINGS = "adjacent", "layer-wise"
QUICK = {"restarts": 2, "hops": 2, "linear_epochs": 5, "epochs": 25, "learning_rate": 0.02}


def network(shape=SHAPE, words=6, restarts=1):
    """Its weights are large enough for the attention to be uneven."""
    made, generator = MemoryNetwork(shape, words, restarts), torch.Generator().manual_seed(0)
    for weight in made.parameters():
        weight.data.normal_(0, 0.4, generator=generator)
    return made


def states(net, *stories, linear=False):
    return net(Stories(stories, net.shape).take(np.arange(len(stories))), linear)[0]


def as_in_the_paper(net, story, linear):
    shape, tables = net.shape, [table[:, 0] for table in net.tables]
    k = torch.arange(1, shape.dimensions + 1) / shape.dimensions

    def embed(table, sentence):
        shares = [j / len(sentence) for j in range(1, len(sentence) + 1)]
        rows = [table[shape.memories + word] for word in sentence]
        return sum(2 * (1 - j - k * (1 - 2 * j)) * x for j, x in zip(shares, rows, strict=True))

    def memories(table):
        real = [embed(table, sentence) + table[age] for age, sentence in enumerate(story[-2::-1])]
        return torch.stack(real + [torch.zeros(shape.dimensions)] * (shape.memories - len(real)))

    u = embed(tables[0], story[-1])
    for hop in range(shape.hops):
        a, c = tables[hop : hop + 2] if shape.tying == "adjacent" else tables[1:3]
        p = memories(a) @ u if linear else (memories(a) @ u).softmax(0)
        u = (u if shape.tying == "adjacent" else u @ net.carry[:, 0]) + p @ memories(c)
    return u


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("tying", TYINGS)
def test_the_state_and_its_gradient_follow_the_papers_equations(tying, linear):
    net = network(replace(SHAPE, tying=tying))
    ours = states(net, STORY[2:], STORY, STORY[3:], linear=linear)[1, 0]
    papers = as_in_the_paper(net, STORY, linear)
    torch.testing.assert_close(ours, papers, rtol=1e-4, atol=1e-4)
    gradients = (
        torch.autograd.grad(u.square().sum().log(), [*net.parameters()], materialize_grads=True)
        for u in (ours, papers)
    )
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("temporal", [False, True])
def test_the_order_of_memories_matters_only_with_temporal_encoding(temporal):
    net = network(replace(SHAPE, temporal=temporal))
    first, shuffled = states(net, STORY, [STORY[i] for i in (2, 0, 1, 3)])
    assert torch.allclose(first, shuffled, atol=1e-5) != temporal


@pytest.mark.parametrize("position", [False, True])
def test_the_order_of_words_matters_only_with_position_encoding(position):
    net = network(replace(SHAPE, position=position))
    first, backwards = states(net, STORY, [sentence[::-1] for sentence in STORY])
    assert torch.allclose(first, backwards, atol=1e-5) != position


def test_only_the_newest_statements_fit():
    long, short = states(network(replace(SHAPE, memories=2)), STORY, STORY[1:])
    assert torch.equal(long, short)


def test_noise_adds_up_to_a_tenth_of_empty_memories_and_keeps_the_order():
    stories = Stories([[(0,)] * 21], Shape())
    memories = stories.take(np.zeros(200, int), 0.1, np.random.default_rng(0)).memories
    ages = memories.rows[memories.starts].reshape(200, 20)
    assert (np.diff(ages) > 0).all()
    assert {*(ages[:, -1] - 19)} == {0, 1, 2}


def moves(count, seed=0):
    """Invented stories in which people move, and may move again."""
    rng, lines = random.Random(seed), []
    for _ in range(count):
        went = [
            (rng.choice(["Ana", "Bo"]), rng.choice(["attic", "Bern", "café"])) for _ in range(3)
        ]
        lines += [f"{n} {who} went to {place}." for n, (who, place) in enumerate(went, 1)]
        who = rng.choice(went)[0]
        lines.append(f"4 Where is {who}? \t{dict(went)[who]}\t1")
    return lines


@pytest.mark.parametrize("tying", TYINGS)
def test_a_restart_learns_as_it_would_alone(tying):
    questions, hparams = questions_asked(moves(32)), ReaderHyperparameters(tying=tying)
    together = StoryReader.untrained(questions, hparams.shape, restarts=3, seed=0)
    for table in together.network.tables:
        table.data[:, 0] *= 30  # Its gradient is clipped, which must not touch the others.
    alone = replace(together, network=together.network.restart(2))
    for reader in together, alone:
        StoryTask(reader, questions, hparams, False).step(np.arange(32), np.random.default_rng(0))
    torch.testing.assert_close(together.network.restart(2).state_dict(), alone.network.state_dict())


def test_the_rate_is_halved_after_each_quarter():
    questions, hparams, rates = (
        questions_asked(moves(4)),
        ReaderHyperparameters(epochs=8, learning_rate=0.08),
        [],
    )
    task = StoryTask(StoryReader.untrained(questions, SHAPE, 1, 0), questions, hparams, False)
    for _ in range(8):
        rates.append(task.rate)
        task.step(np.arange(4), np.random.default_rng(0))
    assert rates == [0.08, 0.08, 0.04, 0.04, 0.02, 0.02, 0.01, 0.01]


def put(path, lines):
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    for seed, split in enumerate(["train", "test"]):
        put(folder / f"qa2_moves_{split}.txt", moves(200, seed))
        put(folder / f"qa10_lists_{split}.txt", ["1 Bo took both.", "2 What?\tmilk,tea"] * 10)
    return folder


@pytest.fixture(scope="module")
def lab(tasks, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    figures = lab.train("memn2n", tasks, settings=QUICK)
    assert (figures["tasks"], figures["questions"], len(figures["restart_errors"])) == (2, 189, 2)
    return lab


def test_a_folder_is_learned_jointly(lab, tasks):
    figures = json.loads(invoke("lab", "test", lab.path, tasks, "--json").stdout)
    assert [*figures["tasks"]] == ["qa2_moves", "qa10_lists"]
    assert max(figures["tasks"].values()) < 10  # The last place named is wrong a fifth of the time.
    assert figures["error"] == pytest.approx(np.mean([*figures["tasks"].values()]))


def test_an_answer_never_seen_is_wrong(lab, tmp_path):
    path = put(tmp_path / "own.txt", ["1 Bo went to Bern.", "2 Where is Bo?\tbern", "3 Who?\tEve"])
    assert lab.test(path)["tasks"] == {"own": 50}


def test_it_answers_and_shows_each_hops_attention(lab):
    story = ["Bo went to attic.", "Bo went to Bern.", "Ana went to café.", "Where is Bo today?"]
    (answer,) = lab.run(story)
    assert (answer["answer"], answer["unknown_words"]) == ("Bern", ["today"])
    attention = np.array(answer["attention"])
    assert attention.shape == (2, 3)
    assert attention.sum(0).argmax() == 1
    assert "".join(f"{w:5.2f}  " for w in attention[:, 1]) + story[1] in lab.show(answer)
    piped = "".join(f"{n} {line}\n" for n, line in enumerate(story, 1))
    assert json.loads(invoke("lab", "run", lab.path, stdin=piped).stdout) == answer


def test_a_story_may_be_empty_unknown_or_too_long(lab):
    assert lab.run("?")[0]["attention"] == [[], []]
    odd, long = lab.run(["猫 🙂", "…", "猫？", "", *["Bo went to Bern."] * 9, "Where is Bo?"])
    assert odd["unknown_words"] == ["猫"]
    assert (long["forgotten"], len(long["story"]), long["answer"]) == (5, 4, "Bern")
    assert "did not fit in memory: 5" in lab.show(long)


def test_the_restart_with_the_fewest_mistakes_is_kept(tmp_path):
    lab, path = Lab(tmp_path / "lab"), put(tmp_path / "moves.txt", moves(100))
    settings = {"restarts": 6, "linear_epochs": 0, "epochs": 1, "learning_rate": 1e-6}
    errors = lab.train("memn2n", path, settings=settings)["restart_errors"]
    assert lab.test(path)["error"] == min(errors) < errors[0]


def test_an_interrupted_training_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_CHECKPOINT_SECONDS", "0")
    path, settings = put(tmp_path / "moves.txt", moves(50)), {"linear_epochs": 1, "epochs": 4}

    def interrupt(stage, done):
        if stage == "Training" and done > 0.6:
            raise KeyboardInterrupt

    broken, whole = Lab(tmp_path / "broken"), Lab(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        broken.train("memn2n", path, settings=settings, progress=interrupt)
    assert broken.train("memn2n", path, settings=settings)["resumed"]
    whole.train("memn2n", path, settings=settings)
    assert broken.run(moves(3)) == whole.run(moves(3))


def test_options_that_do_not_apply_are_refused(lab, tasks, tmp_path):
    for call, message in [
        (lambda: lab.run("Who?", decoder="greedy"), "takes no --decoder"),
        (lambda: lab.test(tasks, settings={"hops": 1}), "takes no --decoder"),
        (lambda: lab.run("Bo left."), "There is no question"),
        (lambda: Lab(tmp_path).train("memn2n", tasks, settings={"tying": "x"}), "layer-wise"),
        (lambda: MemoryNetwork(Shape(), 10**6, restarts=10), "fewer dimensions"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_each_question_gets_the_statements_before_it(tmp_path):
    lines = ["1 A.", "2 B? \tx\t1", "3 C.\r", "4 D?\ty,z\t1 3", "", "1 E.", "2 F?\tw"]
    assert read_questions(put(tmp_path / "qa1_train.txt", lines)) == [
        Question(("A.",), "B?", "x"),
        Question(("A.", "C."), "D?", "y,z"),
        Question(("E.",), "F?", "w"),
    ]
    with pytest.raises(InputError, match=r"no file called \*_test"):
        task_files(tmp_path, "test")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_may_end_in_any_way(tmp_path, end):
    (path := tmp_path / "a.txt").write_text(
        "1 Why? Bo left.\n2 Who?\tBo\n", "utf-8-sig", newline=end
    )
    assert read_questions(path) == [Question(("Why? Bo left.",), "Who?", "Bo")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["1 A.", "B."], "line 2: Expected a number"),
        (["1 A.", "", "3 B."], "line 3: The number is 3, and should be 2"),
        (["1 A.", "2 B?"], "line 2: The question has no answer"),
        (["1 A.", "2 B?\t\t1"], "line 2: The question has no answer"),
        (["1 A.", "2 B?    x,y    1", "3 C?\tz"], "line 2: The answer follows a space"),
        (["1 A.\r2 B?\tx\r4 C."], "line 3: The number is 4"),
        (["1 A.", "2 B?\tx\ty"], "line 2: Only line numbers"),
        ([f"{n} A." for n in range(1, 1002)], "line 1001: The story is over 1,000"),
        (["1 A."], "has no questions"),
    ],
)
def test_a_malformed_story_is_refused_by_its_line(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_questions(put(tmp_path / "story.txt", lines))


@pytest.mark.data
def test_it_solves_babis_first_task(tmp_path):
    lab, settings = Lab(tmp_path), {"restarts": 2, "linear_epochs": 4, "epochs": 12}
    lab.train("memn2n", BABI / "qa1_single-supporting-fact_train.txt", settings=settings)
    assert lab.test(BABI / "qa1_single-supporting-fact_test.txt")["error"] < 5


def context(*turns):
    return Context.of([Message(["customer", "agent"][n % 2], t) for n, t in enumerate(turns)])


@pytest.mark.parametrize("tying", TYINGS)
def test_the_ranker_in_numpy_agrees_with_pytorch(tying):
    contexts = [context("my parcel", "which parcel?", "the red one"), context("red"), context()]
    vocabulary = Vocabulary.fit(turn_hashes(contexts[0]))
    net = network(replace(SHAPE, tying=tying), len(vocabulary.hashes))
    ranker, replies = MemoryRanker(net.shape, vocabulary, weights_of(net)), ["the parcel", ""]
    found, _ = net(as_stories(contexts, vocabulary, net.shape).take(np.arange(3)))
    answers = net.sums(as_answers(replies, vocabulary, net.shape).take(np.arange(2)))
    cosines = torch.cosine_similarity(found, answers(net.tables[-1])[:, 0], dim=-1)
    scores = np.array([ranker.score(each, replies) for each in contexts])
    assert scores == pytest.approx(cosines.detach().numpy(), abs=1e-4)
    assert ranker.score(contexts[0], []).shape == (0,)


def test_the_ranker_answers_from_an_early_turn_and_keeps_no_text(empty, tmp_path):
    answers = {"my lamp broke": "We will replace it.", "my bill is wrong": "A refund!"}
    between = ["Your town?", "Bern", "Your street?", "Main", "Is that all?", "yes"]
    records = [chat(opening, *between, answer) for opening, answer in answers.items()] * 5
    records.append(chat("my lamp from zanzibar broke", "We will replace it."))
    empty.import_files(write(tmp_path / "history.jsonl", numbered(records)))
    empty.train("memn2n", settings={"dimensions": 24})
    for record in records[:2]:
        *before, last = record["messages"]
        found = empty.suggest({"messages": before}, always=True, model="memn2n")
        assert texts(found)[0] == last["text"]
    files = [*empty.path.glob("models/memn2n/*/*")]
    assert files
    assert not any(b"zanzibar" in path.read_bytes() for path in files)
