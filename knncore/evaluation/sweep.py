"""Which K? Every K is scored from one search a fold."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.caching import cached_property
from knncore.errors import KNNError
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.estimates import Estimate, ScoreTable, compare
from knncore.evaluation.held_out import FoldModel, notes_on_folds
from knncore.evaluation.parallel import ParallelMap
from knncore.evaluation.scores import Score, Scoring
from knncore.limits import MAX_K, check_k
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import embed_texts
from knncore.predict.params import Params
from knncore.progress import Progress, part
from knncore.sampling import ROUGH_ESTIMATE_ROWS, TRIAL_ROWS, sample
from knncore.threads import thread_count, within_n_jobs

# Predictions held at once. A fold with more rows times Ks than this takes its Ks in batches.
_MOST_PREDICTIONS = 25_000_000
# A smaller table's folds hold the GIL throughout, and a larger one's would multiply its memory.
_CELLS_FOR_FOLDS_TOGETHER = range(20_000, 2_000_000)


USUAL_KS = range(1, 51)
"""The Ks on which picking one is measured, so that no range on show can move the headline."""


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The cross-validated score of each K, with its natural sign.

    `best_k` and `plateau` say which K to use, and `expected_score` what it gets on new rows.

    Attributes
    ----------
    ks : ndarray of shape (n_ks,)
        Those that were tried, ascending.
    by_k : ScoreTable
        A column for each K. `fold_scores` and `mean_scores` give it as arrays.
    constant : Estimate
        The baseline, on the same folds.
    training_scores : ndarray of shape (n_ks,) or None
        The mean score on rows that the model has seen, if asked for.
    largest_possible_k : int
        What the smallest training fold and the limit on K allow.
    rows_scored : int
    notes : tuple of str
        Any sampling, repeated rows, or Ks left out.
    """

    ks: Ints
    by_k: ScoreTable
    constant: Estimate
    training_scores: Floats | None
    largest_possible_k: int
    rows_scored: int
    notes: tuple[str, ...]

    @property
    def score(self) -> Score:
        return self.by_k.score

    @property
    def fold_scores(self) -> Floats:
        """Each fold's own score, as folds by Ks."""
        alone = self.by_k.scored_alone
        return self.by_k.fold_scores if alone is None else alone

    @property
    def mean_scores(self) -> Floats:
        return self.by_k.means

    @cached_property
    def best_k(self) -> int:
        """The K with the best mean score; of equals, the largest."""
        return int(self.ks[self.by_k.best_column])

    @property
    def best_score(self) -> float:
        return self.score_at(self.best_k)

    @property
    def standard_error(self) -> float:
        """Of the best K's score."""
        return self.at(self.best_k).standard_error

    @cached_property
    def expected(self) -> Estimate:
        """What choosing K this way scores on rows that had no part in the choice."""
        return self.by_k.nested()

    @cached_property
    def of_usual_ks(self) -> tuple[float, Estimate]:
        """The best score among `USUAL_KS`, and `expected` for a choice among those alone."""
        usual = self.by_k.take(np.flatnonzero(self.ks <= USUAL_KS[-1]))
        return usual.best().value, usual.nested()

    @property
    def expected_score(self) -> float:
        return self.expected.value

    @property
    def expected_error(self) -> float:
        return self.expected.error

    @property
    def baseline(self) -> float:
        return self.constant.value

    @property
    def beats_baseline(self) -> bool:
        return compare(self.expected, self.constant).is_better

    @property
    def close_ks(self) -> list[int]:
        """The other Ks within the best one's standard error, on its plateau or apart from it."""
        return [k for k in self.ks[self._is_close].tolist() if k != self.best_k]

    @property
    def plateau(self) -> tuple[int, ...]:
        """The unbroken run of Ks around the best whose means lie within its standard error."""
        runs = np.cumsum(~self._is_close)
        return tuple(self.ks[self._is_close & (runs == runs[self.ks == self.best_k])].tolist())

    @property
    def wider_range(self) -> tuple[int, int] | None:
        """The range to try next, if the best K is at an edge beyond which there are more."""
        first, last = int(self.ks[0]), int(self.ks[-1])
        step = int(np.diff(self.ks).min(initial=2))
        if self.best_k == last and last + step <= self.largest_possible_k:
            return first, min(max(3 * last, 10), self.largest_possible_k)
        return (1, last) if self.best_k == first > 1 else None

    def at(self, k: int) -> Estimate:
        return self.by_k.at(self.ks.tolist().index(k))

    def score_at(self, k: int) -> float:
        return float(self.mean_scores[self.ks.tolist().index(k)])

    def table(self) -> pd.DataFrame:
        """The curve, with a row for each K."""
        name = self.score.name
        seen = {} if self.training_scores is None else {f"training_{name}": self.training_scores}
        folds = {f"fold_{at}": scores for at, scores in enumerate(self.fold_scores, 1)}
        plateau = np.isin(self.ks, self.plateau)
        return pd.DataFrame(
            {"k": self.ks, f"mean_{name}": self.mean_scores, **seen, "on_plateau": plateau, **folds}
        )

    def __repr__(self) -> str:
        first, last, text = self.plateau[0], self.plateau[-1], self.score.text
        plateau = f", on a plateau from {first} to {last}" if first < last else ""
        lines = (
            f"K={self.best_k} is the best of {len(self.ks)} tried{plateau}.",
            f"Expect {self.score.label} {text(self.expected_score, self.expected_error)} on new "
            f"rows (baseline {text(self.baseline)}).",
        )
        return "\n".join([*lines, *self.notes])

    @cached_property
    def _is_close(self) -> np.ndarray:
        reach = self.at(self.best_k).error + 1e-12 * abs(self.best_score)
        return (np.abs(self.mean_scores - self.best_score) <= reach) & self.by_k.can_be_picked


