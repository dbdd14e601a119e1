"""The settings that name classes. A link to an upload holds no labels, so they use positions."""

from typing import Any

import numpy as np

from knn_explorer.state.settings import Settings
from knncore import Dataset


def class_labels(data: Dataset, own_rows: int) -> tuple[Any, ...]:
    """The table's classes in label order, and then any that only added rows have, so that adding
    a row moves no class. `own_rows` counts the table's rows. Empty for regression."""
    if data.task != "classification":
        return ()
    first_added = data.y.index.searchsorted(own_rows)
    parts = (data.y.iloc[:first_added], data.y.iloc[first_added:])
    own, added = (sorted(np.asarray(part.unique()).tolist()) for part in parts)
    return tuple(dict.fromkeys([*own, *added]))


def within_classes(settings: Settings, count: int) -> Settings:
    """Without costs, a threshold or a chosen class that `count` classes have no use for."""
    threshold, positive = settings.threshold, settings.positive_class
    return settings.changed(
        costs=tuple(
            each for each in settings.costs if max(each[:2]) < count and each[0] != each[1]
        ),
        threshold=threshold if count == 2 else None,
        positive_class=positive if positive is not None and positive < count else None,
    )
