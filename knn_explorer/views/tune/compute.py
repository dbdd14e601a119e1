"""From the workspace to what the Tune page shows."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from knn_explorer.hosting.background import Background
from knn_explorer.state.items import TableItem
from knn_explorer.state.settings import DEFAULTS, Tuned
from knn_explorer.state.workspace import Workspace, resolved
from knncore.predict.estimators import KNNModel
from knncore.studies.tuning import Tuning
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.nesting import Nested, tune_nested
from knncore.studies.tuning.rivals import Rivals, rivals
from knncore.studies.tuning.standings import Standings, knn_guesses, standings

_SEARCHED = ("k", "metric", "p", "scaling", "weights", "feature_weights")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Contenders are named "tuned", "start", "constant", "linear" and "boosting"."""

    standings: Standings
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Result:
    """A search, finished or stopped, with its held-out score."""

    found: Tuning
    comparison: Comparison
    is_finished: bool

    def changes(self) -> dict[str, Any]:
        """What `update` takes to apply it."""
        choice, table = self.found.choice, self.comparison.standings
        held_out, error = (float(f"{of['tuned']:.4g}") for of in (table.scores, table.errors))
        return {
            "k": choice.k,
            "metric": choice.metric,
            "p": self.found.model.params().p,
            "algorithm": self.found.model.params().algorithm,
            "scaling": choice.scaling,
            "weights": choice.weights,
            "feature_weights": tuple((choice.feature_weights(self.found.names) or {}).items()),
            "tuned": Tuned("tune", table.score.name, held_out, error),
        }

    def is_applied(self, work: Workspace) -> bool:
        return all(getattr(work.settings, name) == v for name, v in self.changes().items())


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
    fresh = work.settings.changed(**{name: getattr(DEFAULTS, name) for name in _SEARCHED})
    # The chosen index may suit the chosen metric alone.
    return resolved(fresh.changed(algorithm="auto"), work.data, work.start).model(work.data.task)


def before_tuning(work: Workspace) -> Iterator[Comparison]:
    """The starting settings against the rivals: first the quick ones, then all."""
    start = _guesses(work, fair_start(work))
    for others in _rivals(work):
        yield Comparison(_standings(work, {"start": start, **others.guesses}), others.notes)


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
    tuned = _guesses(work, run.start, nested.choices)
    start = _guesses(work, run.start)
    *_, others = _rivals(work)
    table = _standings(work, {"tuned": tuned, "start": start, **others.guesses})
    return Result(nested.found, Comparison(table, others.notes), nested.is_finished)


def by_hand(work: Workspace) -> Standings:
    """The current weights, as "hand", against "equal" ones."""
    equal = work.model.set_params(feature_weights=None)
    return _standings(work, {"hand": _guesses(work, work.model), "equal": _guesses(work, equal)})


def _run(work: Workspace) -> _Run | None:
    run = _RUN.get()
    return run if run is not None and run.question == _question(work) else None


def _question(work: Workspace) -> Hashable:
    """All that a search depends on and doesn't change."""
    settings = work.settings
    fixed = (settings.class_weight, settings.tie_break, settings.aggregate)
    return work.key, settings.splitting(), settings.scoring, *fixed


def _terms(work: Workspace) -> tuple[Any, Any, str]:
    return work.data, work.settings.splitting(), work.settings.scoring


def _plain_model(work: Workspace) -> KNNModel:
    """The task and the class weights alone, so that other settings keep the cached rivals."""
    return DEFAULTS.changed(class_weight=work.settings.class_weight).model(work.data.task)


def _guesses(
    work: Workspace, model: KNNModel, choices: tuple[Choice, ...] | None = None
) -> np.ndarray:
    return work.run("Scoring held-out rows", knn_guesses, model, *_terms(work), choices)


def _rivals(work: Workspace) -> Iterator[Rivals]:
    return work.stream("Fitting other models", rivals, _plain_model(work), *_terms(work))


def _standings(work: Workspace, guesses: dict[str, np.ndarray]) -> Standings:
    return work.run("Comparing", standings, _plain_model(work), *_terms(work), guesses)
