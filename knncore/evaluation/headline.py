"""The one score to expect of a model on new rows, however its settings were arrived at."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Literal

from knncore.data import Dataset
from knncore.evaluation.context import Context, make_context, require_model
from knncore.evaluation.decision import ThresholdSweep, sweep_thresholds
from knncore.evaluation.estimates import Estimate, compare
from knncore.evaluation.picks import Pick, Search, find_pick
from knncore.evaluation.scores import Score, Scoring, choose_score
from knncore.evaluation.sweep import USUAL_KS, Sweep, spread_ks, sweeps
from knncore.evaluation.validation import Validation
from knncore.limits import MAX_K, check_k
from knncore.predict.costs import Costs
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.sampling import MOST_SCORED_ROWS
from knncore.threads import within_n_jobs

Reason = Literal["k", "threshold"] | Search
_REASONS: dict[Reason, str] = {
    "k": "K can be picked",
    "threshold": "K and the threshold can be picked",
    "leaderboard": "the metric was picked",
    "tuning": "the model was tuned",
}


@dataclass(frozen=True, eq=False, repr=False)
class Headline:
    """What to expect of a model on new rows. While a pick is stale, there is no such figure.

    Attributes
    ----------
    k : int
        The model's, capped at the smallest training fold.
    expected : Estimate or None
        It has `value` and `error`, and can be compared with another on the same folds.
    own : Estimate
        The model's own held-out score, which is never worse than `expected`.
    constant : Estimate
        The baseline, on the same folds.
    reasons : tuple of {"k", "threshold", "leaderboard", "tuning"}
        Why `own` is better than `expected`. Empty if they are the same.
    pick : Pick or None
        The one that the model's settings come from.
    """

    k: int
    expected: Estimate | None
    own: Estimate
    constant: Estimate
    reasons: tuple[Reason, ...]
    pick: Pick | None

    @property
    def score(self) -> Score:
        return self.own.score

    @property
    def value(self) -> float | None:
        return None if self.expected is None else self.expected.value

    @property
    def error(self) -> float | None:
        return None if self.expected is None else self.expected.error

    @property
    def baseline(self) -> float:
        return self.constant.value

    @property
    def is_stale(self) -> bool:
        """Whether `pick` was scored on other rows, folds or costs, and needs `rescore`."""
        return self.expected is None

    @property
    def verdict(self) -> Literal["better", "unclear", "worse"] | None:
        """Whether it is clearly better than the baseline, clearly worse, or neither."""
        if self.expected is None:
            return None
        lead = compare(self.expected, self.constant)
        return "better" if lead.is_better else "worse" if lead.is_worse else "unclear"

    @property
    def explanation(self) -> str:
        """A line for wherever the model's own held-out rows are shown, if they look better."""
        own = self.score.text(self.own.value)
        if not self.reasons or (self.value is not None and own == self.score.text(self.value)):
            return ""
        return (
            f"The held-out rows' own {self.score.label}, {own}, is optimistic, because "
            f"{_REASONS[self.reasons[-1]]} on those same rows."
        )

    def __repr__(self) -> str:
        label, text = self.score.label, self.score.text
        if self.expected is None:
            return f"No {label} to expect until `rescore` has scored the pick again."
        return (
            f"At K={self.k}, expect {label} {text(self.expected.value, self.expected.error)} on "
            f"new rows (baseline {text(self.baseline)}). {self.explanation}"
        ).strip()


def headline(
    model: KNNModel,
    data: Dataset,
    validation: Validation | None = None,
    scoring: Scoring = None,
    picks: Iterable[Pick] = (),
    *,
    sweep: Sweep | ThresholdSweep | None = None,
    progress: Progress | None = None,
) -> Headline:
    """The score to expect of a model on new rows, which allows for its settings being picked.

    It is the worse of the model's own held-out score and the score to expect of picking K, and the
    threshold if it has one. The optimistic bias of a pick that it comes from is then taken off.

    Parameters
    ----------
    model : KNNClassifier or KNNRegressor
        It is left untouched.
    data : Dataset
        One that is `corrected` is scored as it was before.
    validation : Validation, optional
        The default is automatic.
    scoring : str or (str, label), optional
        As in `sweep_k`.
    picks : iterable of Pick
        Every leaderboard row and tuning that was ever put to use on this table, in any order.
    sweep : Sweep or ThresholdSweep, optional
        One of this model, data, validation and scoring. If it `serves`, nothing is searched.
    progress : callable, optional
        Called with the fraction done. Raise from it to stop.

    Returns
    -------
    Headline
    """
    require_model(model)
    data, validation = data.original or data, validation or Validation()
    if sweep is None or not serves(sweep, model):
        sweep = headline_sweep(model, data, validation, scoring, progress=progress)
    k = min(check_k(model.n_neighbors, MAX_K), sweep.largest_possible_k)
    reasons: list[Reason] = []
    if isinstance(sweep, ThresholdSweep):
        own = sweep.at(_threshold(model)[1])
        expected = _allowing_for_a_pick(own, sweep.best_score, sweep.expected)
    else:
        own = sweep.at(k)
        expected = _allowing_for_a_pick(own, *sweep.of_usual_ks)
    if expected is not own:
        reasons.append("threshold" if isinstance(sweep, ThresholdSweep) else "k")

    pick, is_stale = find_pick(picks, model, data, validation, own.score)
    if pick is not None and (is_stale or pick.bias):
        reasons.append(pick.by)
    if pick is not None:
        expected = expected.moved_to(expected.value - own.score.sign * pick.bias, pick.error)
    return Headline(k, None if is_stale else expected, own, sweep.constant, tuple(reasons), pick)


