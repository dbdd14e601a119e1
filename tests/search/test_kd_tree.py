import numpy as np
import pytest

from knncore.search import build_index


def tree(size, leaf_size):
    points = np.random.default_rng(0).normal(size=(size, 2))
    return points, build_index(points, algorithm="kd_tree", leaf_size=leaf_size)


SHAPES = [(1, 8), (9, 8), (400, 8), (400, 1), (1_000, 32)]


@pytest.mark.parametrize(("size", "leaf_size"), SHAPES)
def test_nodes_are_tight_boxes_split_near_the_median(size, leaf_size):
    points, index = tree(size, leaf_size)
    nodes = index.nodes()
    assert sorted(nodes[1].groups) == list(range(size))
    for number, node in nodes.items():
        own = points[node.groups]
        np.testing.assert_array_equal([node.low, node.high], [own.min(axis=0), own.max(axis=0)])
        assert (node.feature is None) == (len(own) <= leaf_size)
        if node.feature is not None:
            left, right = nodes[2 * number], nodes[2 * number + 1]
            assert left.high[node.feature] <= node.split <= right.low[node.feature]
            assert [*left.groups, *right.groups] == [*node.groups]
            assert abs(len(left.groups) - len(right.groups)) < 2 * leaf_size


@pytest.mark.parametrize(("size", "leaf_size"), SHAPES)
@pytest.mark.parametrize("query", [[0.0, 0.0], [1.5, -0.3], [40.0, 40.0]])
def test_a_trace_accounts_for_every_point_and_prunes_only_far_boxes(size, leaf_size, query):
    _, index = tree(size, leaf_size)
    k, nodes = min(5, size), index.nodes()
    trace, radius = index.trace(query, k), index.query([query], k)[0][0, -1]
    looked = [g for n in trace.visited if nodes[n].feature is None for g in nodes[n].groups]
    skipped = [g for n in trace.pruned for g in nodes[n].groups]
    assert sorted(looked + skipped) == list(range(size))
    assert len(looked) == trace.looked_at == round(index.share_looked_at([query], k) * size)
    assert trace.visited[0] == 1
    for node in map(nodes.get, trace.pruned):
        assert np.linalg.norm(np.clip(query, node.low, node.high) - query) > radius


def test_a_tree_looks_at_few_points_in_two_dimensions_and_nearly_all_in_forty():
    random, shares = np.random.default_rng(0), {}
    for width in (2, 40):
        points, queries = random.random((5_000, width)), random.random((50, width))
        shares[width] = build_index(points, algorithm="kd_tree").share_looked_at(queries, 5)
        assert build_index(points, algorithm="brute").share_looked_at(queries, 5) == 1
    assert shares[2] < 0.03
    assert shares[40] > 0.9
