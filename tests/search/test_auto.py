import numpy as np
import pytest
from scipy import sparse

from knncore.search import build_index


@pytest.mark.parametrize(
    ("width", "rank", "asked", "expected"),
    [
        (3, 3, 2_000, "kd_tree"),
        (3, 3, 2, "brute"),
        (40, 40, 2_000, "brute"),
        (40, 2, 2_000, "kd_tree"),
    ],
)
def test_auto_follows_the_true_dimension_and_the_number_of_queries(width, rank, asked, expected):
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000 + asked, rank)) @ random.normal(size=(rank, width))
    index = build_index(rows[asked:])
    index.query(rows[:asked], 5)
    assert index.algorithm == expected


def test_many_single_queries_earn_a_tree():
    points = np.random.default_rng(0).random((5_000, 2))
    index = build_index(points)
    for point in points[:300]:
        index.query([point], 1)
    assert index.algorithm == "kd_tree"


def test_text_goes_to_inverted_lists_and_is_never_densified():
    size, width = 2_000, 1_000_000
    points = sparse.random_array((size, width), density=2e-5, rng=0)
    for metric, expected in [("cosine", "inverted"), ("euclidean", "brute")]:
        index = build_index(points, metric)
        assert index.query(points, 1)[1].ravel().tolist() == list(range(size))
        assert index.algorithm == expected
        assert 12 * points.nnz < index.nbytes < 12 * width