def serves(sweep: Sweep | ThresholdSweep, model: KNNModel) -> bool:
    """Whether a sweep has all the Ks, or thresholds, that the model's headline needs."""
    k = min(model.n_neighbors, sweep.largest_possible_k)
    if isinstance(sweep, Sweep):
        needed = {k, *USUAL_KS[: sweep.largest_possible_k]}
        return not _is_by_threshold(model, sweep.score) and needed <= set(sweep.ks.tolist())
    if not _is_by_threshold(model, sweep.constant.score):
        return False
    flagged, share = _threshold(model)
    return (k, flagged) == (sweep.k, sweep.flagged) and share in sweep.thresholds


@within_n_jobs
def headline_sweep(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Sweep | ThresholdSweep:
    """All the searching behind `headline`. It serves any usual K, or any whole-percent threshold
    at the model's K."""
    cv = validation.cv(data)
    context = make_context(model, data.X, data.y, cv, scoring, seed=validation.seed)
    return _sweep(context, model, executor, progress)


def sweep_on_same_folds(
    model: KNNModel,
    data: Dataset,
    cv: Any,
    scoring: Scoring,
    costs: Costs | None,
    seed: int,
    progress: Progress | None = None,
) -> Sweep | ThresholdSweep:
    """`headline_sweep` on another model's folds and priced by its costs, so that the two can be
    compared. `data` has the same rows, perhaps with other features."""
    context = make_context(model, data.X, data.y, cv, scoring, seed=seed)
    score = choose_score(scoring, context.training_data, costs)
    return _sweep(replace(context, score=score), model, None, progress)


def _sweep(
    context: Context, model: KNNModel, executor: Executor | None, progress: Progress | None
) -> Sweep | ThresholdSweep:
    params = model.params()
    context, k = context.sampled(most_scored=MOST_SCORED_ROWS), check_k(model.n_neighbors, MAX_K)
    if _is_by_threshold(model, context.score):
        return sweep_thresholds(context, params, k, spread_ks(USUAL_KS[-1]), progress)
    ks = [*USUAL_KS, min(k, context.smallest_training(params))]
    (found,) = sweeps(context, [params], ks, progress, executor)
    return found


def advised_threshold(thresholds: ThresholdSweep, without: Headline) -> float | None:
    """The best threshold, if it raises the headline. `without` is that of the same model with no
    threshold and no picks, whose bias would come off both alike."""
    best = thresholds.best_threshold
    expected = _allowing_for_a_pick(thresholds.at(best), thresholds.best_score, thresholds.expected)
    assert without.value is not None
    return best if without.score.sign * (expected.value - without.value) > 0 else None


def _allowing_for_a_pick(own: Estimate, best_score: float, picked: Estimate) -> Estimate:
    """The worse of a candidate's own score and that of picking one, so a better candidate is never
    quoted lower. One that beats all that were picked among keeps its lead over their best."""
    sign = own.score.sign
    if sign * (own.value - picked.value) <= 1e-12 * abs(own.value):
        return own
    lead = own.value - best_score
    return picked.moved_to(picked.value + lead) if sign * lead > 1e-12 * abs(own.value) else picked


def _is_by_threshold(model: KNNModel, score: Score) -> bool:
    return model.params().threshold is not None and not score.needs_probabilities


def _threshold(model: KNNModel) -> tuple[object, float]:
    threshold = model.params().threshold
    assert threshold is not None
    return threshold
