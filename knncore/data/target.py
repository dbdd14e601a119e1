"""Which column to predict, and whether the task is classification or regression."""

from collections.abc import Callable, Iterator
from typing import Literal

import pandas as pd

from knncore.data.exclusions import names_owners, reason_to_leave_out, words_of
from knncore.data.kinds import POSTAL_NAME, kind_of
from knncore.data.table import YES_AND_NO
from knncore.errors import KNNError
from knncore.limits import MAX_CLASSES

Task = Literal["classification", "regression", "similarity"]
Usable = Callable[[pd.Series], bool]

CLASS_NAMES = ("label", "class", "species", "diagnosis", "digit")
_ROLES = ("target", "outcome", "label")
_EVENTS = {
    "survived", "died", "death", "churn", "churned", "exited", "attrition", "default", "defaulted",
    "fraud", "spam", "approved", "admitted", "purchase", "purchased", "subscribed", "deposit",
    "converted", "clicked", "readmitted",
}  # fmt: skip
_USUAL_NAMES = {
    *CLASS_NAMES, "sentiment", "response", "quality", "price", "sale price", "sales", "survived",
    "churn", "exited", "attrition",
}  # fmt: skip
_AMOUNTS = {"price", "value", "salary", "wage", "revenue", "profit", "cost", "charges", "yield"}
# These say who, where or when, which is known before any outcome.
_CIRCUMSTANCES = {
    "sex", "gender", "age", "race", "origin", "country", "region", "state", "city", "location",
    "latitude", "longitude", "year", "season", "month", "weekday", "day", "hour",
}  # fmt: skip
_NAMED = 50
_MANY_NUMBERS = 8


def could_be_target(column: pd.Series) -> bool:
    kind = kind_of(column)
    if kind == "text" or column.isna().mean() > 0.5 or reason_to_leave_out(column, kind):
        return False
    return kind == "number" or 2 <= column.nunique() <= MAX_CLASSES


def could_be_guessed(column: pd.Series) -> bool:
    """Whose a row is, or its postal code, can be the target, but only if it is named."""
    is_known_first = POSTAL_NAME.search(str(column.name)) or names_owners(column)
    return not is_known_first and could_be_target(column)


def guess_target(frame: pd.DataFrame, is_usable: Usable = could_be_guessed) -> str:
    """The likeliest target among the usable columns, or the last column if there is none."""
    found = find_target(frame, is_usable)
    return frame.columns[-1] if found is None else found


def find_target(frame: pd.DataFrame, is_usable: Usable = could_be_guessed) -> str | None:
    if frame.shape[1] == 0:
        raise KNNError("The table has no columns. Choose another file.")
    points = _points(frame, is_usable)
    named = [name for name in points if points[name] >= _NAMED]
    # A column that is plainly meant as the target is taken even with one class or too many, so
    # that the refusal says so. Predicting some other column in its place would mislead.
    tests = ((named, is_usable), (named, is_repeated_labels), (points, is_usable))
    found = (name for names, passes in tests for name in names if passes(frame[name]))
    return next(found, None)


def likely_targets(frame: pd.DataFrame) -> Iterator[str]:
    """The columns that could be the target, the likeliest first."""
    return (name for name in _points(frame, could_be_guessed) if could_be_guessed(frame[name]))


def _points(frame: pd.DataFrame, is_usable: Usable) -> dict[str, int]:
    """Each column's points for its name and its place, the most first. Ties go to the later."""
    has_x = any(words_of(name) == ["x"] for name in frame.columns)
    points = {name: _for_name(frame[name], has_x) for name in frame.columns[::-1]}
    for name, gained in _for_place(frame, is_usable):
        points[name] += gained
    return dict(sorted(points.items(), key=lambda item: -item[1]))


def _for_name(column: pd.Series, has_x: bool) -> int:
    words = words_of(column.name) or [""]
    name = " ".join(words)
    if words[-1] in _ROLES or (name == "y" and not has_x):
        return 150 if name == "target" else 120 if name in (*_ROLES, "y") else 55
    event = words[1:] if words[0] in ("is", "has") else words
    if _EVENTS & {*event[:1]} and column.nunique() == 2:
        # A default may be an earlier one, so it gives way to a class in the last place.
        return 90 if len(event) == 1 and event != ["default"] else 68
    if name in _USUAL_NAMES:
        return 65 if name in CLASS_NAMES else _NAMED
    if words[-1] in _AMOUNTS and column.dtype.kind in "iuf":
        return 8
    return -15 if name in _CIRCUMSTANCES else 0


def _for_place(frame: pd.DataFrame, is_usable: Usable) -> Iterator[tuple[str, int]]:
    """Targets come last, or else first but for an ID."""
    first, last = (
        next((frame[name] for name in names if is_usable(frame[name])), None)
        for names in (frame.columns, frame.columns[::-1])
    )
    if first is None or last is None:
        return
    yield from ((first.name, 7), (last.name, 20))
    ends_in_classes = infer_task(last) == "classification"
    at = frame.columns.get_loc(last.name)
    if ends_in_classes and at > 1 and not _is_yes_or_no(last):
        # An amount stays the target when a category is added after it.
        before = frame.iloc[:, at - 1]
        is_amount = _AMOUNTS & {*words_of(before.name)[-1:]} and infer_task(before) == "regression"
        yield before.name, 15 if is_amount else 0
    if infer_task(first) == "classification":
        is_labels = kind_of(first) == "category"
        numbers = sum(dtype.kind in "iuf" for dtype in frame.dtypes)
        signs = (
            words_of(first.name) in (["type"], ["category"], ["kind"]) and not _is_yes_or_no(last),
            not ends_in_classes and all(str(name).startswith("column ") for name in frame.columns),
            not ends_in_classes
            and numbers >= max(_MANY_NUMBERS, 0.8 * frame.shape[1])
            and (is_labels or first.is_monotonic_increasing),
            # A last column with many missing values is a feature.
            is_labels and last.isna().mean() > 0.1 and first.notna().all(),
        )
        yield first.name, 18 if any(signs) else 0


def _is_yes_or_no(column: pd.Series) -> bool:
    words = {str(value).lower().removesuffix(".0") for value in column.dropna().unique()[:3]}
    return any(words == set(pair) for pair in YES_AND_NO)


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


def is_repeated_labels(column: pd.Series) -> bool:
    return column.isna().mean() <= 0.5 and 2 * column.nunique() <= len(column)
