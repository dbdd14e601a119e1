"""The kinds of a frame's columns."""

from collections.abc import Hashable

import pandas as pd
from pandas.api import types

from knncore.data.dates import has_date_type
from knncore.data.kinds import Kind, kind_of
from knncore.data.wording import quoted
from knncore.errors import KNNError


def column_kinds(X: pd.DataFrame) -> dict[Hashable, Kind]:
    """The kind of every column, whatever the order of the rows.

    The `category` dtype and booleans are categories, and the dtype says whether they are ordered.
    Datetimes are dates, as are the counts of days that `X.attrs["dates"]` names. The columns that
    `X.attrs["text"]` names are text. Other strings are numbers if each is a plain one, text if
    they read as prose, and otherwise categories.
    """
    text, dates = set(X.attrs.get("text", ())), set(X.attrs.get("dates", ()))
    kinds: dict[Hashable, Kind] = {}
    for place, (name, dtype) in enumerate(X.dtypes.items()):
        if dtype.kind in "iuf":
            kind: Kind | None = "date" if name in dates else "number"
        elif isinstance(dtype, pd.CategoricalDtype):
            kind = "ordered" if dtype.ordered else "category"
        elif name in text:
            kind = "text"
        else:
            column = X.iloc[:, place]
            kind = "date" if has_date_type(column) else kind_of(column)
        if kind is None:
            raise KNNError(
                f"Column {quoted(name)} holds {types.infer_dtype(X.iloc[:, place])} values, which "
                "have no distance. Turn it into numbers or labels, or leave it out."
            )
        kinds[name] = kind
    return kinds
