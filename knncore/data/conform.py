"""Make new rows look like the rows that a model was trained on."""

from collections.abc import Hashable
from copy import deepcopy

import numpy as np
import pandas as pd
import pyarrow as pa

from knncore.data.columns import as_numbers, check_finite, without_code
from knncore.data.features import number_column
from knncore.data.numbers import unqualified
from knncore.data.schema import column_kinds
from knncore.data.table import MISSING_IN_LABELS, MISSING_IN_NUMBERS, Table, casefold, tidy
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError


def conform(rows: Table | pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """New rows with the columns, types and spellings of `like`, which is a Dataset's X.

    Columns are matched by name, whatever their order, case or padding, and others are ignored.
    The rows keep their order and their index. An unseen category stays a category of its own.
    """
    table = Table.of(rows)
    sources = _match(list(like.columns), list(table.frame.columns))
    codes, times = like.attrs.get("missing_codes", {}), like.attrs.get("times", {})
    frame, columns = table.frame.reset_index(drop=True), {}
    frame.attrs = {}
    for name, kind in column_kinds(like).items():
        column = frame[sources[name]]
        column.name = name
        if unit := like.attrs.get("units", {}).get(name):
            column = column.astype("str").str.strip().str.removesuffix(unit)
        if marks := like.attrs.get("missing_marks", {}).get(name):
            column = column.mask(column.astype("str").str.strip().isin(marks))
        if name in codes:
            column = without_code(column, codes[name], table.decimal)
        if kind in ("number", "date"):
            time = times.get(name, "month first" if kind == "date" else None)
            # Rows of a Dataset's X hold days since 1970, which would pass for a spreadsheet's.
            is_counted = name in table.frame.attrs.get("times", ()) and column.dtype.kind == "f"
            columns[name] = _numbers(column, None if is_counted else time, table.decimal)
        elif kind in ("category", "ordered"):
            columns[name] = _categories(column, like[name], table.decimal)
        else:
            text = column.astype("str").str.strip()
            columns[name] = text.mask(text.isin(MISSING_IN_LABELS))
    X = pd.DataFrame(columns).set_axis((rows.frame if isinstance(rows, Table) else rows).index)
    X.attrs = deepcopy(like.attrs)
    return X


def _match(wanted: list[Hashable], given: list[str]) -> dict[Hashable, str]:
    exact = set(given)
    spare: dict[str, list[str]] = {}
    for name in sorted(exact - {str(name) for name in wanted}):
        spare.setdefault(casefold(name), []).append(name)
    found = {n: [str(n)] if str(n) in exact else spare.get(casefold(n), []) for n in wanted}
    if missing := [name for name, sources in found.items() if not sources]:
        raise KNNError(
            f"The new rows lack {'the column' if len(missing) == 1 else 'the columns'} "
            f"{listed(missing, 20)}. They have {listed(given, 20)}. Add or rename what is missing."
        )
    for feature, sources in found.items():
        if len(sources) > 1:
            raise KNNError(f"{listed(sources)} could each be {quoted(feature)}. Keep one of them.")
    return {name: sources[0] for name, sources in found.items()}


def _numbers(column: pd.Series, time: str | None, decimal: str) -> pd.Series:
    numbers = number_column(column, time, decimal)
    if time:
        # A form gives such a column as the count of days or hours that the model knows.
        numbers = numbers.fillna(as_numbers(column, decimal))
    if column.dtype.kind not in "iuf" and numbers.hasnans:
        unread = column[numbers.isna()].dropna().astype("str").str.strip()
        if len(words := unread[~unread.str.lower().isin(MISSING_IN_NUMBERS)]):
            numbers = numbers.fillna(_qualified_numbers(words, decimal))
    check_finite(column.name, numbers)
    return numbers


def _qualified_numbers(words: pd.Series, decimal: str) -> pd.Series:
    bare = pd.Series(unqualified(pa.array(words)).to_pylist(), words.index)
    numbers = as_numbers(bare, decimal)
    if len(words := words[numbers.isna()]):
        raise KNNError(
            f"Column {quoted(words.name)} needs numbers, but row {words.index[0] + 1:,} holds "
            f"{quoted(words.iloc[0])}. Correct that cell, or empty it to have it filled."
        )
    return numbers


def _exact_numbers(labels: pd.Series, decimal: str) -> pd.Series:
    """Labels as numbers, but for those too long for a float to tell apart."""
    numbers = as_numbers(labels, decimal)
    return numbers.where(numbers.abs() < 2**53)


def _categories(column: pd.Series, trained: pd.Series, decimal: str) -> pd.Series:
    dtype = trained.astype("category").dtype
    known = dtype.categories
    codes, distinct = pd.factorize(column)
    written = pd.Series(distinct.tolist(), dtype=object)
    exact = {str(label): label for label in known}
    # A spelling that could be either of two labels, such as aA beside AA and Aa, is neither.
    folds = pd.Series(list(map(casefold, known)), dtype=object).drop_duplicates(keep=False)
    folded = {spelling: known[place] for place, spelling in folds.items()}
    # 1, 1.0 and "1" are one label, and so is a 007 that a spreadsheet has turned into 7.
    values = _exact_numbers(pd.Series(known), decimal).dropna()
    by_value = {value: known[place] for place, value in values.drop_duplicates(keep=False).items()}

    def spelled(cell: object, value: float) -> object:
        spellings = exact.get(str(cell)), exact.get(tidy(cell)), folded.get(casefold(cell))
        for label in (*spellings, by_value.get(value)):
            if label is not None:
                return label
        if tidy(cell) in MISSING_IN_LABELS | {"NA"}:
            return None
        if known.dtype.kind in "iuf" and np.isfinite(value):
            return int(value) if value.is_integer() else value
        if known.dtype.kind in "iuf" and casefold(cell) in MISSING_IN_NUMBERS:
            return None
        return folded.setdefault(casefold(cell), tidy(cell))

    labels = pd.Index(list(map(spelled, written, _exact_numbers(written, decimal))), dtype=object)
    unseen = labels.dropna().unique().difference(known, sort=False).tolist()
    categories = pd.Index([*known, *unseen]) if unseen else known
    places = np.append(categories.astype(object).get_indexer(labels), -1)[codes]
    ordered = dtype.ordered and not unseen
    return pd.Series(pd.Categorical.from_codes(places, categories, ordered), name=column.name)
