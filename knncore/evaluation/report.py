"""`evaluate`: a model's predictions for rows that it never saw, and every score of them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import metrics

from knncore.arrays import Bools, Floats, Ints
from knncore.data.wording import counted, listed
from knncore.errors import KNNError
from knncore.evaluation.context import Context, make_context, require_model
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.folds import Fold, Rows, Splits
from knncore.evaluation.held_out import notes_on_folds, pooled, scored_rows
from knncore.evaluation.scores import SCORES, Score, Scoring, choose_score, rarest_class, scores_for
from knncore.limits import MAX_K, check_k
from knncore.predict.costs import Costs, cost_matrix
from knncore.predict.estimators import KNNModel
from knncore.predict.predictions import Predictions
from knncore.predict.repeats import same_rows
from knncore.predict.tables import in_order_of
from knncore.predict.training import TrainingData, read_training_data, with_classes
from knncore.progress import Progress
from knncore.space.features import Features, as_table
from knncore.space.transforms import tidy


def context_of_test(
    model: KNNModel, X: Any, y: Any, test: Any, scoring: Scoring = None, seed: int = 0
) -> Context:
    """The test rows follow X's in the examples. Their `rows` are positions in X_test."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise KNNError("test is not a pair. Give test=(X_test, y_test).")
    training = model.training_data(X, y)
    score = choose_score(scoring, training, model.params().costs)
    table = in_order_of(as_table(X), test[0], type(model).__name__)
    new = read_training_data(table, test[1], training.classes is not None, training.features.schema)
    notes = []
    if dropped := new.given_rows - len(new):
        notes.append(f"Dropped {counted(dropped, 'test row')} with no target.")
    if training.classes is not None and new.classes is not None:
        known, labels = training.classes.tolist(), new.classes.tolist()
        if (unknown := [label for label in labels if label not in known]) == labels:
            raise KNNError(
                f"The test rows' classes, {listed(labels)}, are none of the training rows' "
                f"{listed(known)}. Write them the same way."
            )
        if unknown:
            notes.append(f"No training row is {listed(unknown)}, so those test rows are mistakes.")
        training, new = with_classes(training, labels), with_classes(new, known)
        scoring = score.name if score.positive is None else (score.name, known[score.positive])
    training_data = _stacked(training, new)
    fold = Fold(np.arange(len(training)), np.arange(len(training), len(training_data)))
    score = choose_score(scoring, training_data, model.params().costs)
    return Context(training_data, (fold,), score, seed, notes=tuple(notes))


def with_training_arranged(context: Context, rows: Rows) -> Context:
    """For fitting: the training rows have the groups and times of `rows`, which are X's."""
    (fold,), training_data = context.folds, context.training_data
    assert fold.train is not None
    training = training_data.take(fold.train).with_groups(rows.groups, rows.times)
    # The test rows are one more group, and the latest.
    added = np.full(len(training_data) - len(training), rows.count)
    groups, times = (
        None if codes is None else np.concatenate([codes, added])
        for codes in (training.groups, training.times)
    )
    return replace(context, training_data=replace(training_data, groups=groups, times=times))


def occur_in_training(context: Context) -> Bools:
    """For the test rows of one fold: whether a training row has the same features and target."""
    (fold,), groups = context.folds, same_rows(context.training_data)
    return np.isin(groups[fold.test], groups[fold.train])


def _stacked(first: TrainingData, second: TrainingData) -> TrainingData:
    top, bottom = first.features, second.features
    blocks = {at: tidy(sparse.vstack([top.blocks[at], bottom.blocks[at]])) for at in top.blocks}
    texts = {at: column.followed_by(bottom.texts[at]) for at, column in top.texts.items()}
    values = np.asfortranarray(np.vstack([top.values, bottom.values]))
    return replace(
        first,
        features=Features(top.schema, values, blocks, texts),
        targets=np.concatenate([first.targets, second.targets]),
        rows=np.concatenate([first.rows, second.rows]),
    )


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
    probabilities: Floats | None = None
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
        if self.classes is None or self.probabilities is None:
            columns = targets | {"residual": self.residuals}
        else:
            columns = {name: self.classes[codes] for name, codes in targets.items()}
            columns |= {
                f"share {c}": self.probabilities[:, at] for at, c in enumerate(self.classes)
            }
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
    params, training_data, notes = model.params(), context.training_data, context.notes
    notes += notes_on_folds(training_data, context.folds[0], params)
    k = min(check_k(model.n_neighbors, MAX_K), context.smallest_training(params))
    if k < model.n_neighbors:
        notes += (f"K stops at {k}, the number of rows in the smallest training fold.",)
    is_arranged = test is not None and isinstance(cv, Splits) and not cv.rows.are_independent
    fitting = with_training_arranged(context, cv.rows) if is_arranged else context
    by_fold = fitting.predict(params, [k], True, progress)
    positive = context.score.positive
    if training_data.classes is not None and positive is None:
        positive = rarest_class(training_data)
    estimates, baselines = _all_scores(context, by_fold, positive, params.costs)

    rows, firsts = np.unique(scored_rows(context.folds), return_index=True)
    predictions, positions = pooled(by_fold).take(firsts), training_data.rows[rows]
    table, sizes = X if test is None else test[0], [len(fold.test) for fold in context.folds]
    report = Report(
        k=k,
        score=context.score,
        estimates=estimates,
        baselines=baselines,
        index=table.index[positions] if isinstance(table, pd.DataFrame) else pd.Index(positions),
        positions=positions,
        folds=np.repeat(np.arange(len(sizes)), sizes)[firsts],
        groups=None if training_data.groups is None else training_data.groups[rows],
        actual=training_data.targets[rows],
        predicted=predictions.values[:, 0],
        notes=notes,
    )
    if (classes := training_data.classes) is not None:
        costs = None if params.costs is None else cost_matrix(params.costs, classes)
        probabilities = predictions.probabilities[:, 0]
        report = replace(
            report, classes=classes, probabilities=probabilities, positive=positive, costs=costs
        )
    return report if test is None else _with_copies(report, context, predictions)


def _all_scores(
    context: Context, by_fold: list[Predictions], positive: int | None, costs: Costs | None
) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """The model's and the baseline's, the context's own score first."""
    training_data, own = context.training_data, context.score.name
    estimates, baselines = {own: context.scored(by_fold).at(0)}, {own: context.baseline}
    for name in scores_for(training_data.classes is not None, training_data.targets):
        if name == own or (SCORES[name].uses_costs and costs is None):
            continue
        score = choose_score(name, training_data, costs)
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
