"""`evaluate`: a model's predictions for rows that it never saw, and every score of them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from knncore.arrays import Bools, Floats, Ints
from knncore.data import Table
from knncore.data.schema import matching_columns
from knncore.data.wording import counted, listed, quoted
from knncore.errors import KNNError
from knncore.evaluation.context import Context, make_context, require_model
from knncore.evaluation.estimates import Difference, Estimate, compare
from knncore.evaluation.folds import Fold, Splits
from knncore.evaluation.held_out import notes_on_folds, pooled, scored_rows
from knncore.evaluation.scores import SCORES, Score, Scoring, choose_score, rarest_class, scores_for
from knncore.limits import MAX_K, check_k
from knncore.predict.costs import Costs, cost_matrix
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import FittedState
from knncore.predict.flags import is_far
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.repeats import same_rows
from knncore.predict.training import read_training_data, with_classes
from knncore.progress import Progress, part
from knncore.sampling import MOST_SCORED_ROWS
from knncore.threads import within_n_jobs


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
    is_relabelled: Bools | None = None
    """For a test table: whether a training row has the same features, but none the same target."""
    without_copies: Estimate | None = None
    """The score of the rows that are neither, if it has such rows and others."""

    @property
    def estimate(self) -> Estimate:
        return self.estimates[self.score.name]

    @property
    def baseline(self) -> Estimate:
        return self.baselines[self.score.name]

    @property
    def against_baseline(self) -> Difference | None:
        """None if every row has the same target, which a constant gets right by no merit."""
        return compare(self.estimate, self.baseline) if np.ptp(self.actual) else None

    @property
    def new_rows(self) -> int:
        """How many are no training row, under its own target or another."""
        if self.in_training is None or self.is_relabelled is None:
            return len(self.index)
        return int(np.count_nonzero(~(self.in_training | self.is_relabelled)))

    @property
    def scores(self) -> dict[str, float]:
        """Each score over all the folds."""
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
        baseline = f" (baseline {text(self.baseline.value)})" if self.against_baseline else ""
        first = (
            f"K={self.k} on {len(self.index):,} held-out rows: {self.score.label} "
            f"{text(own.value, own.error)}{baseline}."
        )
        others = ", ".join(
            f"{name} {each.score.text(each.value)}"
            for name, each in self.estimates.items()
            if each is not own
        )
        return "\n".join([first, *([f"Also {others}."] if others else []), *self.notes])


@within_n_jobs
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
    """Score a model at its own K, on the folds of `cv` or on a second table.

    Parameters
    ----------
    model, X, y, cv, scoring, groups, seed, max_scored_rows, progress : as for `sweep_k`
        K is capped at the smallest training fold.
    test : (X_test, y_test), optional
        Fit on X, and score these rows. A `Validation`'s `cv` then only tells a metric that learns
        of X's groups and times.

    Returns
    -------
    Report. Its scores use every fold. A row that several folds test is listed with the first.
    """
    require_model(model)
    k = check_k(model.n_neighbors, MAX_K)
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise KNNError("test is not a pair. Give test=(X_test, y_test).")
        training = model.training_data(X, y)
        if isinstance(cv, Splits):
            training = training.with_groups(cv.rows.groups, cv.rows.times)
        state = FittedState(model.params(), training, part(progress, 0, 2))
        return evaluate_on(state, k, *test, scoring, seed, max_scored_rows, part(progress, 1, 2))
    context = make_context(model, X, y, cv, scoring, groups=groups, seed=seed)
    context, params = context.sampled(most_scored=max_scored_rows), model.params()
    notes = notes_on_folds(context.training_data, context.folds[0], params)
    fitted_k = min(k, context.smallest_training(params))
    by_fold = context.predict(params, [fitted_k], True, progress)
    return _report(context, by_fold, params, (k, fitted_k), X, notes)


def evaluate_on(
    state: FittedState,
    k: int,
    X_test: Any,
    y_test: Any,
    scoring: Scoring = None,
    seed: int = 0,
    max_scored_rows: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Score a model that is already fitted on a second, labelled table."""
    context = _context_of_test(state, X_test, y_test, scoring, seed)
    context, fitted_k = context.sampled(most_scored=max_scored_rows), min(k, len(state.training))
    (fold,), both = context.folds, context.training_data
    predictions = state.predict(both.features.take(fold.test), [fitted_k], True, progress)
    if both.classes is not None:
        predictions = predictions.among(state.training.classes, both.classes)
    report = _report(context, [predictions], state.params, (k, fitted_k), X_test)

    if both.classes is not None and not np.ptp(report.actual):
        only = quoted(both.classes[report.actual[0]])
        note = f"Every test row is {only}, so the scores say nothing of the other classes."
        report = replace(report, notes=(*report.notes, note))
    return _with_copies(report, context, predictions)


