"""`evaluate`: a model's predictions for rows that it never saw, and every score of them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from knncore.arrays import Bools, Floats, Ints
from knncore.errors import KNNError
from knncore.evaluation.context import Context
from knncore.evaluation.cv import make_context, require_model
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.folds import Splits
from knncore.evaluation.held_out import notes_on_folds, pooled, scored_rows
from knncore.evaluation.scores import SCORES, Score, Scoring, choose_score, rarest_class, scores_for
from knncore.evaluation.second_table import (
    context_of_test,
    occur_in_training,
    with_training_arranged,
)
from knncore.limits import MAX_K, check_k
from knncore.predict.costs import Costs, cost_matrix
from knncore.predict.estimators import KNNModel
from knncore.predict.predictions import Predictions
from knncore.progress import Progress


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The arrays have an entry for each held-out row, in the table's order."""

    k: int
    score: Score
    estimates: dict[str, Estimate]
    baselines: dict[str, Estimate]
    """By the name of each score that these rows define."""
    index: pd.Index
    positions: Ints
    """In X, or in X_test."""
    folds: Ints
    groups: Ints | None
    actual: np.ndarray
    predicted: np.ndarray
    """Numbers, or positions in `classes`."""
    notes: tuple[str, ...]
    classes: np.ndarray | None = None
    shares: Floats | None = None
    """Rows by classes, without class weights."""
    positive: int | None = None
    """The class that F1 and average precision are of."""
    costs: Floats | None = None
    """Actual by predicted, if the model has costs."""
    in_training: Bools | None = None
    """For a test table: whether a training row has the same features and target."""
    without_copies: Estimate | None = None
    """The score of its other rows, if it has both kinds."""

    @property
    def estimate(self) -> Estimate:
        return self.estimates[self.score.name]

    @property
    def baseline(self) -> Estimate:
        return self.baselines[self.score.name]

    @property
    def scores(self) -> dict[str, float]:
        """Each score's mean over the folds."""
        return {name: estimate.value for name, estimate in self.estimates.items()}

    @property
    def rows(self) -> pd.DataFrame:
        """The actual and the predicted target, the residual or each class's share, and the fold."""
        targets = {"actual": self.actual, "predicted": self.predicted}
        if self.classes is None or self.shares is None:
            columns = targets | {"residual": self.residuals}
        else:
            columns = {name: self.classes[codes] for name, codes in targets.items()}
            columns |= {f"share {c}": self.shares[:, at] for at, c in enumerate(self.classes)}
        last = (
            {"fold": self.folds} if self.in_training is None else {"in_training": self.in_training}
        )
        return pd.DataFrame(columns | last, index=self.index)

    @property
    def residuals(self) -> Floats:
        return self.actual - self.predicted

    @property
    def confusion(self) -> Ints:
        """Actual by predicted."""
        count = len(np.asarray(self.classes))
        cells = self.actual.astype(np.intp) * count + self.predicted
        return np.bincount(cells, minlength=count**2).reshape(count, count)

    @property
    def per_class(self) -> pd.DataFrame:
        """Recall, precision, F1 and rows of each class. NaN where there is nothing to divide by."""
        labels = np.arange(len(np.asarray(self.classes)))
        precision, recall, f1, rows = metrics.precision_recall_fscore_support(
            self.actual, self.predicted, labels=labels, zero_division=np.nan
        )
        columns = {"recall": recall, "precision": precision, "f1": f1, "rows": rows.astype(int)}
        return pd.DataFrame(columns, index=self.classes)

    def __repr__(self) -> str:
        own, text = self.estimate, self.score.text
        first = (
            f"K={self.k} on {len(self.index):,} held-out rows: {self.score.label} "
            f"{text(own.value, own.error)} (baseline {text(self.baseline.value)})."
        )
        others = ", ".join(
            f"{name} {each.score.text(each.value)}"
            for name, each in self.estimates.items()
            if each is not own
        )
        return "\n".join([first, *[f"Also {others}."] * bool(others), *self.notes])


