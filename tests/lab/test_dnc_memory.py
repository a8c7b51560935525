"""The differentiable neural computer's memory, against the paper's equations."""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from rejoinder.lab.dnc_model import (
    Dnc,
    Interface,
    Memory,
    Sizes,
    allocation,
    count_weights,
    lookup,
    network_of,
)

SLOTS, WIDTH, HEADS = 5, 3, 2
SIZE = Interface.size(WIDTH, HEADS)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def empty(rows=1):
    return Memory.empty(torch.zeros(rows, dtype=torch.float64), SLOTS, WIDTH, HEADS)


def asked(rows=1, scale=2, **fixed):
    """A random interface, with some parts filled with given values."""
    random = Interface.of(scale * torch.randn(rows, SIZE, dtype=torch.float64), WIDTH, HEADS)
    filled = {k: torch.tensor(v).double().expand_as(getattr(random, k)) for k, v in fixed.items()}
    return random._replace(**filled)


def used(rows=1):
    memory = empty(rows)
    for _ in range(4):
        memory = memory.step(asked(rows))
    return memory


def as_in_the_paper(memory, interface, row):
    """One step for one row, written out slot by slot."""
    m, u, links, p, write, reads = (part[row].numpy() for part in memory)
    given = Interface(*(part[row].numpy() for part in interface))

    def by_content(m, key, strength):
        cosines = np.array([key @ v / np.sqrt((key @ key + 1e-4) * (v @ v + 1e-4)) for v in m])
        return np.exp(strength * cosines) / np.exp(strength * cosines).sum()

    u = (u + write - u * write) * np.prod(1 - given.free_gates[:, None] * reads, axis=0)
    order, a = np.argsort(u, kind="stable"), np.zeros(SLOTS)
    for j, slot in enumerate(order):
        a[slot] = (1 - u[slot]) * np.prod(u[order[:j]])
    found = by_content(m, given.write_key[0], given.write_strength[0])
    w = given.write_gate * (given.allocation_gate * a + (1 - given.allocation_gate) * found)
    m = m * (1 - np.outer(w, given.erase)) + np.outer(w, given.vector)
    links = links.copy()
    for i, j in np.ndindex(SLOTS, SLOTS):
        links[i, j] = 0 if i == j else (1 - w[i] - w[j]) * links[i, j] + w[i] * p[j]
    heads = zip(reads, given.read_keys, given.read_strengths, given.read_modes, strict=True)
    reads = [modes @ [links.T @ r, by_content(m, k, s), links @ r] for r, k, s, modes in heads]
    return m, u, links, (1 - w.sum()) * p + w, w, np.array(reads)


def test_a_batch_follows_the_papers_equations():
    memory = empty(3)
    for _ in range(8):
        after = memory.step(interface := asked(3))
        for row in range(3):
            expected = as_in_the_paper(memory, interface, row)
            for ours, theirs in zip(after, expected, strict=True):
                assert ours[row].numpy() == pytest.approx(theirs)
            assert after.read()[row].numpy() == pytest.approx((expected[-1] @ expected[0]).ravel())
        memory = after


def test_the_interface_has_the_papers_size_and_ranges():
    assert Interface.size(width=64, heads=4) == 471
    zero = Interface.of(torch.zeros(1, SIZE), WIDTH, HEADS)
    assert sum(part.numel() for part in zero) == SIZE
    for strengths in (zero.read_strengths, zero.write_strength):
        assert strengths.numpy() == pytest.approx(1 + np.log(2))
    for gates in (zero.erase, zero.free_gates, zero.allocation_gate, zero.write_gate):
        assert (gates == 0.5).all()
    assert zero.read_modes.numpy() == pytest.approx(1 / 3)


@pytest.mark.parametrize("scale", [1, 30])
def test_no_slot_links_to_itself_and_no_weighting_sums_to_over_one(scale):
    memory = empty(16)
    for _ in range(40):
        memory = memory.step(asked(16, scale))
        assert not memory.links.diagonal(dim1=1, dim2=2).any()
        _, usage, links, precedence, write, reads = memory
        for weighting in (write, reads, precedence, links, links.mT, allocation(usage)):
            assert weighting.min() >= -1e-9
            assert weighting.sum(-1).max() <= 1 + 1e-9


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ([0.5, 0.2, 0.9], [0.1, 0.8, 0.01]),
        ([1.0, 1.0, 1.0], [0.0, 0.0, 0.0]),
        ([0.0, 0.0, 0.0], [1.0, 0.0, 0.0]),
        ([1.0, 0.0, 0.0], [0.0, 1.0, 0.0]),
    ],
)
def test_allocation_takes_the_least_used_slots(usage, expected):
    assert_close(allocation(torch.tensor([usage])), torch.tensor([expected]))


