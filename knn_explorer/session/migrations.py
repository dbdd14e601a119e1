"""How a view that an earlier release stored keeps the meaning that it had."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd

from knn_explorer.session.settings import USUAL_K, Settings
from knncore.data import BUILT_IN, EncodingError, Table
from knncore.data.exclusions import (
    default_reason,
    has_thin_labels,
    is_named_as_id,
    is_named_as_name,
    is_target_renamed,
    names_owners,
    reason_to_leave_out,
    words_of,
)
from knncore.data.kinds import holds_names, kind_of
from knncore.data.orders import own_order
from knncore.data.target import (
    CLASS_NAMES,
    could_be_target,
    find_target,
    guess_target,
    infer_task,
    is_repeated_labels,
)
from knncore.limits import MAX_CLASSES

VERSION = 3
MERGED_TABS: dict[tuple[str, str], dict[str, Any]] = {
    ("dimensions.part", "cube"): {"dimensions.part": "distances", "dimensions.cube": True},
    ("dimensions.part", "hubs"): {"dimensions.part": "intrinsic", "dimensions.hubs": True},
    ("evaluate.part", "file"): {"evaluate.part": "scores", "evaluate.rows": "file"},
    ("evaluate.part", "columns"): {"evaluate.part": "mistakes", "evaluate.by": "column"},
    ("evaluate.part", "calibration"): {"evaluate.part": "decision", "evaluate.calibration": True},
    ("bias.part", "redraws"): {"bias.part": "split", "bias.models": True},
    ("speed.part", "rows"): {},
    ("speed.part", "dimensions"): {"speed.question": "dimensions"},
    ("speed.part", "lsh"): {"speed.question": "lsh"},
    ("similar.part", "changes"): {"similar.changes": True},
    ("similar.part", "odd"): {"similar.part": "map"},
    ("similar.part", "duplicates"): {"similar.part": "matches"},
    ("data.part", "distributions"): {"data.part": "columns"},
    ("metrics.part", "scaling"): {"metrics.part": "learned"},
    ("metrics.part", "shapes"): {"metrics.part": "boundaries", "metrics.shapes": True},
    ("tune.part", "search"): {},
    ("tune.part", "hand"): {"tune.hand": True},
}
"""For a page's option and a value that it once had, the options that show that content now."""
NUMBERED_SCENES = {
    "1": ("The idea", "To label a new point, its K nearest known points vote. Click the picture."),
    "2": ("Too few neighbours", "At K=1 every stray point gets an island. That is overfitting."),
    "3": ("Too many neighbours", "Far-off points vote too, and detail is lost: underfitting."),
    "4": ("Two ways to measure", "Euclidean measures straight across, Manhattan along the axes."),
    "5": ("Units matter", "Unscaled, a column in the thousands all but decides who is near."),
    "6": ("Useless columns hurt", "Columns that say nothing still count, and drown those that do."),
    "7": ("A real table", "Each K predicts house values for districts that it hasn't seen."),
    "8": ("Learning what is near", "With a learned distance, the miss falls by about a third."),
}
"""Version 2's Tour showed other data, so a link's view needs the title and caption that it had."""
_TARGET_NAMES_IN_VERSION_1 = (
    "target", "outcome", "label", "class", "species", "diagnosis", "digit", "survived", "churn",
    "exited", "attrition", "sentiment", "response", "quality", "price", "sale price",
)  # fmt: skip


def with_defaults_of(version: int, values: dict[str, Any]) -> dict[str, Any]:
    """A stored view leaves out whatever was a default at the time."""
    if version < 2:
        values = {"validation": "folds", "missing_codes": {}, "picture": "alone"} | values
    if version < 3 and str(values.get("data", "toy")) not in BUILT_IN:
        values = {"k": USUAL_K} | values
    return values


def on_todays_tabs(values: dict[str, Any]) -> dict[str, Any]:
    """A view of a tab that was merged into another opens where its content went."""
    for (option, old), options in MERGED_TABS.items():
        if values.get(option) == old:
            values = {name: of for name, of in values.items() if name != option} | options
    return values


def with_released_encoding(settings: Settings, read: Callable[[Settings], Table]) -> Settings:
    """Earlier releases read any file that isn't Unicode as Windows-1252, so their views name its
    columns and order its labels that way."""
    with suppress(EncodingError):
        if settings.encoding is not None or not read(settings).encoding_sample:
            return settings
    with suppress(EncodingError):
        read(western := settings.changed(encoding="cp1252"))
        return western
    return settings


