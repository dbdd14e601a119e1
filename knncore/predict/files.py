"""Predicts every row of a file, with its interval or its classes' probabilities, and its flags."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.data import Dataset, Table
from knncore.data.new_rows import read_new_rows
from knncore.data.reading.source import Source
from knncore.data.schema import TypedRows
from knncore.data.table import casefold
from knncore.data.writing import write_csv
from knncore.errors import KNNError
from knncore.files import written_whole
from knncore.limits import MAX_CELLS
from knncore.predict.estimators import KNNModel, KNNRegressor, check_is_current
from knncore.predict.flags import flag_rows
from knncore.predict.intervals import LEVEL, TooFewRowsError
from knncore.predict.reasons import find_reasons
from knncore.progress import Progress, part
from knncore.threads import within_n_jobs

REASONS = "counts most"
_CELLS_AT_ONCE = 400_000
_FEWEST_ROWS_AT_ONCE = 2_000
_NOT_CSV = {".parquet", ".xlsx", ".xls", ".json", ".gz", ".zip", ".knn"}


class _Calibrates(Protocol):
    def calibrate(self, model: Any, data: Dataset) -> Any: ...


@dataclass(frozen=True, eq=False)
class FilePredictions:
    source: Table
    """The file, with its cells as written."""
    added: pd.DataFrame
    """The prediction, its interval or the probabilities, the nearest distance, and the flags."""
    flag_counts: dict[str, int]
    level: float | None = None
    """Of the interval, if there is one."""
    notes: tuple[str, ...] = ()

    @property
    def own(self) -> pd.DataFrame:
        return self.source.frame

    @property
    def is_flagged(self) -> pd.Series:
        return self.added.iloc[:, -1] != ""

    @property
    def row_numbers(self) -> Ints:
        """Each row's number in the file, from 1, in which its empty rows count."""
        rows = np.arange(len(self.own))
        return rows + 1 + np.searchsorted(self.source.empty_rows, rows, "right")

    def table(self) -> pd.DataFrame:
        """The file with the added columns, row for row: its empty rows are back in place."""
        return self._with_empty_rows(pd.concat([self.own, self.added], axis=1))

    def ranked(self, rows: Ints, more: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """Some rows in the order given, each with its rank, its number and `more` columns."""
        first = pd.DataFrame({"rank": np.arange(1, len(rows) + 1), "row": self.row_numbers[rows]})
        own, added = (each.iloc[rows].reset_index(drop=True) for each in (self.own, self.added))
        added = _with_columns(added, more)
        names = _free_names([*first.columns, *added.columns], own.columns)
        return pd.concat([first, own, added], axis=1).set_axis(
            [*names[:2], *own.columns, *names[2:]], axis="columns"
        )

    def brief(self, identifier: str | None, target: Hashable) -> pd.DataFrame:
        """Only one of the file's columns, or else the row's number, and the prediction."""
        named = self.own[[] if identifier is None else [identifier]]
        brief = self._with_empty_rows(pd.concat([named, self.added.iloc[:, 0]], axis=1))
        if identifier is None:
            brief.insert(0, "row", np.arange(1, len(brief) + 1))
        return brief.set_axis(_free_names([brief.columns[0], str(target)], []), axis="columns")

    def _with_empty_rows(self, whole: pd.DataFrame) -> pd.DataFrame:
        if not self.source.empty_rows:
            return whole
        # Beside an empty cell, the class 1 would become 1.0.
        whole = whole.astype(
            {n: object for n, dtype in whole.dtypes.items() if dtype.kind in "iub"}
        )
        order = np.insert(np.arange(len(whole)), self.source.empty_rows, -1)
        return whole.reset_index(drop=True).reindex(order).reset_index(drop=True)


def predict_file(
    model: KNNModel,
    source: Source,
    data: Dataset | None = None,
    validation: _Calibrates | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    level: float = LEVEL,
    reasons: bool = False,
    neighbours: int = 0,
    progress: Progress | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A file's rows with their predictions, as the Predict page and the command give them.

    A cell that can't be read is filled, and its row is flagged.

    Parameters
    ----------
    model : a fitted or loaded KNNClassifier or KNNRegressor
    source : path, bytes or binary file
    data : Dataset, optional
        What the model was fitted on. Only `validation`, or a model fitted on arrays, needs it.
    validation : Validation, optional
        Intervals then respect its groups and times, as they do after `validation.fit`.
    output : path, optional
        A CSV file to write, whole or not at all.
    level : float
        Of a regression's intervals.
    reasons : bool
        Adds the features that count most for each row. It takes a search for each feature.
    neighbours : int
        Adds that many of each row's nearest training rows, by their numbers from 1.
    **reading
        The overrides of `read_table`.

    Returns
    -------
    DataFrame: the file's own cells as written, then the prediction, its interval or each class's
    probability, the distance to the nearest training row, and the flags.
    """
    if output is not None:
        check_output(Path(output), source)
    with nullcontext() if output is None else written_whole(output) as file:
        table = named = read_rows_for(model, source, data, **reading)
        if data is not None:
            model = model.at_k(model.n_neighbors)
            model.target_name_ = data.target
            if validation is not None:
                validation.calibrate(model, data)
            if not model.trained_.space.schema.has_names:
                named = Table(data.schema.read(table, strict=False).frame())
        found = predict_table(model, named, progress, level, reasons, neighbours)
        whole = replace(found, source=table).table()
        if file is not None:
            write_csv(whole, file, table)
    return whole


def read_rows_for(
    model: KNNModel, source: Source, data: Dataset | None = None, **reading: Any
) -> Table:
    """A file of new rows for this model, with its cells as written."""
    check_is_current(model)
    if not isinstance(model, KNNModel):
        raise KNNError("The model has no target to predict. Choose one in the app, and save again.")
    if sparse.issparse(model._table):
        raise KNNError(
            "The model was fitted on a sparse matrix, which has no columns to find in a file. "
            "Give a matrix to load_model(path).predict."
        )
    schema = model.trained_.space.schema
    if data is not None:
        schema = replace(schema, format=data.format) if schema.has_names else data.schema
    return read_new_rows(source, schema, data.target if data else _target_name(model), **reading)


@within_n_jobs
def predict_table(
    model: KNNModel,
    table: Table,
    progress: Progress | None = None,
    level: float = LEVEL,
    reasons: bool = False,
    neighbours: int = 0,
    names: Sequence[Any] | None = None,
) -> FilePredictions:
    """Every row of `table`, in its order.

    Where there are too few training rows for an interval at `level`, a note says so in its place.
    `names` has what to call each row of the training X, as a neighbour.
    """
    classes, rows = model.trained_.training.classes, len(table.frame)
    if not rows:
        raise KNNError("The file has a header but no rows. Add the rows to predict.")
    if classes is not None and rows * len(classes) > MAX_CELLS:
        raise KNNError(
            f"{rows:,} rows with a share for each of {len(classes)} classes are over the limit of "
            f"{MAX_CELLS:,} cells. Split the file."
        )
    typed = model.trained_.space.schema.read(table, strict=False)
    size = max(_FEWEST_ROWS_AT_ONCE, _CELLS_AT_ONCE // typed.values.shape[1])
    starts, notes = range(0, rows, size), dict.fromkeys(typed.notes)
    pieces, counts = [], Counter[str]()
    for step, start in enumerate(starts):
        some, report = typed.take(slice(start, start + size)), part(progress, step, len(starts))
        shares = 1 + bool(reasons)
        piece, flags = _predict(model, some, level, notes, part(report, 0, shares))
        more = _explaining(model, some, reasons, neighbours, names, None, part(report, 1, shares))
        pieces.append(_with_columns(piece, more) if more else piece)
        counts.update((flags != "").sum().to_dict())
    added = pd.concat(pieces).set_axis(table.frame.index)
    has_interval = classes is None and len(notes) == len(typed.notes)
    added.columns = pd.Index(_free_names(list(added.columns), table.frame.columns))
    return FilePredictions(table, added, dict(+counts), level if has_interval else None, (*notes,))


@within_n_jobs
def explain_rows(
    model: KNNModel,
    table: Table,
    rows: Ints,
    label: int | None = None,
    reasons: bool = True,
    neighbours: int = 0,
    names: Sequence[Any] | None = None,
    progress: Progress | None = None,
) -> dict[str, np.ndarray]:
    """`predict_table`'s columns of reasons and nearest rows, for only some rows of the table.

    With `label`, a class's position, the reasons are those for that class.
    """
    typed = model.trained_.space.schema.read(table, strict=False).take(rows)
    return _explaining(model, typed, reasons, neighbours, names, label, progress)


def _explaining(
    model: KNNModel,
    rows: TypedRows,
    reasons: bool,
    neighbours: int,
    names: Sequence[Any] | None,
    label: int | None,
    progress: Progress | None,
) -> dict[str, np.ndarray]:
    columns = nearest_columns(model, rows, neighbours, names) if neighbours else {}
    if reasons:
        columns[REASONS] = reason_phrases(model, rows, label, progress)
    return columns


def _predict(
    model: KNNModel, rows: TypedRows, level: float, notes: dict[str, None], progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The added columns and the flags. Why an interval is missing is added to `notes`."""
    state, k, features = model.trained_, model.n_neighbors, model.features(rows)
    classes, steps = state.training.classes, 1 + isinstance(model, KNNRegressor)
    answers, nearest = state.predict_with_nearest(features, k, part(progress, 0, steps))
    flags = flag_rows(state, features, nearest, rows)
    values, predicted = answers.values[:, 0], f"predicted {_target_name(model)}"
    if classes is None:
        added = {predicted: values}
        try:
            bounds = model.intervals_.around(values, features, k, level, part(progress, 1, steps))
            added |= {f"low {100 * level:g}%": bounds[:, 0], f"high {100 * level:g}%": bounds[:, 1]}
        except TooFewRowsError as error:
            notes[str(error)] = None
        added = {name: _rounded(column, 14) for name, column in added.items()}
    else:
        probabilities = answers.probabilities[:, 0].T.round(6)
        names = (f"share {label}" for label in classes.tolist())
        added = {predicted: classes[values], **dict(zip(names, probabilities, strict=True))}
    added |= {"distance to nearest": _rounded(nearest, 11), "flags": _joined(flags)}
    return pd.DataFrame(added), flags


def nearest_columns(
    model: KNNModel, rows: TypedRows, count: int, names: Sequence[Any] | None = None
) -> dict[str, np.ndarray]:
    """The names and targets of each row's nearest training rows, a column for each rank."""
    training = model.trained_.training
    positions = model.kneighbors(rows, min(count, len(training)), return_distance=False)
    index = getattr(model._table, "index", pd.RangeIndex(training.given_rows))
    called = np.asarray(
        names if names is not None else index + 1 if index.dtype.kind in "iu" else index
    )
    columns = {}
    for rank, nearest in enumerate(np.transpose(positions), 1):
        columns[f"nearest {rank}"] = called[nearest]
        columns[f"nearest {rank} {_target_name(model)}"] = model._targets[nearest]
    return columns


def reason_phrases(
    model: KNNModel, rows: TypedRows, label: int | None = None, progress: Progress | None = None
) -> np.ndarray:
    """For each row, such as "Contract is monthly; calls is high". See `find_reasons`."""
    state, schema = model.trained_, rows.schema
    found = find_reasons(state, model.features(rows), model.n_neighbors, label, progress)
    phrases, cells = np.full(found.shape, "", dtype=object), rows.frame()
    for at in np.unique(found[found >= 0]).tolist():
        row, rank = np.nonzero(found == at)
        name, column = schema.names[at], cells.iloc[row, at]
        if at in schema.categories:
            phrases[row, rank] = f"{name} is " + column.astype("str").fillna("missing")
        elif schema.kinds[at] == "text":
            phrases[row, rank] = f"the words of {name}"
        elif (
            _has_two_values(state.training.features.values[:, at]) and not schema.format[name].time
        ):
            phrases[row, rank] = [f"{name} is {value:g}" for value in column]
        else:
            low, high = ("early", "late") if schema.format[name].time else ("low", "high")
            is_high = column > np.nanmean(state.training.features.values[:, at])
            phrases[row, rank] = np.where(is_high, f"{name} is {high}", f"{name} is {low}")
    return np.array(["; ".join(filter(None, row)) for row in phrases.tolist()], dtype=object)


def _has_two_values(column: Floats) -> bool:
    """Such as 0 and 1, which are codes more than they are high or low."""
    return bool(np.isin(column[~np.isnan(column)], [np.nanmin(column), np.nanmax(column)]).all())


def _with_columns(added: pd.DataFrame, more: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The distance and the flags stay last."""
    return pd.concat([added.iloc[:, :-2], pd.DataFrame(more), added.iloc[:, -2:]], axis=1)


def _rounded(values: Floats, digits: int) -> Floats:
    """A mean of 10.6 must not read 10.599999999999998, nor a last digit depend on the index."""
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def check_output(output: Path, *inputs: Source) -> None:
    paths = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise KNNError(f"The output, '{output}', is also an input. Choose another name.")
    if output.suffix.lower() in _NOT_CSV:
        raise KNNError(f"The output is CSV, but is named '{output.name}'. End its name in .csv.")


def _target_name(model: KNNModel) -> str:
    return model.target_name_ if isinstance(model.target_name_, str) else "target"


def _joined(flags: pd.DataFrame) -> np.ndarray:
    phrases, raised = np.full(len(flags), "", dtype=object), (flags != "").any(axis=1).to_numpy()
    phrases[raised] = ["; ".join(filter(None, row)) for row in flags[raised].to_numpy()]
    return phrases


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
