"""Which column to predict, and whether the task is classification or regression."""

from itertools import chain
from typing import Literal

import pandas as pd

from knncore.data.exclusions import reason_to_leave_out, words_of
from knncore.data.kinds import kind_of
from knncore.errors import KNNError
from knncore.limits import MAX_CLASSES

Task = Literal["classification", "regression"]

CLASS_NAMES = ("label", "class", "species", "diagnosis", "digit")
_TARGET_NAMES = (
    *("target", "outcome", *CLASS_NAMES, "survived", "churn", "exited", "attrition"),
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
        # Files without a header put their class last, or first but for an ID.
        first = next(
            (
                name
                for name in frame.columns[:2]
                if not reason_to_leave_out(frame[name], kind_of(frame[name]))
            ),
            frame.columns[0],
        )
        ends = (frame.columns[-1], first)
        likely += [name for name in ends if infer_task(frame[name]) == "classification"]
    head, tail = frame.iloc[:, 0], frame.iloc[:, -1]
    # A last column with many missing values is a feature, if the first holds complete labels.
    if tail.isna().mean() > 0.1 and head.notna().all() and kind_of(head) == "category":
        likely += [head.name] * _could_be_target(head)
    # A column that is plainly meant as the target is taken even with one class or too many, so
    # that the refusal says so. Predicting some other column in its place would mislead.
    meant = (name for name in likely if _is_repeated_labels(frame[name]))
    usable = (name for name in frame.columns[::-1] if _could_be_target(frame[name]))
    candidates = chain((name for name in likely if _could_be_target(frame[name])), meant, usable)
    return next(candidates, frame.columns[-1])


def infer_task(column: pd.Series) -> Task:
    """Classification for labels and for a few whole numbers that repeat; else regression."""
    if kind_of(column) != "number":
        return "classification"
    values = pd.to_numeric(column.dropna())
    distinct = values.nunique()
    if distinct <= 2:
        return "classification"
    if (values % 1 != 0).any():
        return "regression"
    few = distinct <= 10 and len(values) >= 2 * distinct
    if not few and distinct <= MAX_CLASSES and " ".join(words_of(column.name)) in CLASS_NAMES:
        # Many collections call every target "class". Real classes are well filled, or of one size.
        sizes = values.value_counts()
        few = sizes.mean() >= 5 or sizes.min() == sizes.max() > 1
    return "classification" if few else "regression"


def _is_repeated_labels(column: pd.Series) -> bool:
    return column.isna().mean() <= 0.5 and 2 * column.nunique() <= len(column)


def _could_be_target(column: pd.Series) -> bool:
    kind = kind_of(column)
    if kind == "text" or column.isna().mean() > 0.5 or reason_to_leave_out(column, kind):
        return False
    return kind == "number" or 2 <= column.nunique() <= MAX_CLASSES