@dataclass(frozen=True, eq=False)
class _Task:
    """One fold's part of a sweep: the unit of work that an executor is sent."""

    params: Params
    fold: int
    ks: tuple[int, ...]
    with_training_scores: bool


@within_n_jobs
def sweep_k(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: Scoring = None,
    *,
    groups: Any = None,
    seed: int = 0,
    training_scores: bool = False,
    max_scored_rows: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Cross-validate a model at every K, from one neighbour search a fold.

    Parameters
    ----------
    model : KNNClassifier or KNNRegressor
        Its own `n_neighbors` is ignored, and it is left untouched.
    X : DataFrame, array or sparse matrix of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    ks : iterable of int
        Those above the rows of the smallest training fold are left out.
    cv : int, "loo", scikit-learn splitter, or iterable of (train, test) positions
        A number means shuffled folds, stratified for classes. It and "loo" keep copies together.
    scoring : str or (str, label), optional
        A score's name, ours or scikit-learn's, and for F1 or average precision its class. The
        default is accuracy or RMSE, or cost if the model has costs.
    groups : array-like of shape (n_rows,), optional
        Passed to the splitter. Folds that would split a group are refused.
    seed : int
        For shuffled folds and samples.
    training_scores : bool
        Whether to score rows that the model has seen, too.
    max_scored_rows : int, optional
        Score a sample of this many held-out rows. Models still train on all.
    executor : concurrent.futures.Executor, optional
        It is given a task for each fold.
    progress : callable, optional
        Called with the fraction done. Raise from it to stop.

    Returns
    -------
    Sweep
    """
    context = make_context(model, X, y, cv, scoring, groups=groups, seed=seed)
    context = context.sampled(most_scored=max_scored_rows)
    (found,) = sweeps(context, [model.params()], ks, progress, executor, training_scores)
    return found


def sweep(
    context: Context, params: Params, ks: Iterable[int], progress: Progress | None = None
) -> Sweep:
    """As `sweep_k`, in a context that is already made."""
    (found,) = sweeps(context, [params], ks, progress)
    return found


def sweeps(
    context: Context,
    variants: Sequence[Params],
    ks: Iterable[int],
    progress: Progress | None = None,
    executor: Executor | None = None,
    training_scores: bool = False,
) -> Iterator[Sweep]:
    """A sweep for each of `variants` in turn, with K capped at the smallest training fold."""
    if not isinstance(ks, Iterable):
        raise KNNError(f"ks is {ks!r}. Give a list or a range of Ks, such as range(1, 51).")
    if not (asked := sorted({check_k(k, MAX_K) for k in ks})):
        raise KNNError("ks is empty. Give at least one K.")
    folds, constant, tasks = len(context.folds), context.baseline, []
    for params in variants:
        if asked[0] > (rows := context.smallest_training(params)):
            raise KNNError(
                f"K is {asked[0]}, but the smallest training fold has {rows} rows. "
                "Lower K, or use more folds."
            )
        possible = tuple(k for k in asked if k <= rows)
        tasks += [_Task(params, at, possible, training_scores) for at in range(folds)]
    progress = embed_texts(variants, context.training_data.features, progress)
    cells = context.training_data.features.values.size
    together = thread_count() if cells in _CELLS_FOR_FOLDS_TOGETHER else 1
    sent = context if executor is None else context.without_texts()
    arriving: Any = ParallelMap(sent, executor).map(_score_fold, tasks, progress, together)
    with closing(arriving):
        for task in tasks[::folds]:
            by_block, seen, recalls = zip(*islice(arriving, folds), strict=True)
            rows = context.smallest_training(task.params)
            # Where every training row votes, even classes tie and the nearest row decides. That
            # says nothing of the same K on all the rows.
            takes_all = (np.array(task.ks) == rows) & (len(task.ks) > 1)
            yield Sweep(
                ks=np.array(task.ks),
                by_k=replace(context.gathered(by_block), barred=takes_all),
                constant=constant,
                training_scores=np.mean(seen, axis=0) if training_scores else None,
                largest_possible_k=min(MAX_K, rows),
                rows_scored=context.rows_scored,
                notes=_notes(context, task, asked[-1], rows, float(np.mean(recalls))),
            )
        # Running on to the end reports the last of the progress.
        next(arriving, None)


def spread_ks(largest: int, count: int = 28) -> list[int]:
    """Ks from 1 to `largest` in growing steps."""
    return np.unique(np.geomspace(1, largest, count).round().astype(int)).tolist()


def _score_fold(
    context: Context, task: _Task, progress: Progress
) -> tuple[np.ndarray, Floats | None, float]:
    """The fold's scores by block, its training scores, and the recall of its index."""
    training_data, score, fold = context.training_data, context.score, context.folds[task.fold]
    model = FoldModel(training_data, fold, task.params, part(progress, 0, 2))
    classes = training_data.classes
    width = len(classes) if score.needs_probabilities and classes is not None else 1
    size = max(1, _MOST_PREDICTIONS // (len(fold.test) * width))
    starts, batches = range(0, len(task.ks), size), []
    for step, start in enumerate(starts):
        report = part(part(progress, 1, 2), step, len(starts))
        predictions = model.predict(
            task.ks[start : start + size], score.needs_probabilities, report
        )
        batches.append(context.by_block(task.fold, predictions))

    state, on_training = model.fits[0], None
    if task.with_training_scores:
        rows = sample(len(state.training), ROUGH_ESTIMATE_ROWS, context.seed)
        seen = state.training.take(rows)
        predictions = state.predict(seen.features, task.ks, score.needs_probabilities)
        on_training = score.measure(seen.targets, predictions)
    recall = state.recall(training_data.features.take(fold.test[:TRIAL_ROWS]), task.ks[-1])
    return np.concatenate(batches, axis=-1), on_training, recall


def _notes(
    context: Context, task: _Task, largest_k: int, rows: int, recall: float
) -> tuple[str, ...]:
    notes = list(context.notes)
    if context.folds[0].train is None:
        once = "Leave-one-out fits the scaling and the filling once, on all rows."
        notes += notes_on_folds(context.training_data, context.folds[0], task.params) or [once]
    if largest_k > rows:
        notes.append(
            f"K stops at {task.ks[-1]}, because the smallest training fold has {rows} rows."
        )
    if task.params.algorithm == "lsh":
        notes.append(f"LSH is approximate: it found {recall:.0%} of the true neighbours.")
    return tuple(notes)
