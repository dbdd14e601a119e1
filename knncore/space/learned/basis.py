"""The parameters that training moves, and how they make the knots' vectors."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from knncore.arrays import Floats
from knncore.space.features import Features
from knncore.space.learned.knots import Knots, standard_scores

# Levels start close together, so those that the target gives no cause to part stay alike.
_INITIAL_LEVEL_LENGTH = 0.1


@dataclass(frozen=True, eq=False)
class Basis:
    """The knots' vectors are `matrix` times the coefficients, of which there is one row a knot.

    A number has a coefficient for its standard score, one for a ramp from each knot to the next,
    and one for being missing. So what is learned of one value carries over to those around it.
    A category has a coefficient for each common level.
    """

    matrix: sparse.csr_array
    initial_lengths: Floats
    """Of each coefficient. Only standard scores and levels start above 0."""


def fit_basis(knots: Knots, rows: Features) -> Basis:
    blocks, lengths = [], np.zeros(len(knots.values))
    for feature, span in enumerate(knots.spans()):
        known = knots.values[span][:-1]
        if knots.is_category[feature]:
            blocks.append(sparse.diags_array(np.append(np.ones(len(known)), 0.0)))
            lengths[span] = _INITIAL_LEVEL_LENGTH
        else:
            column = rows.values[:, knots.positions[feature]]
            blocks.append(sparse.coo_array(_number_block(known, column[~np.isnan(column)])))
            lengths[span.start] = 1
    return Basis(sparse.csr_array(sparse.block_diag(blocks), dtype=np.float32), lengths)


def _number_block(known: Floats, numbers: Floats) -> Floats:
    """Every column is centred, so that a missing number starts out as an average one."""
    ramps = np.tri(len(known), len(known) - 1, -1)
    block = np.zeros((len(known) + 1, len(known) + 1))
    block[:-1, 0] = standard_scores(known, numbers.clip(known[0], known[-1]))
    block[:-1, 1:-1] = ramps - ramps.mean(axis=0)
    block[-1, -1] = 1
    return block
