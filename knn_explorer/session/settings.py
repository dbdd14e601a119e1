"""The one frozen description of a view: the data, the model, the validation and the picture.

The sidebar, the link, the settings file, the cache key, the report and the script all come from
it. A field's name, stored form and default are part of the link format. Its annotation is checked
when a stored value is read, and the class that it is in gives its group.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, Field

from knn_explorer.session.codecs import (
    Codec,
    Column,
    Finite,
    Float,
    Text,
    by_column,
    one_of,
)
from knncore import KNNClassifier, KNNRegressor, NearestNeighbors, Validation
from knncore.data import BUILT_IN, Kind, Task
from knncore.evaluation.scores import SCORES
from knncore.evaluation.validation import SCHEMES
from knncore.limits import MAX_CLASSES, MAX_K
from knncore.predict.costs import MAX_COST
from knncore.predict.estimators import KNNModel
from knncore.predict.params import AGGREGATES, TIE_BREAKS
from knncore.predict.weighting import KERNELS
from knncore.search import ALGORITHMS
from knncore.space.metrics import METRICS
from knncore.space.scaling import SCALINGS
from knncore.space.text.column import TEXTS
from knncore.space.warping import DEFAULT_WINDOW
from knncore.studies.boundary import Edit

AUTO = "auto"
"""Left to the data. A workspace's settings hold what that came to."""
AUTO_K = 0
"""K is left to the data: the best one on a person's own table, and otherwise `USUAL_K`."""
USUAL_K = 5
UPLOAD = "upload"
MAX_EDITS = 60
MAX_COSTS = 200
MAX_GENERATED_ROWS = 20_000


def _within_limits(edit: Edit) -> Edit:
    if not 0 <= edit.row <= 2**31 or not all(abs(x) <= 1e150 for x in (edit.value, *edit.spot)):
        raise ValueError("an edit is out of range")
    return edit


_K = Annotated[int, Field(ge=1, le=MAX_K)]
_Kind = Annotated[str, one_of(get_args(Kind), {"left_out"})]
_Weight = Annotated[Float, Field(ge=0, le=1e12)]
_Class = Annotated[int, Field(ge=0, lt=MAX_CLASSES)]
"""A position in `Workspace.classes`."""
_Cost = Annotated[Float, Field(ge=0, le=MAX_COST)]
_Edit = Annotated[Edit, AfterValidator(_within_limits)]


@dataclass(frozen=True)
class _Table:
    """Which table. `data` is a built-in set's name, or "upload" with the file's fingerprint."""

    data: Text = "toy"
    file: Text | None = None
    rows: Annotated[int, Field(ge=20, le=MAX_GENERATED_ROWS)] | None = None
    overlap: Annotated[Float, Field(ge=0, le=1)] | None = None
    seed: Annotated[int, Field(ge=0, le=2**31)] = 0
    sheet: Text | None = None
    encoding: Text | None = None
    separator: Text | None = None
    decimal: Annotated[str, one_of({".", ","})] | None = None
    header: bool | None = None
    keep_case: bool | None = None


@dataclass(frozen=True)
class _Dataset:
    """The arguments of `Dataset.from_table`."""

    target: Column | None = None
    task: Annotated[str, one_of(set(get_args(Task)))] | None = None
    kinds: Annotated[tuple[tuple[str, str], ...], by_column(_Kind)] = ()
    orders: Annotated[tuple[tuple[str, tuple[int, ...]], ...], by_column(tuple[int, ...])] = ()
    """From lowest to highest, each label's place among the column's sorted labels, from 0."""
    missing_codes: Annotated[tuple[tuple[str, float], ...], by_column(Finite)] | None = None
    """None reads the unmistakable codes."""
    drop_repeats: bool = False
    min_class_rows: Annotated[int, Field(ge=0, le=10_000)] = 0


@dataclass(frozen=True)
class _Model:
    k: _K = AUTO_K
    metric: Annotated[str, one_of({AUTO}, METRICS)] = AUTO
    p: Annotated[Float, Field(ge=0.1)] = 2.0
    window: Annotated[Float, Field(ge=0, le=1)] = DEFAULT_WINDOW
    scaling: Annotated[str, one_of(SCALINGS)] = "standard"
    weights: Annotated[str, one_of(KERNELS)] = "uniform"
    feature_weights: Annotated[tuple[tuple[str, float], ...], by_column(_Weight)] = ()
    tie_break: Annotated[str, one_of(TIE_BREAKS)] = "nearest"
    class_weight: Annotated[str, one_of({AUTO, "none", "balanced"})] = AUTO
    costs: Annotated[tuple[tuple[_Class, _Class, _Cost], ...], Field(max_length=MAX_COSTS)] = ()
    """The actual class, the predicted one, and the cost of each mistake that doesn't cost 1."""
    threshold: (
        tuple[Annotated[int, Field(ge=0, le=1)], Annotated[Float, Field(gt=0, le=1)]] | None
    ) = None
    """One of two classes, and the share from which it is predicted."""
    aggregate: Annotated[str, one_of(AGGREGATES)] = "mean"
    algorithm: Annotated[str, one_of(ALGORITHMS)] = "auto"
    text: Annotated[str, one_of(TEXTS)] = "words"


