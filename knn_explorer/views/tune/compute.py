"""From the workspace to what the Tune page shows."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from knn_explorer.hosting.background import Background
from knn_explorer.state.items import TableItem
from knn_explorer.state.settings import DEFAULTS
from knn_explorer.state.workspace import Workspace
from knncore import Dataset, Validation
from knncore.evaluation.scores import Scoring
from knncore.predict.estimators import KNNModel
from knncore.studies.tuning import Tuning
from knncore.studies.tuning.nested import (
    Comparison,
    Nested,
    score_knn,
    score_others,
    score_tuned,
    tune_nested,
)

_SEARCHED = ("k", "metric", "p", "scaling", "weights", "feature_weights", "algorithm", "text")


@dataclass(frozen=True, eq=False)
class Result:
    """A search, finished or stopped, with its held-out score."""

    found: Tuning
    comparison: Comparison
    """Of "tuned", "start", "baseline", "linear" and "boosting"."""
    is_finished: bool

    def changes(self, work: Workspace) -> dict[str, Any]:
        """What `update` takes to apply it."""
        tuned = self.comparison.estimates["tuned"]
        return _searched(self.found.model) | {"tuned": work.pick("tune", tuned.value, tuned.error)}

    def is_applied(self, work: Workspace) -> bool:
        is_tuned = work.picked is not None and work.picked.by == "tune"
        return is_tuned and _searched(work.model) == _searched(self.found.model)


@dataclass(frozen=True, eq=False)
class _Run:
    question: Hashable
    start: KNNModel
    search: Background[Nested]
    budget: int


_RUN = TableItem[_Run]("tune.run")


def has_seen_the_rows(work: Workspace) -> bool:
    """The settings were picked, by a search or by hand, from scores on this data."""
    return work.settings.tuned is not None or bool(work.settings.feature_weights)


def fair_start(work: Workspace) -> KNNModel:
    """Settings that have seen the held-out rows would carry them into the search, so those give
    way to the defaults."""
    if not has_seen_the_rows(work):
        return work.model
    return work.with_settings(**{name: getattr(DEFAULTS, name) for name in _SEARCHED}).model


def untuned(work: Workspace) -> dict[str, Any]:
    """What `update` takes to go back to where the search started."""
    run = _RUN.get()
    return _searched(fair_start(work) if run is None else run.start) | {"tuned": None}


def before_tuning(work: Workspace) -> Iterator[Comparison]:
    """The starting settings against the other models: first the quick ones, then all."""
    start = _knn(work, "start", fair_start(work), False)
    return (start | others for others in _others(work, fair_start(work).params().text, False))


def start_search(work: Workspace, budget: int) -> None:
    """It takes the place of the table's last search, which ends if it is still running."""
    start = fair_start(work)
    search = work.in_background(tune_nested, start, *_terms(work), budget)
    if (earlier := _RUN.get()) is not None:
        earlier.search.stop()
    _RUN.set(_Run(_question(work), start, search, budget))


def running_search(work: Workspace) -> tuple[Background[Nested], int] | None:
    """The search under way for this data, validation and score, with its budget."""
    run = _run(work)
    return (run.search, run.budget) if run is not None and run.search.is_running else None


def last_result(work: Workspace) -> Result | None:
    """The table's last search, or None if there is none for this data, validation and score."""
    if (run := _run(work)) is None:
        return None
    if run.search.error is not None:
        _RUN.clear()
        raise run.search.error
    if (nested := run.search.latest) is None:
        return None
    tuned = work.run("Scoring held-out rows", score_tuned, run.start, *_terms(work), nested.choices)
    *_, others = _others(work, nested.found.choice.text, True)
    return Result(
        nested.found, tuned | _knn(work, "start", run.start, True) | others, nested.is_finished
    )


def by_hand(work: Workspace) -> Comparison:
    """The current weights, as "hand", against "equal" ones."""
    equal = work.model.set_params(feature_weights=None)
    return _knn(work, "hand", work.model, False) | _knn(work, "equal", equal, False)


def _searched(model: KNNModel) -> dict[str, Any]:
    """The settings that a search may change."""
    given = model.get_params()
    given |= {
        "k": model.n_neighbors,
        "feature_weights": tuple((given["feature_weights"] or {}).items()),
    }
    return {name: given[name] for name in _SEARCHED}


def _run(work: Workspace) -> _Run | None:
    run = _RUN.get()
    return run if run is not None and run.question == _question(work) else None


def _question(work: Workspace) -> Hashable:
    """All that a search depends on and doesn't change."""
    settings = work.settings
    fixed = (*_decision(work).values(), settings.tie_break, settings.aggregate)
    return work.key, settings.splitting(), work.scoring, *fixed


def _decision(work: Workspace) -> dict[str, Any]:
    return {name: getattr(work.settings, name) for name in ("class_weight", "costs", "threshold")}


def _terms(work: Workspace) -> tuple[Dataset, Validation, Scoring]:
    return work.data, work.settings.splitting(), work.scoring


def _knn(work: Workspace, name: str, model: KNNModel, for_search: bool) -> Comparison:
    return work.run("Scoring held-out rows", score_knn, name, model, *_terms(work), for_search)


def _others(work: Workspace, text: str, for_search: bool) -> Iterator[Comparison]:
    # The task, the decision and the texts alone, so that other settings keep the cached result.
    plain = DEFAULTS.changed(**_decision(work), text=text).model(work.classes)
    return work.stream("Fitting other models", score_others, plain, *_terms(work), for_search)
