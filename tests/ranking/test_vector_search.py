import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from rejoinder.ranking import vector_search
from rejoinder.ranking.vector_search import FOUND, QuantisedIndex, VectorSearch
from rejoinder.store.models import ModelStore

pytest.importorskip("faiss")

RNG = np.random.default_rng(0)
TOPICS = RNG.normal(size=(40, 13))  # An odd width needs padding.


def around_topics(count, spread):
    points = TOPICS[RNG.integers(len(TOPICS), size=count)] + spread * RNG.normal(size=(count, 13))
    return points.astype(np.float32)


VECTORS, TUNING, QUERIES = around_topics(3000, 0.4), around_topics(150, 0.6), around_topics(50, 0.6)


@pytest.fixture(scope="module")
def index():
    return QuantisedIndex.of(VECTORS, TUNING, seed=0)


@pytest.fixture(scope="module")
def tuned():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vector_search, "QUANTISED_FROM", len(VECTORS))
        assert VectorSearch.of(VECTORS[1:], TUNING, seed=0).index is None
        return VectorSearch.of(VECTORS, TUNING, seed=0)


def reconstructed(index):
    codes = np.stack([index.codes & 15, index.codes >> 4], axis=2).reshape(len(index.codes), -1)
    pieces = index.codebooks[np.arange(codes.shape[1]), codes]
    return index.centres[index.lists] + pieces.reshape(len(codes), -1)


def test_stretching_and_rotating_keep_every_dot_product(index):
    assert index.for_vectors @ index.for_queries.T == pytest.approx(np.eye(13), abs=1e-4)


def test_fewer_vectors_than_dimensions_are_refused():
    with pytest.raises(ValueError, match="16 dimensions"):
        QuantisedIndex.of(VECTORS[:15], TUNING, seed=0)


def test_each_vector_has_its_nearest_centre_and_codes_that_mend_most_of_the_rest(index):
    moved = VECTORS @ index.for_vectors
    distances = ((moved[:, None] - index.centres) ** 2).sum(2)
    assert distances[np.arange(len(moved)), index.lists] == pytest.approx(distances.min(1), 1e-3)
    assert ((moved - reconstructed(index)) ** 2).sum() < 0.2 * distances.min(1).sum()


def test_the_table_score_is_the_dot_product_with_the_reconstruction(index):
    for query in QUERIES[:5]:
        indexes, scores = index.search(query)
        expected = reconstructed(index)[indexes] @ (query @ index.for_queries)
        # The tables are rounded to 8 bits, and the centres' scores to the same step.
        assert scores == pytest.approx(expected, abs=0.005 * float(np.ptp(expected)))


def test_probing_and_rescoring_everything_is_brute_force(index):
    search = VectorSearch(VECTORS, replace(index, shortlist=len(VECTORS)))
    for query in QUERIES:
        indexes, scores = search.best(query)
        assert indexes.tolist() == np.argsort(-(VECTORS @ query))[:FOUND].tolist()
        assert scores == pytest.approx(VECTORS[indexes] @ query, abs=1e-5)


def test_a_tuned_index_finds_nearly_all_in_a_part_of_its_lists(tuned):
    found = [np.isin(tuned.exactly(query)[0], tuned.best(query)[0]).mean() for query in QUERIES]
    assert np.mean(found) >= 0.98
    assert tuned.index.probes < len(tuned.index.centres) / 3


def test_a_saved_index_answers_alike_and_without_faiss_exactly(tuned, tmp_path, monkeypatch):
    model_store = ModelStore(tmp_path)
    saved = model_store.load(model_store.publish(tuned.save()))
    loaded = VectorSearch.load(saved)
    assert np.array_equal(loaded.index.search(QUERIES[0]), tuned.index.search(QUERIES[0]))
    monkeypatch.setitem(sys.modules, "faiss", None)
    assert np.array_equal(VectorSearch.load(saved).best(QUERIES[0]), tuned.exactly(QUERIES[0]))


@pytest.mark.torch
@pytest.mark.slow
@pytest.mark.parametrize("order", ["faiss, torch", "torch, faiss"])
def test_faiss_and_torch_work_in_either_import_order(order):
    script = f"""
import {order}
import numpy as np
from rejoinder.ranking.vector_search import QuantisedIndex
torch.set_num_threads(2)
faiss.omp_set_num_threads(2)
vectors = np.random.default_rng(0).normal(size=(700, 4)).astype("f4")
before = torch.ones(400, 400).matmul(torch.ones(400, 400)).mean().item()
found = len(QuantisedIndex.of(vectors, vectors, 0).search(vectors[0])[0])
print(before, found, torch.ones(400, 400).matmul(torch.ones(400, 400)).mean().item())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["400.0", "700", "400.0"], result.stderr
