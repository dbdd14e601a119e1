"""What every page starts from: the settings, the data, the model, and a way to run studies."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from sklearn.base import clone

from knn_explorer.jobs.pool import Job
from knn_explorer.session.calls import BIG_CELLS, Arguments, Calls, Result
from knn_explorer.session.picks import keep_picks, kept_picks
from knn_explorer.session.project import File, Project
from knn_explorer.session.settings import AUTO, AUTO_K, USUAL_K, Settings
from knn_explorer.session.tables import Loader, Source, keyed, sized_for
from knn_explorer.store.history import History
from knncore import (
    Dataset,
    KNNError,
    Pick,
    Validation,
    evaluate,
    headline,
    rescore,
    sweep_k,
)
from knncore.caching import cached_property
from knncore.data import BUILT_IN, Table
from knncore.data.new_rows import read_new_rows
from knncore.data.schema import Schema
from knncore.data.wording import quoted
from knncore.evaluation.decision import ThresholdSweep
from knncore.evaluation.headline import Headline, headline_sweep, serves
from knncore.evaluation.picks import bearing_on
from knncore.evaluation.report import Report
from knncore.evaluation.scores import SCORES, Score, Scoring, scores_for
from knncore.evaluation.sweep import USUAL_KS, Sweep
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel, NeighborsBase
from knncore.progress import Progress
from knncore.sampling import MOST_SCORED_ROWS
from knncore.space.metrics import METRICS, get_metric
from knncore.space.text.model_files import is_ready
from knncore.studies.plane import axis_choices, first_axes
from knncore.studies.starting_point import StartingPoint, check_suits


class TargetNeeded(Exception):
    """A page asked for the model or the folds of data with no target. The frame offers one."""


@dataclass(frozen=True, eq=False)
class Workspace:
    """`settings` has nothing left to "auto", and `project.settings` are as they were asked for."""

    project: Project
    history: History
    loader: Loader
    rescorings: list[Job[Pick]] = field(default_factory=list)
    """The jobs that its stale headlines wait for, and those of workspaces made from it."""

    @cached_property
    def settings(self) -> Settings:
        """While K follows the best, this waits for the elbow curve."""
        if not self.follows_best_k:
            return self.settings_any_k
        # A threshold is chosen at one K, so it must not move K.
        plain = replace(self.project, settings=self.project.settings.changed(threshold=None))
        # The page says why a validation is refused.
        with suppress(KNNError):
            return self.settings_any_k.changed(k=replace(self, project=plain).sweep().best_k)
        return self.settings_any_k

    @cached_property
    def settings_any_k(self) -> Settings:
        """`settings` with no wait, where K doesn't matter."""
        return resolved(self.project.settings, self.data, self.start)

    @property
    def follows_best_k(self) -> bool:
        asked = self.project.settings
        return asked.k == AUTO_K and asked.data not in BUILT_IN and self.data.has_target

    def go_on_without_best_k(self) -> None:
        """So that the frame can be drawn while that is being found."""
        vars(self).setdefault("settings", self.settings_any_k)

    @property
    def source(self) -> Source:
        return self.loader.source

    @property
    def data(self) -> Dataset:
        return self.loader.prepared.data

    @property
    def start(self) -> StartingPoint:
        return self.loader.prepared.start

    @property
    def key(self) -> str:
        """Stands for every byte of `data`."""
        return self.loader.calls.key(self.data)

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

    @property
    def own_rows(self) -> int:
        """How many of the data's rows are the table's own. Added rows follow them."""
        return int(self.data.X.index.searchsorted(len(self.source.table.frame)))

    @cached_property
    def positive_class(self) -> int:
        """The position of the class that was chosen, or else of the rarest."""
        if (chosen := self.settings_any_k.positive_class) is not None:
            return chosen
        counts = self.data.y.value_counts()
        return min(reversed(range(len(self.classes))), key=lambda at: counts.loc[self.classes[at]])

    @property
    def scoring(self) -> Scoring:
        """What studies take as `scoring`."""
        name = self.settings_any_k.scoring
        return (name, self.classes[self.positive_class]) if self.score.is_of_one_class else name

    @property
    def model_any_k(self) -> KNNModel:
        """For a study that ignores the model's K, so that moving K keeps its cached result."""
        self.require_target()
        return self.settings_any_k.changed(k=1).model(self.classes)

    @property
    def finder(self) -> NeighborsBase:
        """For a study of distances alone: the model, or with no target `NearestNeighbors`."""
        return self.model if self.data.has_target else self.settings.finder()

    @property
    def finder_any_k(self) -> NeighborsBase:
        return self.model_any_k if self.data.has_target else self.finder.set_params(n_neighbors=1)

    def require_target(self) -> None:
        if not self.data.has_target:
            raise TargetNeeded

    @property
    def fit_key(self) -> Hashable:
        """All that a fit depends on, which K is not."""
        return self.key, *self.settings_any_k.changed(k=1).group("model").values()

    @property
    def is_big(self) -> bool:
        return self.loader.calls.cells > BIG_CELLS

    @property
    def score(self) -> Score:
        return SCORES[self.settings_any_k.scoring]

    @property
    def cv(self) -> Any:
        self.require_target()
        return self.run(
            "Splitting the rows", Validation.cv, self.project.settings.splitting(), self.data
        )

    @property
    def drawn_validation(self) -> Validation:
        """What splits a picture's rows, even while folds by group still wait for their column."""
        validation = self.project.settings.splitting()
        scheme = validation.scheme
        is_waiting = scheme.column_label and not (validation.column or scheme.without_column)
        return replace(validation, method="auto") if is_waiting else validation

    @property
    def validation_text(self) -> str:
        """A phrase such as "5 shuffled folds". It may hold a column's name."""
        return self.project.settings.splitting().describe(self.data)

    def with_settings(self, **changes: Any) -> "Workspace":
        """The same data under another model or validation."""
        settings = self.settings.changed(**changes)
        return replace(self, project=replace(self.project, settings=settings))

    def with_dataset(self, settings: Settings) -> "Workspace":
        """The same table under any settings. Its data can be given to this one's studies."""
        project = replace(self.project, settings=settings)
        return replace(self, project=project, loader=replace(self.loader, project=project))

    def checked(self) -> "Workspace":
        """Refuse data that doesn't open, or a model that doesn't suit it."""
        self.run("Checking the model", check_suits, self.finder_any_k, self.data)
        return self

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
            self.project.settings.ks(),
            self.cv,
            self.scoring,
            seed=self.project.settings.seed,
            training_scores=True,
            max_scored_rows=MOST_SCORED_ROWS,
        )

    def headline(self) -> Headline:
        """The score to expect. While it `is_stale`, its job is in `rescorings`."""
        return self.headlines([self.settings.k])[0]

    def headlines(self, ks: Iterable[int]) -> list[Headline]:
        """The same at each of some Ks. Those up to 50 share one search, but under a threshold."""
        terms = self.data, self.project.settings.splitting(), self.scoring
        picks, found = self.picks, []
        for k in ks:
            model = self.model_any_k.set_params(n_neighbors=k)
            sweep = self._headline_sweep(model)
            each = headline(model, *terms, picks, sweep=sweep)
            if each.is_stale and (fresh := self._rescored(each.pick)) is not None:
                picks.append(fresh)
                each = headline(model, *terms, picks, sweep=sweep)
            found.append(each)
        return found

    def _headline_sweep(self, model: KNNModel) -> Sweep | ThresholdSweep:
        threshold = model.params().threshold
        if threshold is None and serves(self._curve, model):
            return self._curve
        # One search serves all the usual Ks, or every whole percent, so they share its key.
        same = clone(model)
        if threshold is None and model.n_neighbors in USUAL_KS:
            same.set_params(n_neighbors=1)
        elif threshold is not None and threshold[1] == round(threshold[1], 2):
            same.set_params(threshold=(threshold[0], 0.5))
        terms = self.data, self.project.settings.splitting(), self.scoring
        return self.run("Finding the score to expect", headline_sweep, same, *terms)

    @cached_property
    def _curve(self) -> Sweep:
        return self.sweep()

    def _rescored(self, pick: Pick | None) -> Pick | None:
        """The pick under this validation and these costs, once its job has finished."""
        terms = self.model_any_k, self.data, self.project.settings.splitting(), self.scoring
        request = self.loader.calls.request(
            "Scoring the picked settings again", rescore, pick, *terms
        )
        job: Job[Pick] = self.loader.pool.submit(request)
        if job.status.state != "finished":
            self.rescorings.append(job)
            return None
        self.keep_pick(fresh := job.result())
        return cast(Pick, fresh)

    @property
    def picks(self) -> list[Pick]:
        """Every leaderboard row and tuning that was put to use on this table."""
        return kept_picks(self.history)

    @property
    def own_picks(self) -> list[Pick]:
        """The latest scoring of each that this model comes from: what a link has to carry."""
        if not self.data.has_target or not (picks := self.picks):
            return []
        bearing = bearing_on(picks, self.model_any_k, self.data)
        return list({repr((each.by, each.start, each.chosen)): each for each in bearing}.values())

    def keep_pick(self, pick: Pick) -> None:
        keep_picks(self.saved_history(), [pick])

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
            seed=self.project.settings.seed,
            max_scored_rows=MOST_SCORED_ROWS,
        )

    def fitted(self, rows: int | None = None) -> KNNModel:
        """The model at this K, fitted to all rows or to the first so many.

        To predict new rows, take that of `corrections.corrected(work)`.
        """
        # Only intervals and a metric that learns depend on the validation.
        matters = not self.is_classification or get_metric(self.settings.metric).supervised
        terms = (
            self.model_any_k,
            self.data,
            self.drawn_validation if matters else Validation(),
            rows,
        )
        return self.run("Indexing the rows", fit, *terms).at_k(self.settings.k)

    def new_rows(self, file: File) -> Table:
        """A file's cells as written, with its header found by the data's columns."""
        calls, label = sized_for(file, self.private), f"Reading {quoted(file.name)}"
        return calls.run(label, _new_rows, keyed(file, calls), self.data.schema, self.data.target)

    def run(
        self,
        label: str,
        study: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """A study's result, as `Calls.run` gives it."""
        return self.loader.calls.run(label, study, *args, **kwargs)

    def submit(
        self,
        label: str,
        study: Callable[Arguments, Iterator[Result]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Job[Result]:
        """A job, without waiting for it. Each value that `study` yields is a partial result."""
        return self.loader.pool.submit(self.loader.calls.request(label, study, *args, **kwargs))

    @property
    def private(self) -> Calls:
        """For calls that a person's own row or file goes into, even if the table is everyone's."""
        return replace(self.loader.calls, is_public=False)

    def saved_history(self) -> History:
        """`history`, for keeping a record. A project that was only looked at is saved first."""
        self.history.write(
            self.project.state(self.source.title, self.data.target or ""), None, None
        )
        return self.history


def fit(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    rows: int | None = None,
    progress: Progress | None = None,
) -> KNNModel:
    return validation.fit(clone(model), data, progress, rows)


def _new_rows(file: File, schema: Schema, target: Hashable) -> Table:
    return read_new_rows(file.content(), schema, target, file.name, **file.reading)


def class_labels(data: Dataset, own_rows: int) -> tuple[Any, ...]:
    """The table's classes in label order, and then any that only added rows have, so that adding
    a row moves no class. `own_rows` counts the table's rows. Empty for regression."""
    if data.task != "classification":
        return ()
    first_added = data.y.index.searchsorted(own_rows)
    parts = (data.y.iloc[:first_added], data.y.iloc[first_added:])
    own, added = (sorted(np.asarray(part.unique()).tolist()) for part in parts)
    return tuple(dict.fromkeys([*own, *added]))


def largest_k(data: Dataset) -> int:
    return min(MAX_K, len(data.X) - 1)


def resolved(settings: Settings, data: Dataset, start: StartingPoint) -> Settings:
    """The settings with "auto" settled, and without what this data has no use for."""
    is_uneven = start.rare_class is not None
    scores = scores_for(data.task == "classification", data.y)
    if settings.text == "meaning" and not (start.has_text and is_ready()):
        # Only a click downloads the model, and never a study that a link set off.
        settings = settings.changed(text="words")
    settings = _within_classes(settings, start.class_count)
    # A threshold replaces class weights too, but they stay set: its tuning was scored with them.
    if settings.costs:
        settings = settings.changed(class_weight="none")
    automatic = {
        "metric": start.metric,
        "class_weight": "balanced" if is_uneven else "none",
        "scoring": "cost" if settings.costs else "balanced_accuracy" if is_uneven else scores[0],
    }
    if not data.has_target and settings.metric != AUTO and METRICS[settings.metric].supervised:
        settings = settings.changed(metric=AUTO)
    if settings.scoring not in scores:
        settings = settings.changed(scoring=AUTO)
    return settings.changed(
        **{name: value for name, value in automatic.items() if getattr(settings, name) == AUTO},
        k=min(settings.k or USUAL_K, largest_k(data)),
        feature_weights=tuple(pair for pair in settings.feature_weights if pair[0] in data.X),
    )


def _within_classes(settings: Settings, count: int) -> Settings:
    """Without costs, a threshold or a chosen class that `count` classes have no use for."""
    threshold, positive = settings.threshold, settings.positive_class
    return settings.changed(
        costs=tuple(
            each for each in settings.costs if max(each[:2]) < count and each[0] != each[1]
        ),
        threshold=threshold if count == 2 else None,
        positive_class=positive if positive is not None and positive < count else None,
    )
