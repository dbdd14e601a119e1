import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, brentq
from scipy.spatial.distance import pdist, squareform
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import NearestNeighbors

from knncore.studies.tsne import affinities, gradient, tsne


def graph(points, k):
    return NearestNeighbors().fit(points).kneighbors(n_neighbors=k)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e140])
def test_each_rows_affinities_have_a_third_of_its_neighbours_as_their_perplexity(scale):
    distances, neighbours = graph(np.random.default_rng(0).lognormal(size=(50, 3)), 12)
    expected = np.zeros((50, 50))
    for row, squares in enumerate(distances**2 - distances[:, :1] ** 2):
        sharpness = brentq(lambda b, s=squares: entropy(np.exp(-b * s)) - np.log(4), 0, 1e4)
        weights = np.exp(-sharpness * squares)
        expected[row, neighbours[row]] = weights / weights.sum()
    found = affinities(scale * distances, neighbours).toarray()
    assert_allclose(found, (expected + expected.T) / 100, atol=1e-7)


def test_the_gradient_is_that_of_the_divergence():
    random = np.random.default_rng(0)
    joint, spots = affinities(*graph(random.normal(size=(70, 4)), 9)), random.normal(size=(2, 70))

    def divergence(flat):
        nearness = 1 / (1 + pdist(flat.reshape(2, -1).T, "sqeuclidean"))
        return entropy(squareform(joint.toarray()), nearness)

    edges = joint.indptr, joint.indices.astype(np.uint32), joint.data.astype(np.float32)
    found = gradient(spots.astype(np.float32), *edges, 1.0)
    assert_allclose(found.ravel(), approx_fprime(spots.ravel(), divergence), atol=1e-6)


def test_it_keeps_neighbours_as_well_as_scikit_learn():
    X = load_digits().data[:400]
    ours = tsne(*graph(X, 60), PCA(2, random_state=0).fit_transform(X))
    theirs = TSNE(perplexity=20, random_state=0).fit_transform(X)
    assert trustworthiness(X, ours) > trustworthiness(X, theirs) - 0.005
