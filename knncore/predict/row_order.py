"""An order of the rows that depends on their contents alone, for samples and folds."""

import numpy as np
import pandas as pd
from pandas.util import hash_array

from knncore.arrays import Ints
from knncore.predict.examples import Examples
from knncore.space.learned.sample import hashed_numbers


def content_order(examples: Examples) -> Ints:
    """The rows' positions, shuffled by a hash of their cells. Only full copies tie."""
    features = examples.features
    keys = hashed_numbers(examples.targets)
    for at, column in enumerate(features.values.T):
        if at in features.blocks:
            block = features.blocks[at]
            cells = hashed_numbers(block @ np.random.default_rng(0).random(block.shape[1]))
        elif at in features.schema.levels:
            # A category's code depends on the row order, and its label does not.
            labels = np.array([*map(str, features.schema.levels[at]), ""], dtype=object)
            cells = hash_array(labels)[column.astype(np.int64)]
        else:
            cells = hashed_numbers(column)
        keys = hash_array(keys) + cells
    return np.argsort(hash_array(keys), kind="stable")


def renumbered(groups: Ints, order: Ints) -> Ints:
    """The same groups, numbered from 0 as they first appear in `order`."""
    return pd.Index(pd.unique(groups[order])).get_indexer(groups)
