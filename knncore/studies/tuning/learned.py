"""The learned metric against the greedy search's settings, on rows that neither learned from."""

from dataclasses import dataclass, replace

import numpy as np

from knncore.evaluation.context import Context
from knncore.evaluation.estimates import t_statistic
from knncore.evaluation.folds import Fold, Rows, hold_out
from knncore.evaluation.held_out import folds_to_fit, scored_rows
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS
from knncore.space.learned.space import LEARNED_K, LEARNED_KERNEL
from knncore.studies.tuning.candidates import relevance
from knncore.studies.tuning.greedy import MIN_T, MIN_T_OVER_BASELINE, GreedySearch
from knncore.studies.tuning.objective import Choice, Objective, Outcome

_TEST_SHARE = 0.25


@dataclass(frozen=True)
class Contest:
    """The greedy search started from `model`, spent `evaluations`, and `found` these settings."""

    model: KNNModel
    evaluations: int
    found: Choice
    start_score: float
    search_score: float


def try_learned(
    objective: Objective, contest: Contest, progress: Progress
) -> tuple[Outcome, float] | None:
    """The learned metric's outcome and the t statistic of its gain, if it is the better."""
    context, names = objective.context, objective.context.training_data.features.schema.names
    # K is not chosen by a score, so that the score stays a held-out one.
    start = Choice.of(contest.model, names)
    choice = replace(start, metric="learned", weights=LEARNED_KERNEL, k=LEARNED_K)
    params = choice.params(objective.params, names)
    folds = [each for f in context.folds for each in folds_to_fit(context.training_data, f, params)]
    # Each fold costs a fit, so only the last few are used, which hold out enough rows.
    tested = np.cumsum([len(fold.test) for fold in reversed(folds)])
    folded = _on(objective, folds[-1 - int(np.searchsorted(tested[:-1], ESTIMATE_ROWS)) :])

    found = _outcome(folded, contest.found, lambda _: progress(0))
    # Some folds are easier than others, which the search's settings show by scoring on both.
    offset = contest.search_score - found.score if len(folded.context.folds) < len(folds) else 0.0
    least = contest.start_score - offset
    learned = _outcome(folded, choice, part(progress, 0, 3))
    signal = t_statistic(folded.baseline_losses(), learned.losses, folded.clusters)
    if signal < MIN_T_OVER_BASELINE or _trails(folded, learned.score, least):
        return None
    # The search chose its settings on these rows, so to beat them here is more than enough.
    t = _t_statistic(folded, learned, found)
    # On thousands of rows, their optimistic bias is too small to explain a clear win.
    is_lost = tested[-1] >= ESTIMATE_ROWS and _t_statistic(folded, found, learned) > MIN_T
    if not t and not is_lost:
        last = _on(objective, folds[-1:])
        t = _t_on_unseen_rows(objective, last, contest, choice, part(progress, 1, 3))
    if not t:
        return None
    kept = _without_noise(folded, learned, contest.found, least, part(progress, 2, 3))
    return replace(kept, score=kept.score + offset), t


def _t_on_unseen_rows(
    objective: Objective, last: Objective, contest: Contest, choice: Choice, progress: Progress
) -> float:
    """The search runs again without one fold's test rows, and those decide."""
    within = _within(objective.context, last.context.folds[0])
    if within is None:
        return 0.0
    search = GreedySearch(contest.model, within, contest.evaluations)
    for _ in search.batches(progress):
        pass
    learned, found = (_outcome(last, c, lambda _: progress(1)) for c in (choice, search.choice))
    return _t_statistic(last, learned, found)


def _within(context: Context, fold: Fold) -> Context | None:
    """The validation of a fold's training rows alone. None if they can't be scored."""
    rows = np.sort(np.asarray(fold.train))
    if len(rows) < 4:
        return None
    if np.isin(scored_rows(context.folds), rows).any():
        within = context.take(rows)
    else:
        training_data = context.training_data.take(rows)
        train, test = hold_out(Rows.of(training_data), _TEST_SHARE, context.seed)
        if not len(train) or not len(test):
            return None
        within = replace(context, training_data=training_data).with_folds([Fold(train, test)])
    return within if np.ptp(within.truth) else None


def _without_noise(
    objective: Objective, learned: Outcome, found: Choice, least_score: float, progress: Progress
) -> Outcome:
    """Learning only fades a useless feature. Those that the search dropped, and that say nothing of
    the target by themselves, are dropped here too, unless that is clearly worse."""
    factors, known = np.array(learned.choice.factors), relevance(objective.context.training_data)
    is_noise = (np.array(found.factors) == 0) & ~known.is_significant & (factors > 0)
    if not is_noise.any() or not (factors * known.varies)[~is_noise].any():
        return learned
    leaner = _outcome(objective, learned.choice.with_factors(factors * ~is_noise), progress)
    is_worse = t_statistic(leaner.losses, learned.losses, objective.clusters) > MIN_T
    return learned if is_worse or _trails(objective, leaner.score, least_score) else leaner


def _on(objective: Objective, folds: list[Fold]) -> Objective:
    return Objective(objective.context.with_folds(folds), objective.params)


def _outcome(objective: Objective, choice: Choice, progress: Progress) -> Outcome:
    k = min(choice.k, objective.context.smallest_training(objective.params))
    return objective.evaluate((choice, (k,)), progress)


def _trails(objective: Objective, score: float, other: float) -> bool:
    """Whether `score` is the worse, or undefined."""
    return not objective.context.score.sign * (score - other) >= 0


def _t_statistic(objective: Objective, first: Outcome, second: Outcome) -> float:
    """Of the gain by `first`. It is 0 unless its loss is less and its score no worse."""
    if _trails(objective, first.score, second.score):
        return 0.0
    return t_statistic(second.losses, first.losses, objective.clusters)
