"""Which row of the table is each row of a second file, if any?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from knncore.arrays import Bools, Floats, Ints
from knncore.data import Dataset, Table
from knncore.data.schema import matching_columns
from knncore.data.table import casefold, unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.predict.matching import Matches
from knncore.predict.nearest_neighbors import NearestNeighbors
from knncore.progress import Progress
from knncore.studies.similar import likeness, typical_distance


@dataclass(frozen=True, eq=False)
class MatchedFile:
    """The arrays have an entry for each of its rows. Likeness is 1 for a copy, 0 for strangers."""

    file: Table
    columns: dict[str, str]
    """For each of the table's columns that was compared, the file's."""
    rows: Ints
    """The best match, as a position in the table."""
    likeness: Floats
    lead: Floats
    """In likeness, over the runner-up."""
    cut: float
    """The least likeness that is proposed as a match."""
    is_blank: Bools
    """A row with nothing in those columns matches nothing."""

    def is_match(self, cut: float | None = None) -> Bools:
        return ~self.is_blank & (self.likeness >= (self.cut if cut is None else cut) - 1e-9)

    def around(self, cut: float, count: int) -> Ints:
        """The file's rows that lie just above and just below a cut, the most alike first."""
        order = np.argsort(-self.likeness, kind="stable")
        order = order[~self.is_blank[order]]
        matched = int(self.is_match(cut).sum())
        return order[max(matched - count, 0) : matched + count]


def shared_columns(data: Dataset, file: Table) -> dict[str, str]:
    """The file's column for each feature that it has by name, or for a lone text on each side."""
    found = matching_columns(data.X.columns, list(file.frame.columns))
    texts = [name for name, kind in data.kinds.items() if kind == "text"]
    if not found and len(texts) == 1 == file.frame.shape[1]:
        return {texts[0]: file.frame.columns[0]}
    return found


def match_file(
    finder: NearestNeighbors,
    data: Dataset,
    file: Table,
    columns: dict[str, str] | None = None,
    progress: Progress | None = None,
) -> MatchedFile:
    """Match on `columns`, from the data's features to the file's, or else on the shared ones."""
    if not (columns := shared_columns(data, file) if columns is None else columns):
        raise KNNError(
            f"The second file has {listed(file.frame.columns, 8)}, and none of the table's "
            f"{listed(data.X.columns, 8)}. Say which columns go together, or name them alike."
        )
    if file.frame.empty:
        raise KNNError("The second file has a header but no rows. Add the rows to match.")
    weights = {n: w for n, w in (finder.feature_weights or {}).items() if n in columns}
    model = clone(finder).set_params(feature_weights=weights or None).fit(data.X[list(columns)])
    cells = file.frame[list(columns.values())].set_axis(list(columns), axis="columns")
    typed = model.trained_.space.schema.read(Table(cells, decimal=file.decimal), strict=False)
    space, features = model.trained_.space, model.features(typed)
    is_blank = space.missing(features)[:, space.used].all(axis=1)
    found: Matches = model.match(typed, progress)
    typical = typical_distance(model.trained_)
    best, second = (likeness(d, typical) for d in (found.distances, found.runner_up_distances))
    # A cut of 0 would take in every row that is no more alike than two strangers.
    cut = max(float(likeness(np.array(found.cut), typical)), 0.01)
    rows = np.asarray(data.X.index)[found.rows]
    return MatchedFile(file, columns, rows, best, best - second, cut, is_blank)


def paired_cells(
    found: MatchedFile, data: Dataset, some: Ints
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """For some of the file's rows: their compared cells, their matches', and where those differ."""
    own = found.file.frame.iloc[some][list(found.columns.values())]
    theirs = data.table.written.iloc[found.rows[some]][list(found.columns)]
    own, theirs = (
        each.set_axis(list(found.columns), axis=1).set_axis(some) for each in (own, theirs)
    )
    return own, theirs, own.map(casefold) != theirs.map(casefold)


def joined_table(found: MatchedFile, data: Dataset, cut: float | None = None) -> pd.DataFrame:
    """Every row of the file as it came, and beside each that has a match, the table's row."""
    is_match = found.is_match(cut)
    matched = data.table.written.iloc[found.rows].reset_index(drop=True)
    matched.insert(0, "row", (found.rows + 1).astype("str"), allow_duplicates=True)
    matched = matched.mask(np.broadcast_to(~is_match[:, None], matched.shape), "")
    verdicts = {
        "match": np.where(is_match, "yes", "no"),
        "alike": np.where(found.is_blank, 0, found.likeness).round(4),
        "lead over the runner-up": np.where(found.is_blank, 0, found.lead).round(4),
    }
    parts = [found.file.frame, pd.DataFrame(verdicts), matched.add_prefix("matched ")]
    table = pd.concat(parts, axis=1)
    return table.set_axis(unique_names(table.columns), axis="columns")
