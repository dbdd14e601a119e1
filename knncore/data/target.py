"""Which column to predict, and whether it holds classes or amounts."""

from typing import Literal

import pandas as pd

from knncore.data.exclusions import reason_to_leave_out, words_of
from knncore.data.kinds import kind_of
from knncore.errors import KNNError
from knncore.limits import MAX_CLASSES

Task = Literal["classification", "regression"]

_CLASS_NAMES = ("label", "class", "species", "diagnosis", "digit")
_TARGET_NAMES = (
    *("target", "outcome", *_CLASS_NAMES, "survived", "churn", "exited", "attrition"),
    *("sentiment", "response", "quality", "price", "sale price"),
)


def guess_target(frame: pd.DataFrame) -> str:
    """The column with a name that targets often have, or else the last one that could be one."""
    if frame.shape[1] == 0:
        raise KNNError("The table has no columns. Choose another file.")
    names = {" ".join(words_of(name)): name for name in frame.columns}
    likely = [names[word] for word in _TARGET_NAMES if word in names]
    likely += [name for words, name in names.items() if words.endswith((" target", " label"))]
    if all(words.startswith("column ") for words in names):
        # Files without a header put their class last or first.
        ends = (frame.columns[-1], frame.columns[0])
        likely += [name for name in ends if infer_task(frame[name]) == "classification"]
    candidates = (*likely, *frame.columns[::-1])
    return next((name for name in candidates if _could_be_target(frame[name])), frame.columns[-1])


def infer_task(column: pd.Series) -> Task:
    """Labels are classes, and so are a few whole numbers that each come up often."""
    if kind_of(column) != "number":
        return "classification"
    values = pd.to_numeric(column.dropna())
    distinct = values.nunique()
    if distinct <= 2:
        return "classification"
    named_as_class = " ".join(words_of(column.name)) in _CLASS_NAMES
    few = distinct <= (MAX_CLASSES if named_as_class else 10) and len(values) >= 2 * distinct
    return "classification" if few and (values % 1 == 0).all() else "regression"


def _could_be_target(column: pd.Series) -> bool:
    kind = kind_of(column)
    if kind == "text" or column.isna().mean() > 0.5 or reason_to_leave_out(column, kind):
        return False
    return kind == "number" or 2 <= column.nunique() <= MAX_CLASSES
