"""A change of settings: what else gives way, so that nothing stale is left, and its name."""

from typing import Any

from knn_explorer.session.settings import DEFAULTS, GROUPS, READING, Settings
from knncore.data import BUILT_IN
from knncore.space.metrics import METRICS

_OF_THE_PICTURE = ("probe", "edits")
# These give a class by its position, which moves when the classes change.
_OF_THE_CLASSES = ("costs", "threshold", "positive_class")
# Feature weights stay, as the metric does, or going back would leave half of a tuned model.
_OF_THE_TARGET = (
    "task",
    "min_class_rows",
    "class_weight",
    "scoring",
    *_OF_THE_CLASSES,
)
_OF_THE_COLUMNS = (
    "target",
    "kinds",
    "orders",
    "missing_codes",
    "feature_weights",
    "fold_column",
    "axes",
    *_OF_THE_TARGET,
)
# What each change resets. An edit names a row, a class and a spot, so much can outdate it.
_RESETS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(READING, (*_OF_THE_COLUMNS, *_OF_THE_PICTURE)),
    **dict.fromkeys(("target", "task"), (*_OF_THE_TARGET, "axes", *_OF_THE_PICTURE)),
    **dict.fromkeys(("rows", "overlap", "drop_repeats"), ("edits",)),
    "min_class_rows": ("edits", *_OF_THE_CLASSES),
    "costs": ("threshold",),
    **dict.fromkeys(("axes", "kinds", "orders", "missing_codes"), _OF_THE_PICTURE),
    "seed": ("edits",),
}
_CARRIED_BETWEEN_BUILT_IN_SETS = ("k", "metric", "p", "scaling", "weights")
_WORDS = {
    "k": "K",
    "k_range": "the range of K",
    "odd_k": "the range of K",
    "kinds": "columns",
    "weights": "the neighbours' weights",
    "scoring": "the score",
    "text": "how texts are compared",
    "algorithm": "the search",
    "drop_repeats": "repeated rows",
    "min_class_rows": "rare classes",
}


def label_of(settings: Settings, changes: dict[str, Any]) -> str:
    """What a change is called after "Undo"."""
    moved = [n for n, value in changes.items() if n in GROUPS and value != getattr(settings, n)]
    names = dict.fromkeys(_WORDS.get(name, name.replace("_", " ")) for name in moved)
    return f"the change of {', '.join(list(names)[:3]) or 'settings'}"


def after_change(settings: Settings, changes: dict[str, Any]) -> Settings:
    moved = {n for n, value in changes.items() if n in GROUPS and value != getattr(settings, n)}
    stale = {name for cause in moved for name in _RESETS.get(cause, ())}
    return settings.changed(**{name: getattr(DEFAULTS, name) for name in stale} | changes)


def carried(leaving: Settings, data: str) -> dict[str, Any]:
    """Between built-in sets, the sidebar's choices come along. A file inherits none."""
    names = _CARRIED_BETWEEN_BUILT_IN_SETS if {data, leaving.data} <= BUILT_IN.keys() else ()
    # A specialised metric was chosen for one kind of table.
    is_specialised = leaving.metric in METRICS and METRICS[leaving.metric].is_specialised
    return {n: getattr(leaving, n) for n in names if n != "metric" or not is_specialised}
