"""Predicts every row of a file, with its interval or each class's share, and flags."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.data import Dataset, Table
from knncore.data.table import casefold
from knncore.errors import KNNError
from knncore.limits import MAX_CELLS
from knncore.predict.estimators import KNNRegressor
from knncore.predict.intervals import LEVEL, TooFewRowsError
from knncore.progress import Progress, part
from knncore.studies.prediction.fitted import Fitted
from knncore.studies.prediction.flags import flag_rows
from knncore.studies.prediction.new_rows import NewRows, typed_rows

_CELLS_AT_ONCE = 400_000
_FEWEST_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class FilePredictions:
    own: pd.DataFrame
    """The file's columns, as written."""
    added: pd.DataFrame
    """The prediction, its interval or the classes' shares, the nearest distance, and the flags."""
    flag_counts: dict[str, int]
    empty_rows: tuple[int, ...] = ()
    """As in Table."""
    level: float | None = None
    """Of the interval, if there is one."""
    notes: tuple[str, ...] = ()

    @property
    def is_flagged(self) -> pd.Series:
        return self.added.iloc[:, -1] != ""

    @property
    def exact_matches(self) -> int:
        """How many rows have a training row at distance 0."""
        return int((self.added.iloc[:, -2] == 0).sum())

    def table(self) -> pd.DataFrame:
        """The file with the added columns, row for row: its empty rows are back in place."""
        return self._with_empty_rows(pd.concat([self.own, self.added], axis=1))

    def brief(self, identifier: str | None, target: Hashable) -> pd.DataFrame:
        """Only one of the file's columns, or else the row's number, and the prediction."""
        named = self.own[[] if identifier is None else [identifier]]
        brief = self._with_empty_rows(pd.concat([named, self.added.iloc[:, 0]], axis=1))
        if identifier is None:
            brief.insert(0, "row", np.arange(1, len(brief) + 1))
        return brief.set_axis(_free_names([brief.columns[0], str(target)], []), axis="columns")

    def _with_empty_rows(self, whole: pd.DataFrame) -> pd.DataFrame:
        if not self.empty_rows:
            return whole
        # Beside an empty cell, the class 1 would become 1.0.
        whole = whole.astype(
            {n: object for n, dtype in whole.dtypes.items() if dtype.kind in "iub"}
        )
        order = np.insert(np.arange(len(whole)), self.empty_rows, -1)
        return whole.reset_index(drop=True).reindex(order).reset_index(drop=True)


def predict_table(
    fitted: Fitted,
    table: Table,
    data: Dataset,
    k: int,
    progress: Progress | None = None,
    level: float = LEVEL,
) -> FilePredictions:
    """Every row of `table`, which holds cells as written, in its order.

    Where the data has too few rows for an interval at `level`, there is none, and a note says so.
    """
    classes, rows = fitted.model.trained_.training.classes, len(table.frame)
    kind = "weighted share" if fitted.model.trained_.params.class_weight else "share"
    shares = [] if classes is None else [f"{kind} {label}" for label in classes.tolist()]
    if not rows:
        raise KNNError("The file has a header but no rows. Add the rows to predict.")
    if rows * len(shares) > MAX_CELLS:
        raise KNNError(
            f"{rows:,} rows with a share for each of {len(shares)} classes are over the limit of "
            f"{MAX_CELLS:,} cells. Split the file."
        )
    size = max(_FEWEST_ROWS_AT_ONCE, _CELLS_AT_ONCE // data.X.shape[1])
    typed, starts = typed_rows(table, data), range(0, rows, size)
    pieces, counts, notes = [], Counter[str](), set[str]()
    for step, start in enumerate(starts):
        some = slice(start, start + size)
        chunk = replace(typed, X=typed.X.iloc[some], unreadable=typed.unreadable.iloc[some])
        piece, flags = _predict(fitted, chunk, k, level, notes, part(progress, step, len(starts)))
        pieces.append(piece)
        counts.update((flags != "").sum().to_dict())
    has_interval = classes is None and not notes
    bounds = [f"{side} {100 * level:g}%" for side in ("low", "high") if has_interval]
    names = [f"predicted {data.y.name}", *bounds, *shares, "distance to nearest", "flags"]
    added = pd.concat(pieces).set_axis(table.frame.index)
    added.columns = pd.Index(_free_names(names, table.frame.columns))
    return FilePredictions(
        table.frame,
        added,
        dict(+counts),
        table.empty_rows,
        level if has_interval else None,
        tuple(notes),
    )


def _predict(
    fitted: Fitted, rows: NewRows, k: int, level: float, notes: set[str], progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The added columns and the flags. Why an interval is missing is added to `notes`."""
    model, features = fitted.model, fitted.model.features(rows.X)
    state, steps = model.trained_, 2 + isinstance(model, KNNRegressor)
    answers = state.predict(features, [k], True, part(progress, 0, steps))
    distances, _ = state.index.query(state.space.transform(features), 1, part(progress, 1, steps))
    nearest, values = distances[:, 0], answers.values[:, 0]
    flags = flag_rows(fitted, features, nearest, rows)
    if isinstance(model, KNNRegressor):
        columns = [values]
        try:
            columns += [
                *model.intervals_.around(values, features, k, level, part(progress, 2, 3)).T
            ]
        except TooFewRowsError as error:
            notes.add(str(error))
        # A mean of 10.6 would otherwise be written as 10.599999999999998.
        columns = [np.array([float(f"{v:.14g}") for v in each.tolist()]) for each in columns]
    else:
        assert answers.weighted_probabilities is not None
        columns = [model.classes_[values], *answers.weighted_probabilities[:, 0].T.round(6)]
    phrases, raised = np.full(len(flags), "", dtype=object), (flags != "").any(axis=1).to_numpy()
    phrases[raised] = ["; ".join(filter(None, row)) for row in flags[raised].to_numpy()]
    return pd.DataFrame(dict(enumerate([*columns, nearest, phrases]))), flags


def _free_names(wanted: list[str], own: Iterable[str]) -> list[str]:
    """A second "flags" becomes "flags (2)". Spreadsheets and databases ignore case."""
    taken, names = set(map(casefold, own)), []
    for name in wanted:
        free, copy = name, 1
        while casefold(free) in taken:
            copy += 1
            free = f"{name} ({copy})"
        taken.add(casefold(free))
        names.append(free)
    return names
