"""What every page starts from: the settings, the data, the model, and a way to run studies."""

import hashlib
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.hosting.background import Background
from knn_explorer.hosting.cache import MISSING
from knn_explorer.hosting.cluster import connected
from knn_explorer.hosting.config import config
from knn_explorer.hosting.jobs import HEAVY_CELLS, job
from knn_explorer.hosting.shared import results
from knn_explorer.state.decision import class_labels, within_classes
from knn_explorer.state.settings import AUTO, Settings, Tuned
from knn_explorer.state.sources import Source
from knncore import Dataset, Validation, evaluate, sweep_k
from knncore.data import BUILT_IN
from knncore.evaluation.report import Report
from knncore.evaluation.scores import SCORES, Score, Scoring, scores_for
from knncore.evaluation.sweep import Sweep
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel, NeighborsBase
from knncore.progress import Progress
from knncore.sampling import MOST_SCORED_ROWS
from knncore.space.metrics import METRICS
from knncore.space.text.model_files import is_ready
from knncore.studies.plane import axis_choices, first_axes
from knncore.studies.starting_point import StartingPoint

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class TargetNeeded(Exception):
    """A page asked for the model or the folds of data with no target. The frame offers one."""


@dataclass(frozen=True, eq=False)
class Workspace:
    """`settings` has nothing left to "auto". `key` stands for every byte of `data`."""

    settings: Settings
    source: Source
    data: Dataset
    start: StartingPoint
    key: Hashable
    owner: str | None
    """The browser's id, if the data is its alone."""

    @property
    def is_classification(self) -> bool:
        return self.data.task == "classification"

    @property
    def model(self) -> KNNModel:
        self.require_target()
        return self.settings.model(self.classes)

    @cached_property
    def classes(self) -> tuple[Any, ...]:
        """The labels, at the positions by which settings name them. Empty for regression."""
        return class_labels(self.data, len(self.source.table.frame))

    @cached_property
    def positive_class(self) -> int:
        """The position of the class that was chosen, or else of the rarest."""
        if self.settings.positive_class is not None:
            return self.settings.positive_class
        counts = self.data.y.value_counts()
        return min(reversed(range(len(self.classes))), key=lambda at: counts.loc[self.classes[at]])

    @property
    def scoring(self) -> Scoring:
        """What studies take as `scoring`."""
        name = self.settings.scoring
        return (name, self.classes[self.positive_class]) if self.score.is_of_one_class else name

    @property
    def model_any_k(self) -> KNNModel:
        """For a study that ignores the model's K, so that moving K keeps its cached result."""
        return self.model.set_params(n_neighbors=1)

    @property
    def finder(self) -> NeighborsBase:
        """For a study of distances alone: the model, or with no target `NearestNeighbors`."""
        return self.model if self.data.has_target else self.settings.finder()

    @property
    def finder_any_k(self) -> NeighborsBase:
        return self.finder.set_params(n_neighbors=1)

    def require_target(self) -> None:
        if not self.data.has_target:
            raise TargetNeeded

    @property
    def fit_key(self) -> Hashable:
        """All that a fit depends on, which K is not."""
        return self.key, *self.settings.changed(k=1, tuned=None).group("model").values()

    @property
    def is_big(self) -> bool:
        return self.data.X.size > HEAVY_CELLS

    @property
    def score(self) -> Score:
        return SCORES[self.settings.scoring]

    @cached_property
    def cv(self) -> Any:
        self.require_target()
        return self.settings.splitting().cv(self.data)

    @property
    def drawn_validation(self) -> Validation:
        """What splits a picture's rows, even while folds by group still wait for their column."""
        validation = self.settings.splitting()
        scheme = validation.scheme
        is_waiting = scheme.column_label and not (validation.column or scheme.without_column)
        return replace(validation, method="auto") if is_waiting else validation

    @property
    def validation_text(self) -> str:
        """A phrase such as "5 shuffled folds". It may hold a column's name."""
        return self.settings.splitting().describe(self.data)

    @cached_property
    def rows_digest(self) -> str | None:
        """Stands for what the settings don't say of the rows: a team file's, and added ones."""
        added = self.data.table.frame.iloc[len(self.source.table.frame) :]
        if added.empty and (self.source.built_in or self.settings.file):
            return None
        cells = pd.util.hash_pandas_object(added).to_numpy().tobytes()
        return hashlib.sha256(f"{self.source.fingerprint}".encode() + cells).hexdigest()[:8]

    @property
    def picked(self) -> Tuned | None:
        """The held-out score of the pick, while the data and the settings that earned it hold."""
        tuned = self.settings.tuned
        holds = tuned and tuned.of and tuned.scoring == self.settings.scoring
        return tuned if tuned and holds and tuned.rows == self.rows_digest else None

    def pick(self, by: str, held_out: float, error: float) -> Tuned:
        """The `tuned` setting for a change that was picked by its score on this data."""
        return Tuned(by, self.settings.scoring, held_out, error, self.rows_digest)

    def with_settings(self, **changes: Any) -> "Workspace":
        """The same data under another model or validation."""
        return replace(
            self, settings=resolved(self.settings.changed(**changes), self.data, self.start)
        )

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """The two features that pictures are drawn on, or none for the principal components."""
        built_in = BUILT_IN.get(self.settings.data)
        choices = set(axis_choices(self.data))
        for axes in (self.settings.axes, built_in.axes if built_in else None):
            if axes is not None and set(axes) <= choices and len(set(axes)) == len(axes):
                return axes
        return self.run("Choosing the axes", first_axes, self.data, self.drawn_validation)

    def sweep(self) -> Sweep:
        """The elbow curve under these settings."""
        return self.run(
            "Scoring each K",
            sweep_k,
            self.model_any_k,
            self.data.X,
            self.data.y,
            self.settings.ks(),
            self.cv,
            self.scoring,
            seed=self.settings.seed,
            training_scores=True,
            max_scored_rows=MOST_SCORED_ROWS,
        )

    def held_out(self) -> Report:
        """Each row's prediction at this K, from the fold that left it out."""
        return self.run(
            "Predicting held-out rows",
            evaluate,
            self.model,
            self.data.X,
            self.data.y,
            self.cv,
            self.scoring,
            seed=self.settings.seed,
            max_scored_rows=MOST_SCORED_ROWS,
        )

    def run(
        self,
        label: str,
        study: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Call a module-level function, with progress and a cache. Don't change what it returns.

        Its arguments are this workspace's `data`, `data.X`, `data.y` or `cv`, models, arrays and
        plain values. It is passed `progress` and a cluster's `executor` if it takes them.
        """
        slot, key = st.empty(), self._call_key(study, args, kwargs)
        result = results.get(self.owner, key)
        if result is MISSING:
            with self.job(label, study, slot) as extras:
                result = study(*args, **kwargs, **extras)
                results.put(self.owner, key, result)
        return result

    def stream(
        self,
        label: str,
        study: Callable[Arguments, Iterator[Result]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Iterator[Result]:
        """As `run`, for a study that yields ever fuller results. A repeat yields only the last."""
        slot, key = st.empty(), self._call_key(study, args, kwargs)
        result = results.get(self.owner, key)
        if result is not MISSING:
            yield result
            return
        with self.job(label, study, slot) as extras:
            for result in study(*args, **kwargs, **extras):
                yield result
            results.put(self.owner, key, result)

    def in_background(
        self,
        study: Callable[Arguments, Iterator[Result]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Background[Result]:
        """As `stream`, but it outlives this run of the page. Keep it in a `TableItem`."""

        def running(progress: Progress) -> Iterator[Result]:
            with _extras(study, progress) as extras:
                yield from study(*args, **kwargs, **extras)

        return Background(running, self.is_big)

    @contextmanager
    def job(
        self, label: str, study: Callable[..., Any], slot: DeltaGenerator | None = None
    ) -> Iterator[dict[str, Any]]:
        """The keyword arguments that run `study` as a job, here or on the cluster."""
        with job(label, slot, is_heavy=self.is_big) as progress, _extras(study, progress) as extras:
            yield extras

    def _call_key(self, study: Callable[..., Any], args: Any, kwargs: Any) -> Hashable:
        if "<" in study.__qualname__:
            raise TypeError("A local function may close over values that the key would miss.")
        # Some studies try texts by meaning too, once the model for that has arrived.
        given = self._frozen((args, kwargs)), self.start.has_text and is_ready()
        return self.key, study.__module__, study.__qualname__, *given

    def _frozen(self, value: Any) -> Hashable:
        for name, known in (("data", self.data), ("X", self.data.X), ("y", self.data.y)):
            if value is known:
                return ("workspace", name)
        if value is vars(self).get("cv", MISSING):
            return self.settings.splitting()
        if isinstance(value, NeighborsBase):
            return type(value).__name__, self._frozen(value.get_params())
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, Mapping):
            return tuple((name, self._frozen(each)) for name, each in value.items())
        if isinstance(value, list | tuple):
            return tuple(map(self._frozen, value))
        if type(value).__hash__ in (None, object.__hash__) and value is not None:
            raise TypeError(f"A {type(value).__name__} has no value to key a result on.")
        return value


@contextmanager
def _extras(study: Callable[..., Any], progress: Progress) -> Iterator[dict[str, Any]]:
    """`progress` and a cluster's `executor`, as far as `study` takes them."""
    takes, address = inspect.signature(study).parameters, config().scheduler
    if address is None or "executor" not in takes:
        yield {"progress": progress} if "progress" in takes else {}
        return
    with connected(address) as cluster:

        def watching(done: float) -> None:
            cluster.check()
            progress(done)

        yield {"progress": watching, "executor": cluster}


def largest_k(data: Dataset) -> int:
    return min(MAX_K, len(data.X) - 1)


def resolved(settings: Settings, data: Dataset, start: StartingPoint) -> Settings:
    """The settings with "auto" settled, and without what this data has no use for."""
    is_uneven = start.rare_class is not None
    scores = scores_for(data.task == "classification", data.y)
    if settings.text == "meaning" and not (start.has_text and is_ready()):
        # Only a click downloads the model, and never a study that a link set off.
        settings = settings.changed(text="words")
    if settings.tuned is not None and settings.tuned.of != settings.digest():
        settings = settings.changed(tuned=replace(settings.tuned, of=None))
    settings = within_classes(settings, start.class_count)
    if settings.costs or settings.threshold:
        settings = settings.changed(class_weight="none")
    automatic = {
        "metric": "cosine" if start.has_text else "euclidean",
        "class_weight": "balanced" if is_uneven else "none",
        "scoring": "cost" if settings.costs else "balanced_accuracy" if is_uneven else scores[0],
    }
    if not data.has_target and settings.metric != AUTO and METRICS[settings.metric].supervised:
        settings = settings.changed(metric=AUTO)
    if settings.scoring not in scores:
        settings = settings.changed(scoring=AUTO)
    return settings.changed(
        **{name: value for name, value in automatic.items() if getattr(settings, name) == AUTO},
        k=min(settings.k, largest_k(data)),
        feature_weights=tuple(pair for pair in settings.feature_weights if pair[0] in data.X),
    )
