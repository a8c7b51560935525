import math
import random

import bm25s
import numpy as np
import pytest

from rejoinder.answers.lexical import Bm25


def test_bm25_gives_a_known_score():
    # One of two documents has the term, twice, and is half as long again as the mean.
    expected = math.log(2) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 1.5))
    assert Bm25.of([[7, 7, 8], [8]]).scores([7, 99]) == pytest.approx([expected, 0], rel=1e-3)


def test_bm25_agrees_with_bm25s():
    rng = random.Random(0)
    frequencies = [1 / rank for rank in range(1, 201)]
    documents = [rng.choices(range(200), frequencies, k=rng.randint(1, 60)) for _ in range(300)]
    ours, theirs = Bm25.of(documents), bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    theirs.index([[*map(str, document)] for document in documents], show_progress=False)
    for _ in range(30):
        query = rng.sample(range(200), 5)
        expected = 2.2 * theirs.get_scores([*map(str, query)])  # Lucene leaves out k1 + 1.
        np.testing.assert_allclose(ours.scores(query), expected, rtol=1e-3)
