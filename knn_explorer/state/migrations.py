"""How a view that an earlier release stored keeps the meaning that it had."""

from typing import Any

import pandas as pd

from knn_explorer.state.settings import Settings
from knncore.data.exclusions import is_named_as_id, reason_to_leave_out, words_of
from knncore.data.identifiers import names_owners
from knncore.data.kinds import kind_of
from knncore.data.target import CLASS_NAMES, guess_target, infer_task
from knncore.limits import MAX_CLASSES

VERSION = 2


def with_defaults_of(version: int, values: dict[str, Any]) -> dict[str, Any]:
    """A stored view leaves out whatever was a default at the time."""
    return {"validation": "folds", "missing_codes": {}, **values} if version == 1 else values


def with_guesses_of(version: int, settings: Settings, table: pd.DataFrame) -> Settings:
    """What that release would have made of the table, where this one would guess otherwise."""
    if version > 1:
        return settings
    kinds = dict(settings.kinds)
    for name, column in table.items():
        # Version 1 kept a column such as `speaker` as a feature, and a postal code as a number.
        is_code = column.dtype.kind in "iuf" and kind_of(column) == "category"
        if name in kinds or not (is_code or names_owners(column)):
            continue
        kind = "number" if is_code else kind_of(column)
        if kind in ("number", "category") and not reason_to_leave_out(column, kind):
            kinds[name] = "category" if is_named_as_id(name) else kind
    target = table[settings.target or guess_target(table)]
    if settings.task is None and (task := _task_in_version_1(target)) != infer_task(target):
        settings = settings.changed(task=task)
    return settings.changed(kinds=tuple(kinds.items())).stamped()


def _task_in_version_1(target: pd.Series) -> str:
    """Any whole numbers named like a class were classes, and postal codes were numbers."""
    if target.dtype.kind not in "iuf":
        return infer_task(target)
    values = target.dropna().astype(float).rename(None)
    is_named = " ".join(words_of(target.name)) in CLASS_NAMES and (values % 1 == 0).all()
    if is_named and values.nunique() <= min(MAX_CLASSES, len(values) / 2):
        return "classification"
    return infer_task(values)