def _with_copies(report: Report, context: Context, predictions: Predictions) -> Report:
    """With the test rows that are training rows, and the score of the rest."""
    (fold,) = context.folds
    is_seen, is_copy = (
        np.isin(rows[fold.test], rows[fold.train]) for rows in same_rows(context.training_data)
    )
    report = replace(report, in_training=is_copy, is_relabelled=is_seen & ~is_copy)
    counts = {
        "Test rows that also occur in training": is_copy.sum(),
        "Test rows that are training rows with another target": (is_seen & ~is_copy).sum(),
    }
    said = [f"{which}: {count:,} of {len(is_seen):,}." for which, count in counts.items() if count]
    if not said:
        return report
    rest, others = np.flatnonzero(~is_seen), None
    # Too few rows may be left to score.
    with suppress(KNNError):
        others = context.testing(fold.test[rest]).scored([predictions.take(rest)]).at(0)
        score = others.score
        said.append(f"The rest get {score.label} {score.text(others.value, others.error)}.")
    return replace(report, without_copies=others, notes=(*report.notes, " ".join(said)))


@dataclass(frozen=True, eq=False)
class ScoredFile:
    report: Report
    X: pd.DataFrame
    """The features of all the file's rows, typed."""
    is_far: Bools
    """For each of the report's rows: whether it lies far from all training rows."""
    unreadable: int
    """How many features' cells should hold a number and don't. They count as missing."""


class NoTargetsError(KNNError):
    """A file has no column of targets, or an empty one."""


@within_n_jobs
def score_file(
    model: KNNModel,
    table: Table,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ScoredFile:
    """Score a fitted model on a file's labelled rows. `table` holds cells as written."""
    state, target = model.trained_, model.target_name_
    if table.frame.empty:
        raise KNNError("The file has a header but no rows. Add the rows to score.")
    if not matching_columns([target], list(table.frame.columns)):
        raise NoTargetsError(f"The rows lack the column {quoted(target)}. Add it, to score them.")
    schema = state.space.schema
    targets = schema.for_target(target, state.training.classes).read(table, strict=False)
    if (y := targets.frame()[target]).isna().all():
        raise NoTargetsError(f"No row has a value of {quoted(target)}. Fill it in, to score them.")
    typed = schema.read(table, strict=False)
    X, first = typed.frame(), part(progress, 0, 2)
    report = evaluate_on(state, model.n_neighbors, X, y, scoring, seed, MOST_SCORED_ROWS, first)
    if lost := sum(int(cells.sum()) for cells in targets.unreadable.values()):
        note = f"No number could be read in {counted(lost, 'target')}."
        report = replace(report, notes=(note, *report.notes))
    tested = model.features(X.iloc[report.positions])
    nearest = state.nearest_distances(tested, part(progress, 1, 2))
    unreadable = sum(int(cells.sum()) for cells in typed.unreadable.values())
    return ScoredFile(report, X, is_far(state, nearest), unreadable)


def _context_of_test(state: FittedState, X: Any, y: Any, scoring: Scoring, seed: int) -> Context:
    """One fold, whose test rows follow the training rows. Their `rows` are positions in X."""
    training, costs = replace(state.training, groups=None, times=None), state.params.costs
    score = choose_score(scoring, training, costs)
    new = read_training_data(X, y, training.classes is not None, training.features)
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
    both = replace(
        training,
        features=training.features.followed_by(new.features),
        targets=np.concatenate([training.targets, new.targets]),
        rows=np.concatenate([training.rows, new.rows]),
    )
    fold = Fold(np.arange(len(training)), np.arange(len(training), len(both)))
    return Context(both, (fold,), choose_score(scoring, both, costs), seed, notes=tuple(notes))


def _report(
    context: Context,
    by_fold: list[Predictions],
    params: Params,
    ks: tuple[int, int],
    table: Any,
    notes: tuple[str, ...] = (),
) -> Report:
    """`ks` is the K that was asked for and the one that was used. `table` holds the tested rows."""
    training_data, notes, k = context.training_data, context.notes + notes, ks[1]
    if k < ks[0]:
        notes += (f"K stops at {k}, the number of rows in the smallest training fold.",)
    positive = context.score.positive
    if training_data.classes is not None and positive is None:
        positive = rarest_class(training_data)
    estimates, baselines = _all_scores(context, by_fold, positive, params.costs)

    rows, firsts = np.unique(scored_rows(context.folds), return_index=True)
    predictions, positions = pooled(by_fold).take(firsts), training_data.rows[rows]
    sizes = [len(fold.test) for fold in context.folds]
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
    return report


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
