"""How a view that an earlier release stored keeps the meaning that it had."""

from typing import Any

import pandas as pd

from knn_explorer.state.settings import Settings
from knncore.data.exclusions import is_named_as_id, reason_to_leave_out
from knncore.data.identifiers import names_owners
from knncore.data.kinds import kind_of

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
        # Version 1 kept a column such as `speaker` as a feature.
        kind = kind_of(column) if name not in kinds and names_owners(column) else None
        if kind in ("number", "category") and not reason_to_leave_out(column, kind):
            kinds[name] = "category" if is_named_as_id(name) else kind
    return settings.changed(kinds=tuple(kinds.items())).stamped()
