"""Searches that each leave some rows unseen, so that the search itself can be scored."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from knncore.arrays import Ints
from knncore.data import Dataset
from knncore.errors import KNNError
from knncore.evaluation.copies import kept_together, originals
from knncore.evaluation.folds import Fold, make_folds, sample, split
from knncore.evaluation.scores import choose_score
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.progress import Progress, silent
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.greedy import Climb
from knncore.studies.tuning.ground import prepare
from knncore.studies.tuning.result import Tuning

# One shuffled fold of this many rows is a sure enough test, at a sixth of the cost of nesting.
_ENOUGH_ROWS = 2_000
_MOST_SCORED = 10_000
_INNER_FOLDS = 4
# Rows near in time err together, so a gain must also be clear between this many stretches.
_STRETCHES = 20
_IN_ORDER = ("time", "ordered_split")


@dataclass(frozen=True, eq=False)
class Plan:
    """Which rows are held out. `validation` is what the one asked for came to."""

    examples: Examples
    folds: tuple[Fold, ...]
    validation: Validation
    groups: Ints | None
    order: Ints
    """All the rows, in time order if there is one."""
    notes: tuple[str, ...]

    @property
    def truth(self) -> np.ndarray:
        return self.examples.targets[np.concatenate([fold.test for fold in self.folds])]


def make_plan(model: KNNModel, data: Dataset, validation: Validation) -> Plan:
    """Groups and order are kept as asked. Any shuffled method becomes folds, or one large fold."""
    examples, groups, notes = model.examples(data.X, data.y), None, []
    rows, is_shuffled = len(examples), validation.method not in (*_IN_ORDER, "groups")
    if is_shuffled:
        most = rows if examples.classes is None else int(np.bincount(examples.targets).max())
        validation = replace(validation, method="folds", folds=max(2, min(validation.folds, most)))
    folds = make_folds(validation.cv(data), examples).folds
    if validation.method == "groups":
        column = data.table.frame[validation.column].reindex(data.X.index)
        groups = pd.factorize(column, use_na_sentinel=False)[0]
    order = np.arange(rows)
    if validation.method in _IN_ORDER:
        order = np.concatenate([training_rows(folds[-1]), folds[-1].test])
    if is_shuffled and len(folds[0].test) >= _ENOUGH_ROWS:
        folds = folds[:1]

    original = originals(examples)
    if copies := int((original != np.arange(rows)).sum()):
        apart = (kept_together(fold, original) for fold in folds)
        folds = tuple(fold for fold in apart if len(fold.test) and len(training_rows(fold)))
        notes.append(f"Repeated rows, kept with their first copy and scored once: {copies:,}.")
    if not folds:
        raise KNNError("Every held-out row is a copy of a training row. Add different rows.")
    most = _MOST_SCORED // max(len(folds), 2)
    folds = tuple(Fold(f.train, f.test[sample(len(f.test), most, validation.seed)]) for f in folds)
    return Plan(examples, folds, validation, groups, order, tuple(notes))


def training_rows(fold: Fold) -> Ints:
    assert fold.train is not None
    return fold.train


@dataclass(frozen=True, eq=False)
class Nested:
    """`found` is what to apply. `choices` has what each fold's search found without its test rows.

    With one fold, the two are the same search.
    """

    found: Tuning
    choices: tuple[Choice, ...]
    is_finished: bool


def tune_nested(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: str | None,
    budget: int,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Nested]:
    """The searches advance side by side, so wherever they are stopped, each has come as far."""
    plan, report = make_plan(model, data, validation), progress or silent
    score = choose_score(scoring, plan.examples.classes is not None)
    parts = [training_rows(fold) for fold in plan.folds]
    climbs = []
    for rows in parts if len(parts) == 1 else [*parts, plan.order]:
        report(0)
        inner, clusters = _inner_folds(plan, rows)
        examples = plan.examples.take(rows)
        ground = prepare(examples, inner, model.params(), score, clusters, validation.seed)
        climbs.append(Climb(model, ground, budget, executor))

    def overall(_: float) -> None:
        report(float(np.mean([1 if c.ended else c.evaluations / budget for c in climbs])))

    running = [(climb, climb.batches(overall)) for climb in climbs]
    for goal in range(1, budget + 2):
        is_moved = False
        for climb, batches in running:
            while not climb.ended and climb.evaluations < goal:
                next(batches, None)
                is_moved = True
        is_finished = all(climb.ended for climb in climbs)
        if is_moved:
            choices = tuple(climb.choice for climb in climbs[: len(parts)])
            yield Nested(climbs[-1].result(), choices, is_finished)
        if is_finished:
            return


def _inner_folds(plan: Plan, rows: Ints) -> tuple[tuple[Fold, ...], Ints | None]:
    """How a search scores within its own rows, and which of them err together."""
    places = np.arange(len(rows))
    if len(rows) < 2:
        raise KNNError("A fold trains on only 1 row, too few to tune on. Use fewer folds.")
    if plan.validation.method in _IN_ORDER and len(rows) > 2:
        pairs = split(TimeSeriesSplit(min(_INNER_FOLDS, len(rows) - 1)), places)
        return tuple(Fold(*pair) for pair in pairs), places * _STRETCHES // len(rows)
    if plan.groups is not None and (count := len(np.unique(plan.groups[rows]))) > 1:
        pairs = split(GroupKFold(min(_INNER_FOLDS, count)), places, plan.groups[rows])
        return tuple(Fold(*pair) for pair in pairs), plan.groups[rows]
    return (Fold(None, places),), None
