"""Which metric and scaling? Each at its own best K, on the same folds."""

import math
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from knncore.evaluation.context import Context, make_context
from knncore.evaluation.estimates import Difference, Estimate, ScoreTable, compare
from knncore.evaluation.scores import Score, Scoring
from knncore.evaluation.sweep import Sweep, sweeps
from knncore.predict.adjusting import why_not_adjusted
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.progress import Progress, part
from knncore.sampling import QUICK_SCORED_ROWS
from knncore.space.features import Features, read_features
from knncore.space.learned.space import LEARNED_K, LEARNED_KERNEL
from knncore.space.metrics import METRICS, why_unsuited
from knncore.space.scaling import SCALINGS
from knncore.space.warping import DEFAULT_WINDOW
from knncore.studies.metrics.options import texts_to_try, windows_to_try
from knncore.threads import within_n_jobs

# Quantile scaling is fitted column by column, and past this it would take most of the time.
_WIDEST_FOR_QUANTILES = 200
# Minkowski's p where the model's own would repeat another metric.
_SPARE_P = 3.0
# The metrics that learn are also tried at these, whatever the range of Ks.
_GENEROUS_KS = range(10, LEARNED_K + 1, 10)
# Columns that a table of the board has only where they apply.
_OPTIONAL = ("text", "aggregate", "window")


@dataclass(frozen=True)
class Candidate:
    """`scaling` is None where it makes no difference, and `p` except for Minkowski. `weights` is
    None unless the metric is trained for a kernel of its own, `text` for a table without any,
    `aggregate` for a classifier or a median, and `window` except for DTW.
    """

    metric: str
    scaling: str | None
    p: float | None = None
    weights: str | None = None
    text: str | None = None
    aggregate: str | None = None
    window: float | None = None

    def parameters(self) -> dict[str, str | float]:
        """What to set on a model, or on its `Params`."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def applied_to(self, params: Params) -> Params:
        changes: dict[str, Any] = self.parameters()
        return replace(params, **changes)


@dataclass(frozen=True, eq=False)
class Entry:
    """A candidate's line on the leaderboard."""

    candidate: Candidate
    sweep: Sweep
    behind: Difference
    """How much better the best entry is than this one."""


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """Metrics and scalings, ranked by their scores at their own best K. `table()` lists them.

    Attributes
    ----------
    entries : tuple of Entry
        The best first; of equals, the commoner choice.
    unsuited : dict of str to str
        The reason for each metric that has no entry.
    expected : Estimate
        What picking the metric, the scaling and K this way scores on rows outside the pick.
    scored : dict of Candidate to Sweep
        In the order tried.
    pending : tuple of Candidate
        Those still to be scored.
    candidate_notes : tuple of str
        What was not tried, and why. `notes` adds those of the sweeps.
    """

    entries: tuple[Entry, ...]
    unsuited: dict[str, str]
    expected: Estimate
    scored: dict[Candidate, Sweep]
    pending: tuple[Candidate, ...]
    candidate_notes: tuple[str, ...]

    @property
    def best(self) -> Entry:
        return self.entries[0]

    @property
    def score(self) -> Score:
        return self.best.sweep.score

    @property
    def waiting(self) -> int:
        return len(self.pending)

    @property
    def waits_for_learning(self) -> bool:
        """Whether every fixed metric is ranked, and one that learns is still to come."""
        return bool(self.pending) and all(METRICS[c.metric].supervised for c in self.pending)

    @property
    def notes(self) -> tuple[str, ...]:
        of_sweeps = (note for found in self.scored.values() for note in found.notes)
        return (*dict.fromkeys(of_sweeps), *self.candidate_notes)

    @property
    def level_with_best(self) -> tuple[Entry, ...]:
        """The other entries that can't be told from the best."""
        return tuple(entry for entry in self.entries[1:] if not entry.behind.is_clear)

    @property
    def expected_score(self) -> float:
        return self.expected.value

    @property
    def beats_baseline(self) -> bool:
        return compare(self.expected, self.best.sweep.constant).is_better

    def table(self) -> pd.DataFrame:
        unused = {n for n in _OPTIONAL if not any(getattr(each, n) for each in self.scored)}
        return pd.DataFrame(
            {
                **{n: v for n, v in vars(entry.candidate).items() if n not in unused},
                "best_k": entry.sweep.best_k,
                self.score.name: entry.sweep.best_score,
                "behind_best": entry.behind.size,
                "margin": entry.behind.margin,
                "clearly_behind": entry.behind.is_clear,
            }
            for entry in self.entries
        )

    def entry_for(
        self,
        metric: str,
        scaling: str,
        p: float,
        text: str = "words",
        aggregate: str = "mean",
        window: float = DEFAULT_WINDOW,
    ) -> Entry | None:
        """The entry that measures as a model with these parameters does."""
        if metric == "minkowski":
            metric = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(p, metric)
        scaling = METRICS[metric].equivalent_scaling(scaling) or scaling
        asked = vars(Candidate(metric, scaling, p, None, text, aggregate, window))
        for entry in self.entries:
            if all(asked[n] in (None, v) for n, v in entry.candidate.parameters().items()):
                return entry
        return None

    def __repr__(self) -> str:
        sweep, text = self.best.sweep, self.score.text
        best = {**self.best.candidate.parameters(), "n_neighbors": sweep.best_k}
        lines = (
            f"Best of {len(self.entries)}: {', '.join(f'{n}={v!r}' for n, v in best.items())}.",
            f"{len(self.level_with_best)} of the others can't be told from it.",
            f"Expect {self.score.label} {text(self.expected_score, sweep.expected_error)} "
            f"on new rows (baseline {text(sweep.baseline)}).",
        )
        return "\n".join([*lines, *self.notes])