def evaluate(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Scoring = None,
    *,
    test: tuple[Any, Any] | None = None,
    groups: Any = None,
    seed: int = 0,
    max_scored_rows: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Score `model` at its own K on the folds of `cv`, or on `test=(X_test, y_test)`.

    The arguments are those of `sweep_k`, and K is capped at the smallest training fold. Scores use
    every fold. A row that is held out several times is listed with its first prediction. With
    `test`, a `Validation`'s `cv` tells a metric that learns of X's groups and times.
    """
    require_model(model)
    if test is None:
        context = make_context(model, X, y, cv, scoring, groups=groups, seed=seed)
    else:
        context = context_of_test(model, X, y, test, scoring, seed)
    context = context.sampled(most_scored=max_scored_rows)
    params, examples, notes = model.params(), context.examples, context.notes
    notes += notes_on_folds(examples, context.folds[0], params)
    k = min(check_k(model.n_neighbors, MAX_K), context.smallest_training(params))
    if k < model.n_neighbors:
        notes += (f"K stops at {k}, the number of rows in the smallest training fold.",)
    is_arranged = test is not None and isinstance(cv, Splits) and not cv.rows.are_independent
    fitting = with_training_arranged(context, cv.rows) if is_arranged else context
    by_fold = fitting.predict(params, [k], True, progress)
    positive = context.score.positive
    if examples.classes is not None and positive is None:
        positive = rarest_class(examples)
    estimates, baselines = _all_scores(context, by_fold, positive, params.costs)

    rows, firsts = np.unique(scored_rows(context.folds), return_index=True)
    predictions, positions = pooled(by_fold).take(firsts), examples.rows[rows]
    table, sizes = X if test is None else test[0], [len(fold.test) for fold in context.folds]
    report = Report(
        k=k,
        score=context.score,
        estimates=estimates,
        baselines=baselines,
        index=table.index[positions] if isinstance(table, pd.DataFrame) else pd.Index(positions),
        positions=positions,
        folds=np.repeat(np.arange(len(sizes)), sizes)[firsts],
        groups=None if examples.groups is None else examples.groups[rows],
        actual=examples.targets[rows],
        predicted=predictions.values[:, 0],
        notes=notes,
    )
    if (classes := examples.classes) is not None:
        costs = None if params.costs is None else cost_matrix(params.costs, classes)
        shares = predictions.probabilities[:, 0]
        report = replace(report, classes=classes, shares=shares, positive=positive, costs=costs)
    return report if test is None else _with_copies(report, context, predictions)


def _all_scores(
    context: Context, by_fold: list[Predictions], positive: int | None, costs: Costs | None
) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """The model's and the baseline's, the context's own score first."""
    examples, own = context.examples, context.score.name
    estimates, baselines = {own: context.scored(by_fold).at(0)}, {own: context.baseline}
    for name in scores_for(examples.classes is not None, examples.targets):
        if name == own or (SCORES[name].uses_costs and costs is None):
            continue
        score = choose_score(name, examples, costs)
        other = replace(
            context, score=replace(score, positive=positive) if score.is_of_one_class else score
        )
        # A fold may not define it, as when it has one class alone.
        with suppress(KNNError):
            estimates[name], baselines[name] = other.scored(by_fold).at(0), other.baseline
    return estimates, baselines


def _with_copies(report: Report, context: Context, predictions: Predictions) -> Report:
    is_copy, others = occur_in_training(context), None
    if not is_copy.any():
        return replace(report, in_training=is_copy)
    rows = np.flatnonzero(~is_copy)
    # Too few rows may be left to score.
    with suppress(KNNError):
        others = context.testing(context.folds[0].test[rows]).scored([predictions.take(rows)]).at(0)
    note = f"Test rows that also occur in training: {is_copy.sum():,} of {len(is_copy):,}."
    if others is not None:
        note += (
            f" The rest get {others.score.label} {others.score.text(others.value, others.error)}."
        )
    return replace(report, in_training=is_copy, without_copies=others, notes=(*report.notes, note))
