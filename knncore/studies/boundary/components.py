"""The first two principal components of a table, and the way back from them to rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.evaluation.folds import sample
from knncore.predict.base import NeighborsBase
from knncore.space.features import read_features
from knncore.space.space import Space
from knncore.space.transforms import stretched

COMPONENTS = ["first component", "second component"]
_MOST_ROWS_FITTED = 20_000


def principal_components(model: NeighborsBase, training: pd.DataFrame, X: pd.DataFrame) -> Floats:
    """X on the components of `training`, scaled and weighted as the model does it."""
    params = model.params()
    features = read_features(training.iloc[sample(len(training), _MOST_ROWS_FITTED)])
    # Cosine's columns have categories one-hot, and take text.
    space = Space(features, "cosine", 2, params.scaling, params.feature_weights, params.text)
    given = params.feature_weights or {}
    weights = np.array([given.get(name, 1.0) for name in features.schema.names])[space.sources]
    columns = stretched(space.columns(features), None, weights)
    if min(columns.shape) < 2 + sparse.issparse(columns):
        raise KNNError("There are too few features or rows for two components. Choose the axes.")
    fitted = PCA(2, random_state=0).fit(columns)
    return fitted.transform(stretched(space.columns(features.schema.read(X)), None, weights))


def rows_on_components(training: pd.DataFrame, spots: Floats) -> Callable[[Floats], pd.DataFrame]:
    """The row that a spot stands for: each column's least-squares fit on the components.

    For numbers under a linear scaling, that is the inverse of the projection.
    """
    solver = np.linalg.pinv(np.column_stack([spots, np.ones(len(spots))]))
    fits: dict[str, tuple[Floats, pd.Index | None]] = {}
    for name, column in training.items():
        if column.dtype.kind == "f":
            fits[name] = (solver @ column.fillna(column.mean()).to_numpy(), None)
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            commonest = np.argsort(-np.bincount(codes), kind="stable")[:50]
            sums = np.array([np.bincount(codes, weights=row) for row in solver], dtype=float)
            fits[name] = (sums[:, commonest], levels[commonest])
    return partial(_rebuilt, fits=fits)


def _rebuilt(spots: Floats, fits: dict[str, tuple[Floats, pd.Index | None]]) -> pd.DataFrame:
    terms = np.column_stack([spots, np.ones(len(spots))])
    return pd.DataFrame(
        {
            name: terms @ fit if levels is None else levels[(terms @ fit).argmax(axis=1)]
            for name, (fit, levels) in fits.items()
        }
    )