@dataclass(frozen=True)
class _Validation:
    scoring: Annotated[str, one_of({AUTO}, SCORES)] = AUTO
    positive_class: _Class | None = None
    """The class that F1, average precision and a threshold are of. None is the rarest."""
    validation: Annotated[str, one_of(SCHEMES)] = "auto"
    folds: Annotated[int, Field(ge=2, le=10)] = 5
    test_share: Annotated[Float, Field(ge=0.1, le=0.5)] = 0.3
    fold_column: Column | None = None
    k_range: tuple[_K, _K] = (1, 50)
    odd_k: bool = False


@dataclass(frozen=True)
class _View:
    """The picture. No `axes` leaves them to the data; empty ones are the principal components."""

    axes: Annotated[tuple[Column, ...], Field(max_length=2)] | None = None
    picture: Annotated[str, one_of({"map", "alone", "slice"})] | None = None
    """None leaves it to the data."""
    labels: Annotated[str, one_of({"true", "predicted"})] = "true"
    points: Annotated[str, one_of({"all", "training", "test", "none"})] = "all"
    voronoi: bool = False
    probe: tuple[Finite, Finite] | None = None
    edits: Annotated[tuple[_Edit, ...], Field(max_length=MAX_EDITS)] = ()
    present: bool = False


@dataclass(frozen=True)
class Settings(_View, _Validation, _Model, _Dataset, _Table):
    options: tuple[tuple[str, Hashable], ...] = ()
    """One page's own controls, under names such as "tune.budget". They never hold users' data."""

    def changed(self, **changes: Any) -> "Settings":
        """With new values. A name with a dot is a page's option, which None removes."""
        options = dict(self.options) | {n: changes.pop(n) for n in list(changes) if "." in n}
        kept = tuple(sorted(item for item in options.items() if item[1] is not None))
        return replace(self, **{"options": kept, **changes})

    def group(self, *groups: str) -> dict[str, Any]:
        """The values of the fields in some groups."""
        return {name: getattr(self, name) for name, group in GROUPS.items() if group in groups}

    def model(self, classes: Sequence[Any]) -> KNNModel:
        """`classes` has the label at each position. It is empty for regression."""
        shared: dict[str, Any] = {**self._distance(), "weights": self.weights}
        if not classes:
            return KNNRegressor(**shared, aggregate=self.aggregate)
        return KNNClassifier(
            **shared,
            tie_break=self.tie_break,
            class_weight="balanced" if self.class_weight == "balanced" else None,
            costs={(classes[a], classes[b]): cost for a, b, cost in self.costs} or None,
            threshold=self.threshold and (classes[self.threshold[0]], self.threshold[1]),
        )

    def finder(self) -> NearestNeighbors:
        return NearestNeighbors(**self._distance())

    def _distance(self) -> dict[str, Any]:
        return {
            "n_neighbors": self.k,
            "metric": self.metric,
            "p": self.p,
            "window": self.window,
            "scaling": self.scaling,
            "feature_weights": dict(self.feature_weights) or None,
            "algorithm": self.algorithm,
            "text": self.text,
        }

    def splitting(self) -> Validation:
        column = self.fold_column if SCHEMES[self.validation].column_label else None
        return Validation(self.validation, self.folds, self.test_share, column, self.seed)

    def set_up(self) -> dict[str, Any]:
        """All that a score depends on."""
        unused = {"k_range", "odd_k", "folds", "test_share"} - {SCHEMES[self.validation].setting}
        if not (self.scoring in SCORES and SCORES[self.scoring].is_of_one_class):
            unused.add("positive_class")
        values = self.group("table", "dataset", "model", "validation")
        if self.k == AUTO_K and self.data in BUILT_IN:
            values["k"] = USUAL_K
        return {name: value for name, value in values.items() if name not in unused}

    def ks(self) -> range:
        """The Ks that a sweep tries. A range of one even K keeps it."""
        first, last = sorted(self.k_range)
        skips_even = self.odd_k and first < last
        return range(first | 1, last + 1, 2) if skips_even else range(first, last + 1)


GROUPS: dict[str, str] = {
    field.name: group.__name__.strip("_").lower()
    for group in reversed(Settings.__bases__)
    for field in fields(group)
}
CODECS = {field.name: Codec(field.type) for field in fields(Settings) if field.name in GROUPS}
DEFAULTS = Settings()
READING = ("sheet", "encoding", "separator", "decimal", "header", "keep_case")
