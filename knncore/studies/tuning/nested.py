"""Nested cross-validation: the search scored on rows it never saw, beside other models."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from knncore.data import Dataset
from knncore.evaluation.context import Context, context_of, make_context
from knncore.evaluation.estimates import Difference, Estimate, compare
from knncore.evaluation.folds import Rows
from knncore.evaluation.other_models import OtherModel
from knncore.evaluation.scores import Score, Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part, silent
from knncore.sampling import ESTIMATE_ROWS, MOST_SCORED_ROWS
from knncore.studies.tuning.greedy import Tuning
from knncore.studies.tuning.objective import Choice
from knncore.studies.tuning.search import WholeSearch


@dataclass(frozen=True, eq=False)
class Nested:
    """`found` is what to apply. `choices` has what each fold's search found without its test rows.

    With one fold, the two are the same search.
    """

    found: Tuning
    choices: tuple[Choice, ...]
    is_finished: bool
    is_learning: bool = False
    """The greedy searches have ended, and the metrics that learn are being tried."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Named models' scores on the same folds."""

    estimates: dict[str, Estimate]
    rows_scored: int
    notes: tuple[str, ...] = ()

    @property
    def score(self) -> Score:
        return next(iter(self.estimates.values())).score

    def __or__(self, other: "Comparison") -> "Comparison":
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return replace(self, estimates=self.estimates | other.estimates, notes=notes)

    def difference(self, first: str, second: str) -> Difference:
        """By how much the model named `first` is better."""
        return compare(self.estimates[first], self.estimates[second])


def outer_context(
    model: KNNModel, data: Dataset, validation: Validation, scoring: Scoring, for_search: bool
) -> Context:
    """The validation's own folds. `for_search` keeps as few as will do: each costs a search."""
    cv = validation.cv(data)
    context = make_context(model, data.X, data.y, cv, scoring, seed=validation.seed)
    if for_search:
        context = _with_fewest_folds(context.with_training_rows(), validation.scheme.shuffles)
    return context.sampled(most_scored=MOST_SCORED_ROWS)


def _with_fewest_folds(context: Context, is_shuffled: bool) -> Context:
    """One repeat's folds, or only the first if it tests enough independent rows."""
    folds = context.folds[: len(context.folds) // context.repeats]
    groups, first = context.training_data.groups, folds[0].test
    units = len(first if groups is None else np.unique(groups[first]))
    if is_shuffled and context.training_data.times is None and units >= ESTIMATE_ROWS:
        folds = folds[:1]
    if len(folds) == len(context.folds):
        return context
    note = f"Each fold costs a search, so {len(folds)} of the {len(context.folds)} are used."
    return context.with_note(note).with_folds(folds)


def tune_nested(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    budget: int,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Nested]:
    """The searches advance side by side, so wherever they are stopped, each has come as far."""
    outer, report = outer_context(model, data, validation, scoring, True), progress or silent
    subsets = [np.asarray(fold.train) for fold in outer.folds]
    searches = []
    for rows in subsets if len(subsets) == 1 else [*subsets, np.arange(len(outer.training_data))]:
        report(0)
        own = replace(
            outer.training_data.take(rows), rows=np.arange(len(rows)), given_rows=len(rows)
        )
        cv = validation.inner_cv(Rows.of(own))
        inner = context_of(replace(own, groups=None, times=None), cv, outer.score, outer.seed)
        searches.append(WholeSearch(model, inner, budget, executor))

    stages = 2 if any(search.tries_learned for search in searches) else 1

    def overall(_: float) -> None:
        spent = [1 if search.ended else search.evaluations / budget for search in searches]
        report(float(np.mean(spent)) / stages)

    def so_far(is_finished: bool, is_learning: bool = False) -> Nested:
        choices = tuple(search.choice for search in searches[: len(subsets)])
        return Nested(searches[-1].result(), choices, is_finished, is_learning)

    running = [(search, search.batches(overall)) for search in searches]
    for goal in range(1, budget + 2):
        is_moved = False
        for search, batches in running:
            while not search.ended and search.evaluations < goal:
                next(batches, None)
                is_moved = True
        if all(search.ended for search in searches):
            break
        if is_moved:
            yield so_far(False)
    if stages == 2:
        yield so_far(False, is_learning=True)
        # Nothing is given out until all have tried it, or the folds would score another method.
        for at, search in enumerate(searches):
            search.finish(part(part(report, 1, 2), at, len(searches)))
    yield so_far(True)


def score_tuned(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    choices: Sequence[Choice],
    progress: Progress | None = None,
) -> Comparison:
    """As "tuned": each fold's test rows, under what that fold's own search chose."""
    context = outer_context(model, data, validation, scoring, True)
    names, predictions = context.training_data.features.schema.names, []
    for at, (fold, choice) in enumerate(zip(context.folds, choices, strict=True)):
        own, params = context.with_folds([fold]), choice.params(model.params(), names)
        k = min(choice.k, own.smallest_training(params))
        predictions += own.predict(params, [k], progress=part(progress, at, len(choices)))
    estimate = context.scored(predictions).at(0)
    return Comparison({"tuned": estimate}, context.rows_scored, context.notes)


def score_others(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    for_search: bool,
    progress: Progress | None = None,
) -> Iterator[Comparison]:
    """First "baseline" and "linear", then "boosting". They share how the model weighs classes."""
    context = outer_context(model, data, validation, scoring, for_search)
    found = Comparison({"baseline": context.baseline}, context.rows_scored, context.notes)
    for step, kind in enumerate(("linear", "boosting")):
        other = OtherModel(kind, context, model.params())
        estimate = other.evaluate(part(progress, step, 2))
        found |= Comparison({kind: estimate}, context.rows_scored, other.notes)
        yield found
