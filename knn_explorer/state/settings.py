"""The one frozen description of a view: the data, the model, the validation and the picture.

The sidebar, the link, the settings file, the cache key, the report and the script all come from
it. A field's name and stored form are part of the link format, and so is its default.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from knn_explorer.state import codecs
from knn_explorer.state.codecs import Form
from knncore import KNNClassifier, KNNRegressor, Validation
from knncore.evaluation.scores import SCORES
from knncore.evaluation.validation import METHODS
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel
from knncore.predict.params import AGGREGATES, TIE_BREAKS
from knncore.predict.weighting import KERNELS
from knncore.search import ALGORITHMS
from knncore.space.metrics import METRICS
from knncore.space.scaling import SCALINGS
from knncore.studies.boundary.edits import Edit

AUTO = "auto"
"""Left to the data. A workspace's settings hold what that came to."""
UPLOAD = "upload"
MAX_EDITS = 60
MAX_GENERATED_ROWS = 20_000


@dataclass(frozen=True)
class Tuned:
    """The settings were picked by their scores on this data, by the page `by`.

    `held_out` is their score on rows that had no part in the pick.
    """

    by: str
    scoring: str
    held_out: float
    error: float


def _setting(group: str, default: Any, form: Form) -> Any:
    return field(default=default, metadata={"group": group, "form": form})


_NUMBER = codecs.number(-1e150, 1e150)
_SPOT = codecs.listed(_NUMBER, 2, 2)
_K = codecs.whole(1, MAX_K)
_KINDS = codecs.choice("number", "category", "text", "left_out")
_EDIT = codecs.record(
    Edit,
    action=codecs.choice("add", "remove", "relabel"),
    row=codecs.whole(0, 2**31),
    value=_NUMBER,
    spot=_SPOT,
)
_TUNED = codecs.record(
    Tuned,
    by=codecs.choice("tune", "choose-k", "metrics"),
    scoring=codecs.choice(*SCORES),
    held_out=_NUMBER,
    error=_NUMBER,
)


@dataclass(frozen=True)
class Settings:
    # Which table. `data` is a built-in set's name, or "upload" with the file's fingerprint.
    data: str = _setting("table", "toy", codecs.text())
    file: str | None = _setting("table", None, codecs.text())
    rows: int | None = _setting("table", None, codecs.whole(20, MAX_GENERATED_ROWS))
    overlap: float | None = _setting("table", None, codecs.number(0, 1))
    seed: int = _setting("table", 0, codecs.whole(0, 2**31))
    sheet: str | None = _setting("table", None, codecs.text())
    encoding: str | None = _setting("table", None, codecs.text())
    separator: str | None = _setting("table", None, codecs.text())
    decimal: str | None = _setting("table", None, codecs.choice(".", ","))
    header: bool | None = _setting("table", None, codecs.flag())

    # What is learned from it: the arguments of `Dataset.from_table`.
    target: str | None = _setting("dataset", None, codecs.column())
    task: str | None = _setting("dataset", None, codecs.choice("classification", "regression"))
    kinds: tuple[tuple[str, str], ...] = _setting("dataset", (), codecs.by_column(_KINDS))
    missing_codes: tuple[tuple[str, float], ...] = _setting(
        "dataset", (), codecs.by_column(_NUMBER)
    )
    drop_repeats: bool = _setting("dataset", False, codecs.flag())
    min_class_rows: int = _setting("dataset", 0, codecs.whole(0, 10_000))

    k: int = _setting("model", 5, _K)
    metric: str = _setting("model", AUTO, codecs.choice(AUTO, *METRICS))
    p: float = _setting("model", 2.0, codecs.number(0.1, math.inf))
    scaling: str = _setting("model", "standard", codecs.choice(*SCALINGS))
    weights: str = _setting("model", "uniform", codecs.choice(*KERNELS))
    feature_weights: tuple[tuple[str, float], ...] = _setting(
        "model", (), codecs.by_column(codecs.number(0, 1e12))
    )
    tie_break: str = _setting("model", "nearest", codecs.choice(*TIE_BREAKS))
    class_weight: str = _setting("model", AUTO, codecs.choice(AUTO, "none", "balanced"))
    aggregate: str = _setting("model", "mean", codecs.choice(*AGGREGATES))
    algorithm: str = _setting("model", "auto", codecs.choice(*ALGORITHMS))
    tuned: Tuned | None = _setting("model", None, _TUNED)

    scoring: str = _setting("validation", AUTO, codecs.choice(AUTO, *SCORES))
    validation: str = _setting("validation", "folds", codecs.choice(*METHODS))
    folds: int = _setting("validation", 5, codecs.whole(2, 10))
    test_share: float = _setting("validation", 0.3, codecs.number(0.1, 0.5))
    fold_column: str | None = _setting("validation", None, codecs.column())
    k_range: tuple[int, int] = _setting("validation", (1, 50), codecs.listed(_K, 2, 2))
    odd_k: bool = _setting("validation", False, codecs.flag())

    # The picture. No `axes` leaves them to the data, and empty ones are the principal components.
    axes: tuple[str, ...] | None = _setting("view", None, codecs.listed(codecs.column(), 0, 2))
    picture: str = _setting("view", "alone", codecs.choice("alone", "slice"))
    labels: str = _setting("view", "true", codecs.choice("true", "predicted"))
    points: str = _setting("view", "all", codecs.choice("all", "training", "test", "none"))
    voronoi: bool = _setting("view", False, codecs.flag())
    probe: tuple[float, float] | None = _setting("view", None, _SPOT)
    edits: tuple[Edit, ...] = _setting("view", (), codecs.listed(_EDIT, 0, MAX_EDITS))
    present: bool = _setting("view", False, codecs.flag())

    options: tuple[tuple[str, Hashable], ...] = ()
    """One page's own controls, under names such as "metrics.p". They never hold users' data."""

    def changed(self, **changes: Any) -> "Settings":
        """With new values. A name with a dot is a page's option, which None removes."""
        options = dict(self.options) | {n: changes.pop(n) for n in list(changes) if "." in n}
        kept = tuple(sorted(item for item in options.items() if item[1] is not None))
        return replace(self, **{"options": kept, **changes})

    def group(self, *groups: str) -> dict[str, Any]:
        """The values of the fields in some groups."""
        return {name: getattr(self, name) for name, group in GROUPS.items() if group in groups}

    def model(self, task: str) -> KNNModel:
        shared: dict[str, Any] = {
            "n_neighbors": self.k,
            "metric": self.metric,
            "p": self.p,
            "weights": self.weights,
            "scaling": self.scaling,
            "feature_weights": dict(self.feature_weights) or None,
            "algorithm": self.algorithm,
        }
        if task == "regression":
            return KNNRegressor(**shared, aggregate=self.aggregate)
        class_weight = "balanced" if self.class_weight == "balanced" else None
        return KNNClassifier(**shared, tie_break=self.tie_break, class_weight=class_weight)

    def splitting(self) -> Validation:
        column = self.fold_column if self.validation in ("time", "groups") else None
        return Validation(self.validation, self.folds, self.test_share, column, self.seed)

    def ks(self) -> range:
        """The Ks that a sweep tries."""
        first, last = sorted(self.k_range)
        return range(first | 1, last + 1, 2) if self.odd_k else range(first, last + 1)


FORMS: dict[str, Form] = {f.name: f.metadata["form"] for f in fields(Settings) if f.metadata}
GROUPS: dict[str, str] = {f.name: f.metadata["group"] for f in fields(Settings) if f.metadata}
DEFAULTS = Settings()
