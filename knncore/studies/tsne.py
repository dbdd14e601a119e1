"""t-SNE (van der Maaten and Hinton, 2008) in the plane, from each row's nearest rows.

It measures every pair on the map. For the few thousand rows that are drawn, vector instructions
make that several times as fast as the Barnes-Hut tree of scikit-learn, and it is exact. It runs on
one thread, so the sums come in one order and the layout is the same on every run.
"""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.compiling import kernels_of
from knncore.progress import Progress, silent

# Iterations, how much the attraction is exaggerated, and the momentum.
_PHASES = ((75, 4.0, 0.5), (225, 1.0, 0.8))
_LEAST_RATE = 50.0
_LEAST_GAIN = 0.01
_BISECTIONS = 24
# The bandwidths that are searched, as powers of 2 of a row's mean squared distance.
_POWERS = (-20.0, 40.0)


def tsne(distances: Floats, neighbours: Ints, start: Floats, progress: Progress = silent) -> Floats:
    """Rows by 2, reached from `start`. The lists are of other rows, and a third of their length is
    the perplexity."""
    joint = affinities(distances, neighbours)
    edges = joint.indptr, joint.indices.astype(np.uint32), joint.data.astype(np.float32)
    spots = np.array(
        1e-4 * (start - start.mean(axis=0)).T / start[:, 0].std(), np.float32, order="C"
    )
    done, total = 0, sum(iterations for iterations, _, _ in _PHASES)
    for iterations, exaggeration, momentum in _PHASES:
        # The rate of Belkina and others (2019), and the gains of the original.
        rate = max(len(start) / exaggeration / 4, _LEAST_RATE)
        step, gains = np.zeros_like(spots), np.ones_like(spots)
        for _ in range(iterations):
            progress((done := done + 1) / total)
            slope = gradient(spots, *edges, exaggeration)
            gains = np.where(step * slope < 0, gains + 0.2, 0.8 * gains).clip(min=_LEAST_GAIN)
            step = momentum * step - rate * gains * slope
            spots += step
    return spots.T.astype(float)


def affinities(distances: Floats, neighbours: Ints) -> sparse.csr_array:
    """The symmetric probabilities of the pairs, which add up to 1."""
    rows, k = neighbours.shape
    squares = np.square(distances / (distances.max() or 1))
    squares -= squares.min(axis=1, keepdims=True)
    means = squares.mean(axis=1, keepdims=True)
    squares /= np.where(means > 0, means, 1)
    low, high = (np.full((rows, 1), power) for power in _POWERS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        exponents = squares * 2**middle
        weights = np.exp(-exponents)
        totals = weights.sum(axis=1, keepdims=True)
        entropies = np.log(totals) + (weights * exponents).sum(axis=1, keepdims=True) / totals
        is_too_wide = entropies > np.log(k / 3)
        low, high = np.where(is_too_wide, middle, low), np.where(is_too_wide, high, middle)
    edges = (weights / totals).ravel(), neighbours.ravel(), np.arange(rows + 1) * k
    conditional = sparse.csr_array(edges, shape=(rows, rows))
    return (conditional + conditional.T) / (2 * rows)


@kernels_of([__file__], nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def gradient(
    spots: Floats, starts: Ints, others: Ints, probabilities: Floats, exaggeration: float
) -> Floats:
    """Of the Kullback-Leibler divergence. It is 2 by rows, in float32, as `spots` is."""
    zero, one = np.float32(0), np.float32(1)
    pulls, pushes, total = np.empty_like(spots), np.zeros_like(spots), 0.0
    for row in range(spots.shape[1]):
        x, y = spots[0, row], spots[1, row]
        across = up = zero
        for edge in range(starts[row], starts[row + 1]):
            dx, dy = x - spots[0, others[edge]], y - spots[1, others[edge]]
            pull = probabilities[edge] / (one + dx * dx + dy * dy)
            across, up = across + pull * dx, up + pull * dy
        pulls[0, row], pulls[1, row] = across, up

        xs, ys, their_across, their_up = spots[0], spots[1], pushes[0], pushes[1]
        across = up = near = zero
        for other in range(row):
            dx, dy = x - xs[other], y - ys[other]
            nearness = one / (one + dx * dx + dy * dy)
            push_x, push_y = nearness * nearness * dx, nearness * nearness * dy
            across, up, near = across + push_x, up + push_y, near + nearness
            their_across[other] -= push_x
            their_up[other] -= push_y
        pushes[0, row], pushes[1, row], total = across, up, total + 2 * float(near)
    return np.float32(4 * exaggeration) * pulls - np.float32(4 / total) * pushes
