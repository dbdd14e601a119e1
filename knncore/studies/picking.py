"""Measures how far a leaderboard row or a tuning flatters, as the `Pick` that a headline takes."""

from collections import deque
from concurrent.futures import Executor
from typing import Any

from sklearn.base import clone

from knncore.data import Dataset
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.headline import headline
from knncore.evaluation.picks import Pick
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.studies.metrics.leaderboard import Entry, Leaderboard, leaderboard
from knncore.studies.tuning.nested import Nested, score_tuned, tune_nested
from knncore.studies.tuning.search import BUDGET


def leaderboard_pick(
    board: Leaderboard, entry: Entry, model: KNNModel, data: Dataset, validation: Validation
) -> Pick:
    """The record of taking an entry from the board that `model` gave. Nothing is searched."""
    chosen = clone(model).set_params(**entry.candidate.parameters(), n_neighbors=entry.sweep.best_k)
    pick = Pick.of("leaderboard", model, chosen, data)
    return _scored(pick, chosen, data, validation, entry.sweep.expected_score, board.expected)


def tuning_pick(
    nested: Nested,
    start: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    budget: int,
    progress: Progress | None = None,
) -> Pick:
    """The record of taking what `tune_nested` found from `start`. It scores both on the folds."""
    chosen = nested.found.model
    pick = Pick.of("tuning", start, chosen, data, budget)
    return _scored_tuning(pick, nested, start, chosen, data, validation, scoring, progress)


def rescore(
    pick: Pick,
    model: KNNModel,
    data: Dataset,
    validation: Validation | None = None,
    scoring: Scoring = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Pick:
    """Score a stale pick again, by repeating its search. That takes as long as the search did.

    Parameters
    ----------
    pick : Pick
        The `pick` of a headline that `is_stale`.
    model, data, validation, scoring
        As they were given to `headline`.
    executor, progress
        As in `sweep_k`.

    Returns
    -------
    Pick, with the same settings. Add it to the others, and keep the earlier one: it holds again if
    the validation or the costs go back.
    """
    data, validation = data.original or data, validation or Validation()
    start, chosen = (_with(model, settings, data) for settings in (pick.start, pick.chosen))
    first, second = part(progress, 0, 2), part(progress, 1, 2)
    if pick.by == "tuning":
        budget = pick.budget or BUDGET
        (nested,) = deque(tune_nested(start, data, validation, scoring, budget, executor, first), 1)
        return _scored_tuning(pick, nested, start, chosen, data, validation, scoring, second)
    options: dict[str, Any] = {"cv": validation.cv(data), "seed": validation.seed}
    board = leaderboard(
        start, data.X, data.y, scoring=scoring, executor=executor, progress=progress, **options
    )
    params = chosen.params()
    # The columns may have changed so that the board no longer lists it.
    measure = params.metric, params.scaling, params.p, params.text, params.aggregate, params.window
    entry = board.entry_for(*measure) or board.best
    return _scored(pick, chosen, data, validation, entry.sweep.expected_score, board.expected)


def _scored_tuning(
    pick: Pick,
    nested: Nested,
    start: KNNModel,
    chosen: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    progress: Progress | None,
) -> Pick:
    tuned = score_tuned(start, data, validation, scoring, nested.choices, part(progress, 0, 2))
    claimed = headline(chosen, data, validation, scoring, progress=part(progress, 1, 2)).value
    assert claimed is not None
    return _scored(pick, chosen, data, validation, claimed, tuned.estimates["tuned"])


def _scored(
    pick: Pick,
    chosen: KNNModel,
    data: Dataset,
    validation: Validation,
    claimed: float,
    held_out: Estimate,
) -> Pick:
    """`claimed` is the chosen model's score to expect, had nothing but K been picked."""
    bias = held_out.score.sign * (claimed - held_out.value)
    return pick.scored(chosen, data, validation, held_out.score, bias, held_out.error)


def _with(model: KNNModel, settings: dict[str, Any], data: Dataset) -> KNNModel:
    """The model under a pick's settings, with no threshold, and no weight on an absent column."""
    own, changes = model.get_params(), settings | {"threshold": None, "algorithm": "auto"}
    if weights := settings.get("feature_weights"):
        changes["feature_weights"] = {n: w for n, w in weights.items() if n in data.X} or None
    return clone(model).set_params(**{name: of for name, of in changes.items() if name in own})
