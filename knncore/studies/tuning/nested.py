"""Searches that each leave some rows unseen, so that the search itself can be scored."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from knncore.data import Dataset
from knncore.evaluation.context import Context
from knncore.evaluation.cv import context_of, make_context
from knncore.evaluation.folds import Rows
from knncore.evaluation.sampling import MOST_SCORED_ROWS
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part, silent
from knncore.studies.tuning.choice import Choice
from knncore.studies.tuning.result import Tuning
from knncore.studies.tuning.whole import WholeSearch

# One fold of this many independent rows is a sure enough test, at a sixth of the cost of nesting.
_ENOUGH_ROWS = 2_000


def outer_context(
    model: KNNModel, data: Dataset, validation: Validation, scoring: Scoring, for_search: bool
) -> Context:
    """The validation's own folds. `for_search` keeps as few as will do, since each costs one."""
    cv = validation.cv(data)
    context = make_context(model, data.X, data.y, cv, scoring, seed=validation.seed)
    if for_search:
        context = context.with_training_rows()
        folds, examples = context.folds[: len(context.folds) // context.repeats], context.examples
        first = folds[0].test
        units = len(first if examples.groups is None else np.unique(examples.groups[first]))
        if validation.scheme.shuffles and examples.times is None and units >= _ENOUGH_ROWS:
            folds = folds[:1]
        if len(folds) < len(context.folds):
            note = (
                f"Each fold costs a search, so {len(folds)} of the {len(context.folds)} are used."
            )
            context = replace(context, notes=(*context.notes, note)).with_folds(folds)
    return context.sampled(most_scored=MOST_SCORED_ROWS)


@dataclass(frozen=True, eq=False)
class Nested:
    """`found` is what to apply. `choices` has what each fold's search found without its test rows.

    With one fold, the two are the same search.
    """

    found: Tuning
    choices: tuple[Choice, ...]
    is_finished: bool
    is_learning: bool = False
    """The greedy searches have ended, and the learned metric is being tried."""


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
    for rows in subsets if len(subsets) == 1 else [*subsets, np.arange(len(outer.examples))]:
        report(0)
        examples = replace(
            outer.examples.take(rows), rows=np.arange(len(rows)), given_rows=len(rows)
        )
        cv = validation.inner_cv(Rows.of(examples))
        inner = context_of(replace(examples, groups=None, times=None), cv, outer.score, outer.seed)
        searches.append(WholeSearch(model, inner, budget, executor))

    stages = 2 if any(search.tries_learned for search in searches) else 1

    def overall(_: float) -> None:
        shares = [1 if search.ended else search.evaluations / budget for search in searches]
        report(float(np.mean(shares)) / stages)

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
