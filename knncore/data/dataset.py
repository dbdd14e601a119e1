"""A table made ready to learn from: typed features, a target and a task."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from knncore.arrays import Floats
from knncore.caching import cached_property
from knncore.data.columns import as_categories, as_classes, as_numbers, check_finite, without_code
from knncore.data.dates import ambiguous_dates_note, is_date
from knncore.data.exclusions import (
    CHOICE,
    DATE,
    ID,
    MANY_LABELS,
    NAMES,
    OWNER,
    ROW_NUMBER,
    choose_features,
    is_named_as_id,
    is_named_as_name,
    looks_like_codes,
)
from knncore.data.formats import PLAIN, ColumnFormat, TableFormat, unreadable
from knncore.data.generated import Truth
from knncore.data.kinds import Kind, holds_names
from knncore.data.missing_codes import find_missing_codes
from knncore.data.orders import as_ordered
from knncore.data.schema import Schema, as_pandas, column_kinds
from knncore.data.table import Table, as_strings, casefold, tidy
from knncore.data.target import Task, find_target, infer_task
from knncore.data.wording import counted, listed, quoted
from knncore.errors import KNNError, require_choice
from knncore.limits import MAX_CLASSES, check_shape

MIN_ROWS = 4


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and a target. Both are indexed by the rows' positions in `table`."""

    X: pd.DataFrame
    """Numbers as float64, categories as `category`, text as str, and dates as float64 days since
    1970. It carries its `format`, so a model that is fitted on it reads new rows as these were."""
    y: pd.Series | Any
    """None for the task "similarity". As with typeshed's `MaybeNone`, the annotation asks for no
    check: code that needs a target is reached only where `has_target`."""
    task: Task
    table: Table
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each column that is not a feature."""
    notes: tuple[str, ...] = ()
    dropped_rows: int = 0
    """How many of the table's rows are not here. The notes say why."""
    truth: Truth | None = None
    """What a generated set was drawn from."""
    original: "Dataset | None" = None
    """What it was `corrected` from. Its headline and its intervals' widths are that one's."""

    @property
    def has_target(self) -> bool:
        return self.y is not None

    @property
    def target(self) -> str | None:
        """The name of the column to predict, if there is one."""
        return self.y.name if self.has_target else None

    @cached_property
    def schema(self) -> Schema:
        """Reads new rows as X's were."""
        return Schema.of(self.X)

    @cached_property
    def measured(self) -> dict[Hashable, Any]:
        """What higher layers have worked out of these rows. It travels with them in a pickle."""
        return {}

    @property
    def format(self) -> TableFormat:
        """How the table's cells were written: its units, missing codes, dates and layout."""
        return TableFormat.of(self.X)

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each feature."""
        return cast(dict[str, Kind], column_kinds(self.X))

    @property
    def orders(self) -> dict[str, list[Any]]:
        """The labels of each ordered feature, from lowest to highest."""
        ordered = (name for name, kind in self.kinds.items() if kind == "ordered")
        return {name: self.X[name].cat.categories.tolist() for name in ordered}

    @property
    def missing_codes(self) -> dict[str, Any]:
        """The value that was read as missing in each column that has one, the target included."""
        codes = ((str(name), each.missing_code) for name, each in self.format.columns.items())
        return {name: code for name, code in codes if code is not None}

    def corrected(self, targets: Mapping[int, Any]) -> "Dataset":
        """With other targets for some rows, to fit a model on.

        Parameters
        ----------
        targets : dict
            For a row's position in `table`, one of the classes or a number. None drops the row.
        """
        if not self.has_target:
            raise KNNError("The data has no target to correct. Make the Dataset with one.")
        if absent := [row for row in targets if row not in self.y.index]:
            raise KNNError(f"The data has no row {listed(absent)}. Rows count from 0.")
        given = {row: target for row, target in targets.items() if target is not None}
        y, frame, rows = self.y.copy(), self.table.frame.copy(deep=False), list(given)
        cells = frame[self.target].copy()
        if self.task == "classification":
            examples = {label: row for row, label in y.drop_duplicates().items()}
            if unknown := [label for label in given.values() if label not in examples]:
                raise KNNError(f"No row is {listed(unknown)}. Choose one of {listed(examples)}.")
            like = [examples[label] for label in given.values()]
            y.loc[rows], cells.loc[rows] = y.loc[like].to_numpy(), cells.loc[like].to_numpy()
        elif given:
            numbers = as_numbers(pd.Series(given, name=self.target), ".")
            if numbers.hasnans:
                raise KNNError(f"Regression needs a number for row {numbers.isna().idxmax()}.")
            check_finite(self.target, numbers)
            y.loc[rows], is_text = numbers, cells.dtype.kind not in "iuf"
            cells = cells.astype("str" if is_text else float)
            cells.loc[rows] = (
                as_strings(numbers, self.table.decimal).tolist() if is_text else numbers
            )
        frame[self.target] = cells
        is_kept = ~y.index.isin(list(targets.keys() - given.keys()))
        _check_target(y[is_kept], self.task)
        return replace(
            self,
            X=self.X[is_kept],
            y=y[is_kept],
            table=replace(self.table, frame=frame),
            dropped_rows=self.dropped_rows + int((~is_kept).sum()),
            original=self.original or self,
        )

    @classmethod
    def from_table(
        cls,
        table: Any,
        target: str | None = None,
        task: str | None = None,
        kinds: Mapping[str, str] | None = None,
        missing_codes: Mapping[str, Any] | None = None,
        drop_repeats: bool = False,
        min_class_rows: int = 0,
        orders: Mapping[str, Sequence[Any]] | None = None,
    ) -> "Dataset":
        """Pick the target and the features, guessing whatever is not given.

        Parameters
        ----------
        table : Table, or a pandas, polars or Arrow frame
        target : str, optional
        task : {"classification", "regression", "similarity"}, optional
            "similarity" takes no target, so that any column may be a feature. It is the guess for
            a table of names or addresses in which no column could be a target.
        kinds : dict, optional
            Sets columns to "number", "category", "ordered", "date", "text" or "left_out".
        missing_codes : dict, optional
            Each column's value that means missing. None reads the unmistakable ones, and {} none.
        drop_repeats : bool
            Keeps the first of the rows that agree in the target and every feature.
        min_class_rows : int
            Drops the classes with fewer rows.
        orders : dict, optional
            Each ordered column's labels, from lowest to highest.
        """
        table = Table.of(as_pandas(table))
        frame, given = table.frame.copy(deep=False), TableFormat.of(table.frame).columns
        frame.attrs = {}
        check_shape(*frame.shape)
        _check_rows(len(frame), "The table has")
        if (target := _target(table, target, task)) is None:
            task = "similarity"
        chosen = {_column(frame, n, "A column in kinds"): k for n, k in (kinds or {}).items()}
        orders = {_column(frame, n, "A column in orders"): of for n, of in (orders or {}).items()}
        chosen = dict.fromkeys(orders, "ordered") | chosen
        for name, kind in chosen.items():
            require_choice(f"The kind of {quoted(name)}", kind, (*get_args(Kind), "left_out"))
        if missing_codes is None:
            missing_codes = _certain_codes(frame, target, task, chosen)
        codes = {
            _column(frame, name, "A column in missing_codes"): code
            for name, code in missing_codes.items()
        }
        notes = _blank_codes(frame, codes, table.decimal)

        y = None
        if target is not None:
            y = frame.pop(target)
            task = task or infer_task(y)
            if unlabelled := int(y.isna().sum()):
                notes.append(f"Dropped {counted(unlabelled, 'row')} with no {quoted(target)}.")
            y = _typed_target(y.dropna(), task, table.decimal)

        # Judged on all rows, so that dropping some never hides a row number.
        text = {tidy(name) for name, each in given.items() if each.kind == "text"}
        names = _names_and_addresses(frame, chosen) if y is None else {}
        features, left_out = choose_features(
            frame, None if y is None else y.reindex(frame.index), names | chosen, text
        )
        labelled = frame if y is None or len(y) == len(frame) else frame.loc[y.index]
        X = typed_columns(labelled, features, _format(table, codes, names), orders, notes)
        for name in (name for name, reason in left_out.items() if reason == DATE):
            notes += _order_note(PLAIN.with_times(frame[name]), frame[name])
        if drop_repeats:
            repeated = pd.concat([X, y], axis=1).duplicated()
            X = X[~repeated]
            notes.append(f"Dropped {counted(int(repeated.sum()), 'repeated row')}.")
        if y is not None:
            y = y.loc[X.index] if drop_repeats else y
            if task == "classification":
                X, y = _without_small_classes(X, y, min_class_rows, notes)
            _check_target(y, task)
        dropped = len(table.frame) - len(X)
        return cls(X, y, cast(Task, task), table, left_out, tuple(notes), dropped)


def naming_columns(data: Dataset) -> list[str]:
    """The names, and the IDs that are left out of the distance, the most telling first.

    They are columns of `data.table.frame`, whose rows `data.X.index` gives by position.
    """
    ranks = {}
    spelled = {name: NAMES for name in data.X if data.format[name].is_name}
    for name, reason in (spelled | data.left_out).items():
        column = data.table.frame[name]
        is_words = column.dtype.kind == "O"
        is_chosen_name = reason == CHOICE and is_words and 2 * column.nunique() > len(column)
        if (reason in (NAMES, MANY_LABELS, OWNER, ID, ROW_NUMBER) or is_chosen_name) and (
            2 * column.count() > len(column)
        ):
            is_code = not is_words or reason == ID
            is_name = is_words and is_named_as_name(name)
            ranks[name] = (not is_name, is_code, not is_name and looks_like_codes(column))
    return sorted(ranks, key=ranks.__getitem__)


def typed_columns(
    frame: pd.DataFrame,
    kinds: Mapping[str, str],
    given: TableFormat,
    orders: Mapping[str, Sequence[Any]],
    notes: list[str],
) -> pd.DataFrame:
    """Columns as a model takes them, carrying their format. What that changed goes to `notes`."""
    columns, formats = {}, dict(given.columns)
    for name, kind in kinds.items():
        column = frame[name]
        if kind == "category":
            columns[name] = as_categories(column)
        elif kind == "ordered":
            columns[name] = as_ordered(column, orders.get(name))
            notes.append(f"{quoted(name)} is ordered: {listed(columns[name].cat.categories, 7)}.")
        elif kind == "text":
            columns[name], formats[name] = column.astype("str"), replace(given[name], kind="text")
        else:
            spelling = formats[name] = _number_format(column, kind, given[name], notes)
            numbers = spelling.numbers(column, given.decimal)
            columns[name] = pd.Series(numbers, frame.index, name=name)
            notes += _lost_cells(column, numbers)
            check_finite(name, columns[name])
    return replace(given, columns=formats).attach(pd.DataFrame(columns, index=frame.index))


def _names_and_addresses(frame: pd.DataFrame, chosen: Mapping[str, str]) -> dict[str, str]:
    """With no target, these are text. To predict from, they would only tell rows apart."""
    return {
        name: "text"
        for name, column in frame.items()
        if chosen.get(name, "text") == "text" and holds_names(column)
        if not (is_date(column) or is_named_as_id(name))
    }


def _format(table: Table, codes: Mapping[str, Any], names: Collection[str]) -> TableFormat:
    plain = {name: code.item() if hasattr(code, "item") else code for name, code in codes.items()}
    columns: dict[Hashable, ColumnFormat] = {
        name: ColumnFormat(
            is_name=name in names,
            unit=table.units.get(name),
            missing_marks=tuple(table.missing_marks.get(name, ())),
            missing_code=plain.get(name),
        )
        for name in (*codes, *names, *table.units, *table.missing_marks)
    }
    return TableFormat(columns, tuple(table.frame.columns), table.separator, table.decimal)


def _number_format(
    column: pd.Series, kind: str, given: ColumnFormat, notes: list[str]
) -> ColumnFormat:
    """For a number or a date, either of which may be written as a date."""
    name, found = quoted(column.name), given.with_times(column)
    if kind == "date" and found.time != "date":
        raise KNNError(
            f"Column {name} is set to date, but holds "
            f"{listed(column.dropna().unique()[:3]) or 'nothing'}. Choose another kind, or "
            "write the dates as year-month-day."
        )
    if found.time == "clock":
        notes.append(f"{name} counts hours since midnight.")
    elif found.time == "date":
        reading = "counts days since the start of 1970"
        if kind == "date":
            found, reading = replace(found, kind="date"), "is compared by its trend and cycles"
        ambiguous = _order_note(found, column)
        if found.day_first is not None or ambiguous:
            reading += f", its dates read {'day' if found.day_first else 'month'} first"
        notes += [f"{name} {reading}.", *ambiguous]
    return found


def _order_note(spelling: ColumnFormat, column: pd.Series) -> list[str]:
    cells = spelling.ambiguous(column)
    return [] if cells is None else [ambiguous_dates_note(column.name, column[cells].iloc[0])]


def _lost_cells(written: pd.Series, numbers: Floats) -> list[str]:
    if written.dtype.kind in "iuf" or (lost := written[unreadable(written, numbers)]).empty:
        return []
    if np.isnan(numbers).all():
        raise KNNError(
            f"Column {quoted(written.name)} is set to number, but holds "
            f"{listed(lost.unique(), 3)}. Set it to category or text, or leave it out."
        )
    return [
        f"In {quoted(written.name)}, read {counted(len(lost), 'cell')} with no number as missing: "
        f"{listed(lost.unique())}."
    ]


def _target(table: Table, target: str | None, task: str | None) -> str | None:
    if task is not None:
        require_choice("task", task, get_args(Task))
    if task == "similarity":
        if target is not None:
            raise KNNError(
                f"The task 'similarity' takes no target, but the target is {quoted(target)}. "
                "Leave one of the two out."
            )
        return None
    if target is None:
        frame = table.frame.drop(columns=list(table.index_columns))
        target = find_target(frame)
        if target is None and task is None and _names_and_addresses(frame, {}):
            return None
        target = frame.columns[-1] if target is None else target
    return _column(table.frame, target, "The target")


def _without_small_classes(
    X: pd.DataFrame, y: pd.Series, fewest: int, notes: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    sizes = y.value_counts()
    rare = sizes[sizes < fewest]
    if rare.empty:
        return X, y
    notes.append(
        f"Dropped {counted(int(rare.sum()), 'row')} of classes with fewer than "
        f"{fewest:,} rows: {listed(rare.index)}."
    )
    kept = ~y.isin(rare.index)
    return X[kept], y[kept]


def _column(frame: pd.DataFrame, name: object, role: str) -> str:
    names: Iterable[str] = frame.columns
    found = [n for n in names if n == str(name)] or [
        n for n in names if casefold(n) == casefold(name)
    ]
    if len(found) != 1:
        raise KNNError(
            f"{role} is {quoted(name)}, but the table has no such column. "
            f"Choose one of: {listed(names, 20)}."
        )
    return found[0]


def _certain_codes(
    frame: pd.DataFrame, target: str | None, task: str | None, chosen: Mapping[str, str]
) -> dict[str, float]:
    numbers = [name for name in frame if name == target or chosen.get(name, "number") == "number"]
    is_regression = (task or infer_task(frame[target])) == "regression"
    found = find_missing_codes(frame[numbers], target if is_regression else None)
    # Among classes, a small negative number such as -1 is a label like any other.
    if not is_regression and target in found and found[target].value > -99:
        del found[target]
    return {name: code.value for name, code in found.items() if code.is_certain}


def _blank_codes(frame: pd.DataFrame, codes: Mapping[str, Any], decimal: str) -> list[str]:
    """Make each code a missing value, in place. Returns one note for each code."""
    cells: dict[str, dict[str, int]] = {}
    for name, code in codes.items():
        before = frame[name].count()
        frame[name] = without_code(frame[name], code, decimal)
        shown = f"{code:.10g}" if isinstance(code, float) else str(code)
        cells.setdefault(shown, {})[name] = int(before - frame[name].count())
    return [
        f"Read {shown} in {listed(counts)} as missing: {counted(sum(counts.values()), 'cell')}."
        for shown, counts in cells.items()
    ]


def _typed_target(y: pd.Series, task: str, decimal: str) -> pd.Series:
    _check_rows(len(y), f"{quoted(y.name)} has a value in")
    if y.dtype.kind == "f":
        check_finite(y.name, y)
    if task == "classification":
        return as_classes(y)
    numbers = as_numbers(y, decimal)
    if len(words := y[numbers.isna()]):
        raise KNNError(
            f"Regression needs numbers, but {quoted(y.name)} holds {quoted(words.iloc[0])} in row "
            f"{words.index[0] + 1:,}. Choose classification, or another target."
        )
    check_finite(y.name, numbers)
    return numbers


def _check_rows(rows: int, subject: str) -> None:
    if rows < MIN_ROWS:
        raise KNNError(
            f"{subject} {counted(rows, 'row')}, which is too few to learn from and test on. "
            f"Use data with at least {MIN_ROWS} rows."
        )


def _check_target(y: pd.Series, task: str | None) -> None:
    _check_rows(len(y), "Dropping rows leaves")
    distinct = y.nunique()
    if distinct == 1:
        raise KNNError(
            f"{quoted(y.name)} has only one {'class' if task == 'classification' else 'value'}, "
            f"{quoted(y.iloc[0])}, so there is nothing to predict. Choose another target."
        )
    if task == "classification" and distinct > MAX_CLASSES:
        raise KNNError(
            f"{quoted(y.name)} has {distinct:,} classes, and the limit is {MAX_CLASSES}. "
            "Choose another target, or regression if it holds measurements."
        )
