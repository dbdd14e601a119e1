from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from knncore import KNNError, threads
from knncore.search import build_index
from knncore.search.blocks import BLOCK_ENTRIES
from tests.search.reference import answers


@pytest.fixture
def set_threads():
    before = threads.thread_count()
    yield threads.set_thread_count
    threads.set_thread_count(before)


def lattice(count, seed):
    return np.random.default_rng(seed).integers(0, 5, (count, 7)) / 10


@pytest.mark.parametrize(
    ("algorithm", "form"),
    [("kd_tree", np.array), ("brute", np.array), ("lsh", np.array), ("inverted", sparse.csr_array)],
)
def test_the_thread_count_never_changes_an_answer(algorithm, form, set_threads):
    found = []
    for count in (1, 2, 5):
        set_threads(count)
        index = build_index(form(lattice(60_000, 0)), "cosine", algorithm)
        found.append(index.query(lattice(700, 1), 20))
    np.testing.assert_array_equal(found[1], found[0])
    np.testing.assert_array_equal(found[2], found[0])


@pytest.mark.parametrize("algorithm", ["auto", "kd_tree", "brute", "lsh"])
def test_several_threads_can_query_one_index(algorithm):
    batches = [lattice(400, seed) for seed in range(1, 9)]
    shared, private = (build_index(lattice(5_000, 0), algorithm=algorithm) for _ in range(2))
    with ThreadPoolExecutor(8) as visitors:
        found = list(visitors.map(lambda batch: shared.query(batch, 7)[1], batches))
    np.testing.assert_array_equal(found, [private.query(batch, 7)[1] for batch in batches])


@pytest.mark.parametrize("algorithm", ["naive", "brute", "kd_tree", "inverted"])
def test_blocks_stay_bounded_when_every_row_ties(algorithm, set_threads):
    set_threads(1)
    size, asked = 6_000, 1_500
    if algorithm == "inverted":
        points, metric = sparse.eye_array(size, size + 1), "cosine"
        queries = sparse.csr_array((np.ones(asked), (np.arange(asked), np.full(asked, size))))
    else:
        points, metric, queries = np.arange(size)[:, None], "hamming", np.full((asked, 1), -1)
    seen = []
    for block in build_index(points, metric, algorithm).search(queries, 3):
        assert len(block.groups) <= BLOCK_ENTRIES + size
        assert (np.diff(block.starts) == size).all()
        assert (block.distances == 1).all()
        seen += block.queries.tolist()
    assert sorted(seen) == list(range(asked))


def test_search_takes_any_k_up_to_the_rows():
    index = build_index(np.arange(700)[:, None])
    [(groups, distances)] = answers(index, np.zeros((1, 1)), 700)
    assert groups.tolist() == distances.tolist() == list(range(700))
    with pytest.raises(KNNError, match="K is 701"):
        index.search([[0]], 701)


def test_progress_rises_to_one_and_can_stop_a_search():
    index, queries, shares = build_index(lattice(5_000, 0)), lattice(9_000, 1), []
    index.query(queries, 5, shares.append)
    assert len(shares) > 1
    assert shares == sorted(shares)
    assert shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        index.query(queries, 5, lambda done: done / 0)