@within_n_jobs
def leaderboard(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: Scoring = None,
    *,
    seed: int = 0,
    max_scored_rows: int = QUICK_SCORED_ROWS,
    supervised: bool = True,
    adjusted: bool = True,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Leaderboard:
    """Sweep K under every metric that suits X, with each scaling that changes it, and rank them.

    Parameters
    ----------
    model : KNNClassifier or KNNRegressor
        It gives all but the metric, the scaling and K, and is left untouched. DTW is
        tried at several windows, and texts by each way to compare them.
    X, y, ks, cv, scoring, seed, executor, progress
        As in `sweep_k`. A big table is sampled, which the result's `notes` say.
    max_scored_rows : int
        Score a sample of this many held-out rows.
    supervised : bool
        Whether to try `learned` and `forest` too, which are the slowest.
    adjusted : bool
        Whether to try those two and Euclidean with the adjusted mean too, which is slow at many Ks.
        A median stays a median.

    Returns
    -------
    Leaderboard
    """
    *_, board = growing_leaderboard(
        model,
        X,
        y,
        ks,
        cv,
        scoring,
        seed=seed,
        max_scored_rows=max_scored_rows,
        supervised=supervised,
        adjusted=adjusted,
        executor=executor,
        progress=progress,
    )
    return board


def growing_leaderboard(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: Scoring = None,
    *,
    seed: int = 0,
    max_scored_rows: int = QUICK_SCORED_ROWS,
    supervised: bool = True,
    adjusted: bool = True,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Leaderboard]:
    """As `leaderboard`, but yields the board after each candidate. The metrics that learn are slow,
    so they come last."""
    context, params = _context_and_params(model, X, y, cv, scoring, seed, max_scored_rows)
    features, ks = context.training_data.features, list(ks) if isinstance(ks, Iterable) else ks
    unsuited = _unsuited(features)
    windows, of_windows = ([], ()) if "dtw" in unsuited else windows_to_try(context)
    texts, of_texts = texts_to_try(features, params.text)
    by_text = [_text_candidates(features, text) for text in texts if text != "words"]
    fixed = [
        _with_aggregates(tried, context, params, adjusted)
        for tried in (candidates(features, params.p, windows), *by_text)
    ]
    last = _with_aggregates(_supervised_candidates(features), context, params, adjusted)
    notes = (*of_windows, *of_texts)
    if _is_too_wide_for_quantiles(features):
        notes += (f"Quantile scaling is not tried on over {_WIDEST_FOR_QUANTILES} features.",)
    stages = [tried for tried in (*fixed, last if supervised else []) if tried]
    scored: dict[Candidate, Sweep] = {}
    for stage, tried in enumerate(stages):
        arriving = _swept(context, params, tried, ks, executor, part(progress, stage, len(stages)))
        with closing(arriving):
            for candidate, found in arriving:
                scored = scored | {candidate: found}
                pending = tuple(c for c in chain(*fixed, last) if c not in scored)
                yield _ranked(scored, unsuited, pending, notes)


def distinct_p(p: float) -> float:
    """A p at which Minkowski differs from the other metrics: this one, if it will do."""
    return _SPARE_P if p in (1, 2, math.inf) else p


def candidates(
    features: Features, p: float, windows: Iterable[float] = (DEFAULT_WINDOW,)
) -> list[Candidate]:
    """Each fixed metric that suits, with each scaling that changes it, the commonest first.

    DTW is the slowest, so it comes last, at each of `windows`.
    """
    has_numbers = "number" in features.schema.kinds
    suited = {name: entry for name, entry in METRICS.items() if not why_unsuited(name, features)}
    found = (
        Candidate(
            name,
            metric.equivalent_scaling(scaling) if has_numbers else None,
            distinct_p(p) if metric.uses_p else None,
            text="words" if features.texts else None,
        )
        for scaling in SCALINGS
        if scaling != "quantile" or not _is_too_wide_for_quantiles(features)
        for name, metric in suited.items()
        if scaling in metric.tried_scalings and not metric.uses_window
    )
    scalings = suited["dtw"].tried_scalings if "dtw" in suited else ()
    warped = (Candidate("dtw", scaling, window=w) for w in windows for scaling in scalings)
    return [*dict.fromkeys(found), *warped]


def _text_candidates(features: Features, text: str) -> list[Candidate]:
    """Cosine, which suits texts of unit length, and Euclidean where that ranks otherwise."""
    kinds = features.schema.kinds
    metrics = ["cosine", "euclidean"] if len(kinds) > 1 else ["cosine"]
    scaling = "standard" if "number" in kinds else None
    return [Candidate(metric, scaling, text=text) for metric in metrics]


def _supervised_candidates(features: Features) -> list[Candidate]:
    """The metrics that suit and learn from the target, with the kernel they are trained for."""
    return [
        Candidate(name, None, weights=LEARNED_KERNEL)
        for name, metric in METRICS.items()
        if metric.supervised and not why_unsuited(name, features)
    ]


def _with_aggregates(
    tried: list[Candidate], context: Context, params: Params, adjusted: bool
) -> list[Candidate]:
    """Each with the mean, and then if asked a few with the adjusted mean."""
    if context.training_data.classes is not None or params.aggregate == "median":
        return tried
    few = (
        replace(each, aggregate="adjusted")
        for each in tried
        if METRICS[each.metric].supervised
        or (each.metric == "euclidean" and each.scaling in ("standard", None))
    )
    features = context.training_data.features
    few = (c for c in few if adjusted and not why_not_adjusted(c.applied_to(params), features))
    return [*(replace(each, aggregate="mean") for each in tried), *few]


def _is_too_wide_for_quantiles(features: Features) -> bool:
    return features.schema.kinds.count("number") > _WIDEST_FOR_QUANTILES


def unsuited_metrics(X: Any) -> dict[str, str]:
    """The reason for each metric that doesn't suit a table."""
    return _unsuited(read_features(X))


def _unsuited(features: Features) -> dict[str, str]:
    return {name: reason for name in METRICS if (reason := why_unsuited(name, features))}


def _context_and_params(
    model: KNNModel, X: Any, y: Any, cv: Any, scoring: Scoring, seed: int, most_scored: int
) -> tuple[Context, Params]:
    context = make_context(model, X, y, cv, scoring, seed=seed).affordable(most_scored=most_scored)
    # An index that the model names may not suit every metric, and all exact ones agree.
    return context, replace(model.params(), algorithm="auto")


def _swept(
    context: Context,
    params: Params,
    tried: list[Candidate],
    ks: Iterable[int],
    executor: Executor | None,
    progress: Progress | None,
) -> Generator[tuple[Candidate, Sweep], None, None]:
    if any(METRICS[candidate.metric].supervised for candidate in tried):
        ks = [*ks, *_GENEROUS_KS]
    arriving: Any = sweeps(context, [c.applied_to(params) for c in tried], ks, progress, executor)
    with closing(arriving):
        yield from zip(tried, arriving, strict=True)


def _ranked(
    scored: dict[Candidate, Sweep],
    unsuited: dict[str, str],
    pending: tuple[Candidate, ...],
    notes: tuple[str, ...],
) -> Leaderboard:
    def rank(candidate: Candidate) -> float:
        return -float(f"{scored[candidate].score.sign * scored[candidate].best_score:.11e}")

    order = sorted(scored, key=rank)
    winner = scored[order[0]].by_k.best()
    entries = tuple(Entry(c, scored[c], compare(winner, scored[c].by_k.best())) for c in order)
    # Of equal columns the last is picked, so the commoner choices go last.
    expected = ScoreTable.joined([found.by_k for found in reversed(scored.values())]).nested()
    return Leaderboard(entries, unsuited, expected, scored, pending, notes)
