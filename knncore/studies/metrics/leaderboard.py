"""Which metric and scaling? Each at its own best K, on the same folds, tested against the best."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Floats
from knncore.evaluation.context import Gap, Trial, make_trial, paired_margin
from knncore.evaluation.fanout import Fanout
from knncore.evaluation.fold_scores import score_fold
from knncore.evaluation.folds import Fold
from knncore.evaluation.scores import Score
from knncore.evaluation.sweep import Sweep, summarise, sweep_tasks
from knncore.evaluation.uncertainty import nested_scores
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.space.metrics import METRICS, why_unsuited
from knncore.studies.metrics.candidates import (
    WIDEST_FOR_QUANTILES,
    Candidate,
    candidates,
    is_too_wide_for_quantiles,
)

# With half as many, the paired test misses gaps on California that all the rows show.
QUICK_SCORED_ROWS = 8_000
_PARTS_OF_A_SINGLE_FOLD = 10


@dataclass(frozen=True, eq=False)
class Entry:
    candidate: Candidate
    sweep: Sweep
    behind: Gap
    """The best entry's lead over this one."""


@dataclass(frozen=True, eq=False)
class Leaderboard:
    entries: tuple[Entry, ...]
    """The best first; of equals, the commoner choice."""
    unsuited: dict[str, str]
    """The reason for each metric that has no entry."""
    expected_score: float
    """What picking the metric, the scaling and K this way scores on rows outside the pick."""
    pairs: int
    """How many folds, or parts of a single fold, the paired test rests on."""
    is_single_fold: bool
    waiting: int
    """How many candidates are still to be scored."""
    notes: tuple[str, ...]

    @property
    def best(self) -> Entry:
        return self.entries[0]

    @property
    def score(self) -> Score:
        return self.best.sweep.score

    @property
    def level_with_best(self) -> tuple[Entry, ...]:
        """The other entries that can't be told from the best."""
        return tuple(entry for entry in self.entries[1:] if not entry.behind.is_clear)

    @property
    def beats_baseline(self) -> bool:
        sweep = self.best.sweep
        return self.score.sign * (self.expected_score - sweep.baseline) > 2 * sweep.standard_error

    def expectation_for(self, entry: Entry) -> tuple[float, float]:
        """The score to expect of an entry that was picked from this board, and its error.

        Its own allows for picking K, and the board's for picking the row. The worse one holds.
        """
        own, board = entry.sweep.expected_score, self.expected_score
        worse = min(own, board, key=lambda value: self.score.sign * value)
        return board if entry is self.best else worse, entry.sweep.standard_error

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                **vars(entry.candidate),
                "best_k": entry.sweep.best_k,
                self.score.name: entry.sweep.best_score,
                "behind_best": entry.behind.size,
                "margin": entry.behind.margin,
                "clearly_behind": entry.behind.is_clear,
            }
            for entry in self.entries
        )

    def entry_for(self, metric: str, scaling: str, p: float) -> Entry | None:
        """The entry that measures as a model with these parameters does."""
        if metric == "minkowski":
            metric = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(p, metric)
        scaling = METRICS[metric].equivalent_scaling(scaling) or scaling
        for entry in self.entries:
            own = entry.candidate
            if own.metric == metric and own.scaling in (None, scaling) and own.p in (None, p):
                return entry
        return None


@dataclass(frozen=True, eq=False)
class _Scored:
    candidate: Candidate
    sweep: Sweep
    paired: Floats
    """Folds, or parts of the only fold, by Ks."""

    @property
    def at_best_k(self) -> Floats:
        return self.paired[:, self.sweep.ks.tolist().index(self.sweep.best_k)]


def leaderboard(*args: Any, **kwargs: Any) -> Leaderboard:
    """The finished board, from the arguments of `growing_leaderboard`."""
    *_, board = growing_leaderboard(*args, **kwargs)
    return board


def growing_leaderboard(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: str | None = None,
    *,
    seed: int = 0,
    max_scored_rows: int = QUICK_SCORED_ROWS,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Leaderboard]:
    """The board after each candidate. The model gives all but the metric, the scaling and K."""
    trial = make_trial(model.examples(X, y), cv, scoring, seed, most_scored=max_scored_rows)
    examples, folds = trial.examples, trial.folds
    # An index that the model names may not suit every metric, and all exact ones agree.
    params = replace(model.params(), algorithm="auto")
    reasons = {name: why_unsuited(name, examples.features) for name in METRICS}
    unsuited = {name: reason for name, reason in reasons.items() if reason}
    tried = candidates(examples.features, params.p)
    own_tasks = sweep_tasks(params, folds, ks, trial.score, seed)
    if len(folds) == 1:
        own_tasks += [
            replace(own_tasks[0], fold=part, is_only_fold=False) for part in _parts(trial)
        ]
    changes: list[dict[str, Any]] = [candidate.parameters() for candidate in tried]
    tasks = [replace(task, params=replace(params, **c)) for c in changes for task in own_tasks]

    scored: list[_Scored] = []
    arriving: Any = Fanout(examples, executor).map(score_fold, tasks, progress)
    with closing(arriving):
        for done, candidate in enumerate(tried, 1):
            results = list(islice(arriving, len(own_tasks)))
            sweep = summarise(examples, folds, own_tasks[0], results[: len(folds)])
            paired = np.array([each.scores for each in results[len(folds) :] or results])
            scored.append(_Scored(candidate, sweep, paired[~np.isnan(paired).any(axis=1)]))
            yield _ranked(trial, scored, unsuited, len(tried) - done)


def _parts(trial: Trial) -> list[Fold]:
    """The only fold's test rows, dealt into parts that each get their share of every class."""
    (fold,) = trial.folds.folds
    rows = np.random.default_rng(trial.seed).permutation(fold.test)
    if trial.examples.classes is not None:
        rows = rows[np.argsort(trial.examples.targets[rows], kind="stable")]
    count = int(np.clip(len(rows) // 2, 1, _PARTS_OF_A_SINGLE_FOLD))
    return [Fold(fold.train, rows[at::count]) for at in range(count)]


def _ranked(
    trial: Trial, scored: list[_Scored], unsuited: dict[str, str], waiting: int
) -> Leaderboard:
    score, repeats = trial.score, trial.folds.repeats
    order = sorted(scored, key=lambda each: -float(f"{score.sign * each.sweep.best_score:.11e}"))
    best = order[0]
    entries = tuple(
        Entry(
            each.candidate,
            each.sweep,
            Gap(
                abs(best.sweep.best_score - each.sweep.best_score),
                paired_margin(best.at_best_k - each.at_best_k, trial.overlap, repeats),
            ),
        )
        for each in order
    )
    expected = best.sweep.expected_score
    if len(best.paired) > repeats:
        # Of equal columns the last is picked, so the commoner choices go last.
        columns = np.hstack([each.paired for each in reversed(scored)])
        # Over folds this is the mean score of the picks. Small parts of one fold would bias that
        # mean, so it is taken as a loss from the winner's score on the whole fold.
        loss = best.at_best_k.mean() - nested_scores(columns, score, repeats).mean()
        expected = best.sweep.best_score - float(loss)
    pairs, is_single = len(best.paired) // repeats, len(trial.folds) == 1
    notes = best.sweep.notes
    if is_too_wide_for_quantiles(trial.examples.features):
        notes += (f"Quantile scaling is not tried on over {WIDEST_FOR_QUANTILES} features.",)
    return Leaderboard(entries, unsuited, expected, pairs, is_single, waiting, notes)