def with_guesses_of(version: int, settings: Settings, table: pd.DataFrame) -> Settings:
    """What that release would have made of the table, where this one would guess otherwise."""
    if version < 2:
        settings = _with_guesses_of_version_1(settings, table)
    return _with_guesses_of_version_2(settings, table) if version < 3 else settings


def _with_guesses_of_version_2(settings: Settings, table: pd.DataFrame) -> Settings:
    if settings.data in BUILT_IN:
        return settings
    if settings.task == "similarity":
        return _without_names(settings, table)
    # It would guess a postal code or a person, and kept a column of thinly shared labels.
    target, kinds = settings.target or guess_target(table, could_be_target), dict(settings.kinds)
    if settings.target is None and target != find_target(table):
        settings = settings.changed(target=target)
    for name, column in table.items():
        if name in kinds or name == target or kind_of(column) != "category":
            continue
        if has_thin_labels(column) and not default_reason(column, "category"):
            kinds[name] = "category"
    return settings.changed(kinds=tuple(kinds.items()))


def _without_names(settings: Settings, table: pd.DataFrame) -> Settings:
    """With no target it left names and titles out, unless nothing else was left."""
    kinds, has_others = dict(settings.kinds), False
    for name, column in table.items():
        kind = kinds.get(name) or kind_of(column)
        if name in kinds:
            has_others |= kind != "left_out"
            continue
        is_title = kind == "text" and is_named_as_name(name)
        was_left_out = is_title or default_reason(column, kind_of(column)) is not None
        has_others |= not was_left_out
        if is_title or (holds_names(column) and kind != "text"):
            kinds[name] = "left_out" if was_left_out else "category"
    return settings.changed(kinds=tuple(kinds.items())) if has_others else settings


def _with_guesses_of_version_1(settings: Settings, table: pd.DataFrame) -> Settings:
    # Speed timed generated points, whatever the table.
    timed = {"speed.data": "even", "speed.lsh_data": "clusters"}
    settings = settings.changed(**timed | dict(settings.options))
    kinds, target = dict(settings.kinds), table[settings.target or _target_in_version_1(table)]
    for name, column in table.items():
        # Version 1 kept a column such as `speaker` as a feature and a postal code as a number,
        # and gave no category an order.
        is_code = column.dtype.kind in "iuf" and kind_of(column) == "category"
        if name in kinds or not (is_code or names_owners(column) or own_order(column)):
            continue
        kind = "number" if is_code else kind_of(column)
        was_left_out = reason_to_leave_out(column, kind) or is_target_renamed(column, target)
        if kind in ("number", "category") and not was_left_out:
            kinds[name] = "category" if is_named_as_id(name) else kind
    if settings.data not in BUILT_IN:
        settings = settings.changed(target=target.name)
    if settings.task is None and (task := _task_in_version_1(target)) != infer_task(target):
        settings = settings.changed(task=task)
    return settings.changed(kinds=tuple(kinds.items()))


def _target_in_version_1(table: pd.DataFrame) -> str:
    """A column with a listed name, or else labels at either end, or else the last usable one."""
    names = {" ".join(words_of(name)): name for name in table.columns}
    likely = [names[words] for words in _TARGET_NAMES_IN_VERSION_1 if words in names]
    likely += [name for words, name in names.items() if words.endswith((" target", " label"))]
    first, last = table.iloc[:, 0], table.iloc[:, -1]
    if all(words.startswith("column ") for words in names):
        kept = (c for _, c in table.iloc[:, :2].items() if not reason_to_leave_out(c, kind_of(c)))
        ends = (last, next(kept, first))
        likely += [end.name for end in ends if _task_in_version_1(end) == "classification"]
    is_labels = first.dtype.kind not in "iuf" and kind_of(first) == "category"
    if is_labels and last.isna().mean() > 0.1 and first.notna().all() and could_be_target(first):
        likely.append(first.name)
    tests = (
        (likely, _was_usable),
        (likely, is_repeated_labels),
        (table.columns[::-1], _was_usable),
    )
    return next((n for among, passes in tests for n in among if passes(table[n])), last.name)


def _was_usable(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return could_be_target(column)
    return column.isna().mean() <= 0.5 and not reason_to_leave_out(column, "number")


def _task_in_version_1(target: pd.Series) -> str:
    """Any whole numbers named like a class were classes, and postal codes were numbers."""
    if target.dtype.kind not in "iuf":
        return infer_task(target)
    values = target.dropna().astype(float).rename(None)
    is_named = " ".join(words_of(target.name)) in CLASS_NAMES and (values % 1 == 0).all()
    if is_named and values.nunique() <= min(MAX_CLASSES, len(values) / 2):
        return "classification"
    return infer_task(values)
