"""Any `cv` that a caller gives, as an evaluation context."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit

from knncore.data.wording import counted
from knncore.errors import KNNError
from knncore.evaluation.context import Context
from knncore.evaluation.flattery import find_copies
from knncore.evaluation.folds import (
    Fold,
    Rows,
    Splits,
    k_folds,
    run_splitter,
    splits_groups,
)
from knncore.evaluation.scores import Score, Scoring, choose_score
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.predict.given_splits import given_splits, places


def make_context(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Scoring = None,
    *,
    groups: Any = None,
    seed: int = 0,
) -> Context:
    """`cv` is a number of shuffled folds or "loo", which both keep copies together, or else a
    scikit-learn splitter or (train, test) pairs, which are used as given."""
    require_model(model)
    examples = model.examples(X, y)
    score = choose_score(scoring, examples, model.params().costs)
    if groups is not None and np.shape(groups) not in [
        (examples.given_rows,),
        (examples.given_rows, 1),
    ]:
        raise KNNError(
            f"X has {examples.given_rows} rows, but groups has {np.size(groups)}. "
            "Give one group a row."
        )
    if not isinstance(cv, str | LeaveOneOut) and hasattr(cv, "split"):
        # A splitter may stratify by y, so a row without a target borrows the last row's.
        splits = run_splitter(cv, X, examples.targets[places(examples)], groups)
        times = np.arange(examples.given_rows) if isinstance(cv, TimeSeriesSplit) else None
        cv = Splits(splits, Rows(examples.given_rows, times=times))
    context = context_of(examples, cv, score, seed)
    if groups is None:
        return context
    codes = pd.factorize(np.ravel(groups), use_na_sentinel=False)[0][examples.rows]
    if any(splits_groups(fold, codes) for fold in context.folds):
        raise KNNError("This cv would split the groups, which flatters. Give cv=GroupKFold().")
    are_real = context.folds[0].train is not None
    return (
        replace(context, examples=replace(context.examples, groups=codes)) if are_real else context
    )


def require_model(model: Any) -> None:
    if not isinstance(model, KNNModel):
        raise KNNError(f"The model is {model!r}. Give a KNNClassifier or a KNNRegressor.")


def context_of(examples: Examples, cv: Any, score: Score, seed: int = 0) -> Context:
    """As `make_context`, for examples that are already read."""
    if len(examples) < 2:
        raise KNNError("There is only 1 row, so none is left to test on. Add rows.")
    notes, is_loo = [], isinstance(cv, str) and cv == "loo"
    if (is_loo or isinstance(cv, Integral)) and (copies := find_copies(examples)):
        examples = replace(examples, groups=copies.groups)
        notes.append(f"Repeated rows, never scored against their own copies: {copies.count:,}.")
    if is_loo or isinstance(cv, LeaveOneOut):
        folds = [Fold(None, np.arange(len(examples)))]
    elif isinstance(cv, Integral):
        if int(cv) < 2:
            raise KNNError(f"cv is {cv}, but folds come in twos at least. Use 2 or more.")
        folds = [Fold(*split) for split in k_folds(Rows.of(examples), int(cv), seed)]
    else:
        folds = _given_folds(examples, cv)
        if isinstance(cv, Splits):
            rows = cv.rows.take(examples.rows)
            examples = replace(examples, groups=rows.groups, times=rows.times)
    if dropped := examples.given_rows - len(examples):
        notes.append(f"Dropped {counted(dropped, 'row')} with no target.")
    return Context(examples, (), score, seed, notes=tuple(notes)).with_folds(folds)


def _given_folds(examples: Examples, cv: Any) -> list[Fold]:
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise KNNError(
            f"cv is {cv!r}. Give a number of folds, 'loo', a splitter, or (train, test) pairs."
        )
    return [Fold(*split) for split in given_splits(examples, cv)]
