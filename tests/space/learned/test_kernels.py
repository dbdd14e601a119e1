import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from knncore.space.learned.kernels import neighbour_loss, spread_gradient, sum_vectors

QUERIES = 7


def plain_loss(axes, targets, weights, groups, classify, training):
    votes = weights * np.exp(-cdist(axes.T[:QUERIES], axes.T))
    votes[groups[:QUERIES, None] == groups] = 0
    votes[:, :QUERIES] *= training
    votes /= votes.sum(axis=1, keepdims=True)
    if classify:
        losses = -np.log((votes * (targets[:QUERIES, None] == targets)).sum(axis=1) + 1e-3)
    else:
        losses = (votes @ targets - targets[:QUERIES]) ** 2
    return np.mean(weights[:QUERIES] * losses)


@pytest.mark.parametrize("classify", [True, False])
def test_the_loss_and_its_gradient_equal_a_plain_reference(classify):
    rng = np.random.default_rng(0)
    axes = rng.normal(size=(8, 37)).astype(np.float32)
    targets = rng.integers(3, size=37).astype(np.float32)
    rows = (targets, 1 + targets, rng.integers(12, size=37).astype(np.int32))
    for training in (False, True):
        loss, gradient = neighbour_loss(axes, *rows, QUERIES, classify, training)
        assert loss == pytest.approx(plain_loss(axes, *rows, classify, training), rel=1e-4)
    expected = np.zeros(axes.shape)
    for at in np.ndindex(axes.shape):
        step = np.zeros(axes.shape)
        step[at] = 1e-5
        up, down = (plain_loss(axes + s, *rows, classify, True) for s in (step, -step))
        expected[at] = (up - down) / 2e-5
    assert_allclose(gradient, expected, atol=1e-5)


def test_summing_vectors_is_a_matrix_product_and_spreading_is_its_transpose():
    rng = np.random.default_rng(0)
    vectors, gradient = rng.normal(size=(2, 9, 16)).astype(np.float32)
    below = rng.integers(8, size=(9, 3)).astype(np.int32)
    fractions = (rng.random((9, 3)) * rng.integers(2, size=(9, 3))).astype(np.float32)
    matrix = np.zeros((9, 9))
    np.add.at(matrix, (np.arange(9)[:, None], below), 1 - fractions)
    np.add.at(matrix, (np.arange(9)[:, None], below + 1), fractions)
    assert_allclose(sum_vectors(vectors, below, fractions), matrix @ vectors, atol=1e-5)
    assert_allclose(spread_gradient(gradient, below, fractions, 9), matrix.T @ gradient, atol=1e-5)


def test_the_process_that_compiles_gets_the_same_bits_as_later_ones(tmp_path):
    code = """
import numpy as np
from knncore.space.learned.kernels import neighbour_loss
axes = np.random.default_rng(0).normal(size=(17, 115)).astype(np.float32)
about = axes[16], np.ones(115, np.float32), np.arange(115, dtype=np.int32)
loss, gradient = neighbour_loss(axes[:16], *about, 115, False, True)
print(loss, gradient.tobytes().hex())
"""
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.check_output([sys.executable, "-c", code], env=environment) for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc"))
    assert first == later
