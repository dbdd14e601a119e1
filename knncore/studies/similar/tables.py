"""The results as tables to hand over. Rows count from 1, as in the table that they are of."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.data.table import unique_names
from knncore.errors import KNNError
from knncore.predict.base import NeighborsBase
from knncore.progress import Progress

MOST_LINES = 5_000_000
MOST_NAMED_LINES = 1_000_000
_LONGEST_NAME = 120


def every_rows_neighbours(
    model: NeighborsBase, X: Any, y: Any, progress: Progress | None = None
) -> Any:
    """`kneighbors()`, if a file could hold it."""
    if (lines := len(X) * model.n_neighbors) > MOST_LINES:
        raise KNNError(
            f"K={model.n_neighbors} makes {lines:,} lines, and the limit is {MOST_LINES:,}. "
            f"Lower K to {MOST_LINES // len(X)}, or call kneighbors() from Python."
        )
    return clone(model).fit(X, y).kneighbors(progress=progress)


def neighbours_table(
    data: Dataset, names: pd.Series, distances: Floats, rows: Ints
) -> pd.DataFrame:
    """A line for each row and neighbour. Past `MOST_NAMED_LINES` it has no names."""
    count, k = rows.shape
    numbers, names = np.asarray(data.X.index) + 1, names.str.slice(0, _LONGEST_NAME).array
    own, others = np.arange(count).repeat(k), rows.ravel()
    is_named = rows.size <= MOST_NAMED_LINES
    return pd.DataFrame(
        {
            "Row": numbers[own],
            **({"Name": names[own]} if is_named else {}),
            "Rank": np.tile(np.arange(1, k + 1), count),
            "Neighbour row": numbers[others],
            **({"Neighbour name": names[others]} if is_named else {}),
            "Distance": distances.ravel(),
        }
    )


def outliers_table(data: Dataset, scores: Floats) -> pd.DataFrame:
    """Every row with all its cells, the oddest first."""
    rows = np.argsort(-scores, kind="stable")
    return _with_cells(data, rows, {"Outlier factor": scores[rows]})


def groups_table(data: Dataset, groups: list[Ints], first: int = 1) -> pd.DataFrame:
    """The groups' rows with all their cells. Groups are numbered from `first`."""
    numbers = np.repeat(first + np.arange(len(groups)), [len(group) for group in groups])
    return _with_cells(data, np.concatenate(groups), {"Group": numbers})


def _with_cells(data: Dataset, rows: Ints, leading: dict[str, np.ndarray]) -> pd.DataFrame:
    labels = data.X.index[rows]
    cells = data.table.frame.loc[labels].reset_index(drop=True)
    table = pd.concat([pd.DataFrame({**leading, "Row": labels + 1}), cells], axis=1)
    return table.set_axis(unique_names(table.columns), axis="columns")