def test_lookup_goes_by_direction_and_not_by_length():
    contents = torch.tensor([[[9.0, 0], [0, 1], [-1, 0]]])
    found = lookup(contents, torch.tensor([[[3.0, 0]]]), torch.tensor([[2.0]]))
    assert_close(found[0, 0], torch.tensor([2.0, 0, -2]).softmax(0), atol=1e-4, rtol=0)


def test_a_shut_write_gate_leaves_the_contents_unchanged():
    memory = used()
    assert memory.contents.any()
    assert torch.equal(memory.step(asked(write_gate=0)).contents, memory.contents)


@pytest.mark.parametrize(("modes", "start", "end"), [([0, 0, 1], 3, 1), ([1, 0, 0], 1, 3)])
def test_reads_follow_the_order_of_writing(modes, start, end):
    memory, one_hot = empty(), torch.eye(SLOTS, dtype=torch.float64)
    for slot in (3, 1):
        only_one_free = memory._replace(usage=1 - one_hot[None, slot])
        memory = only_one_free.step(asked(write_gate=1, allocation_gate=1, free_gates=0))
        assert_close(memory.write_weighting[0], one_hot[slot])
    memory = memory._replace(read_weightings=one_hot[start].expand(1, HEADS, -1))
    memory = memory.step(asked(write_gate=0, read_modes=modes))
    assert_close(memory.read_weightings[0], one_hot[end].expand(HEADS, -1))


def test_a_slot_that_was_read_and_freed_is_written_again():
    reads = torch.eye(SLOTS, dtype=torch.float64)[2].expand(1, HEADS, -1)
    full = empty()._replace(usage=torch.ones(1, SLOTS).double(), read_weightings=reads)
    for free in (0, 1):
        after = full.step(asked(write_gate=1, allocation_gate=1, free_gates=free))
        assert_close(after.write_weighting, free * reads[:, 0])


@pytest.mark.parametrize("usage", [[0] * 5, [1] * 5, [0, 1, 0, 1, 1]])
@pytest.mark.parametrize("emitted", [0, 200, -200])  # Zero keys, and gates at exactly 1 and 0.
def test_values_and_gradients_stay_finite_at_the_edges(usage, emitted):
    start = empty()._replace(usage=torch.tensor([usage]))
    memory = start = Memory(*(part.float().requires_grad_() for part in start))
    vector = torch.full((1, SIZE), float(emitted), requires_grad=True)
    for _ in range(3):
        memory = memory.step(Interface.of(vector, WIDTH, HEADS))
    results = [*memory, memory.read()]
    total = sum((part * torch.rand_like(part)).sum() for part in results)
    gradients = torch.autograd.grad(total, [vector, *start])
    assert all(tensor.isfinite().all() for tensor in (*results, *gradients))


def test_gradients_agree_with_finite_differences():
    def read(vectors):
        memory = start
        for vector in vectors:
            memory = memory.step(Interface.of(vector, WIDTH, HEADS))
        return memory.read()

    start, vectors = used(), torch.randn(3, 1, SIZE, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(read, [vectors])


def test_the_number_of_operations_grows_with_neither_slots_nor_rows_nor_heads():
    class Counting(TorchFunctionMode):
        calls = 0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            self.calls += 1
            return function(*args, **kwargs or {})

    def calls(rows, **sizes):
        network, inputs = Dnc(3, 2, Sizes(hidden=4, **sizes)), torch.randn(rows, 2, 3)
        with Counting() as counting:
            network(inputs)
        return counting.calls

    assert calls(1, slots=2, read_heads=1) == calls(7, slots=64, read_heads=4) > 50


def test_an_output_depends_on_no_later_step_and_no_other_row():
    network, inputs = Dnc(3, 2, Sizes(hidden=8, slots=4)).double(), torch.randn(3, 6, 3).double()
    assert_close(network(inputs[1:2, :4]), network(inputs)[1:2, :4])


@pytest.mark.parametrize("hidden", [32, 64, 256])
def test_the_plain_lstm_has_as_many_weights(hidden):
    dnc, lstm = (network_of(9, 8, Sizes(hidden, memory=memory)) for memory in (True, False))
    assert not isinstance(lstm, Dnc)
    assert 1 <= count_weights(lstm) / count_weights(dnc) < 1.04
