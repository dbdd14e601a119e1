"""The metrics that learn, on held-out folds, against the greedy search's settings.

The search chose its settings on these very rows, so their score is optimistic, and a learned
metric's is not. They therefore stay only if they are clearly ahead.
"""

from dataclasses import dataclass, replace

import numpy as np

from knncore.evaluation.estimates import t_statistic
from knncore.evaluation.held_out import folds_to_fit
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS
from knncore.space.learned.space import LEARNED_K, LEARNED_KERNEL, SPACES
from knncore.studies.tuning.candidates import other_aggregate, relevance
from knncore.studies.tuning.greedy import MIN_T_OVER_BASELINE
from knncore.studies.tuning.objective import Choice, Objective, Outcome

# In standard errors. It is more than a step needs, since a step or two can gain that by luck.
_CLEAR_LEAD = 2.0

SearchPath = tuple[tuple[Choice, float], ...]
"""The settings that the greedy search started from, and then each step's, with their scores."""


@dataclass(frozen=True, eq=False)
class Win:
    """A learned outcome, and its gain on the settings that the search had after `steps` steps.

    Those are the latest that it beats in both score and loss.
    """

    outcome: Outcome
    steps: int
    t: float


def try_learned(objective: Objective, path: SearchPath, progress: Progress) -> Win | None:
    """None if the search's settings stay."""
    (start, start_score), (last, search_score) = path[0], path[-1]
    # K is not chosen by a score, so that the score stays a held-out one.
    choices = [replace(start, metric=m, weights=LEARNED_KERNEL, k=LEARNED_K) for m in SPACES]
    choices = [each for choice in choices for each in (choice, *other_aggregate(objective, choice))]
    folded, is_whole = _on_last_folds(objective, choices[0])
    found = _outcome(folded, last, lambda _: progress(0))
    # Some folds are easier than others, which the search's settings show by scoring on both.
    offset = 0.0 if is_whole else search_score - found.score

    def loses(outcome: Outcome) -> bool:
        is_behind = _is_clearly_ahead(folded, found, outcome)
        return is_behind or _trails(folded, outcome.score + offset, start_score)

    learned = _best_of(folded, choices, part(progress, 0, 2))
    signal = t_statistic(folded.baseline_losses(), learned.losses, folded.clusters)
    if signal < MIN_T_OVER_BASELINE or loses(learned):
        return None
    if (factors := _without_noise(folded, start, last)) is not None:
        leaner = _best_of(folded, [c.with_factors(factors) for c in choices], part(progress, 1, 2))
        if not loses(leaner) and not _is_clearly_ahead(folded, learned, leaner):
            learned = leaner

    for steps, (choice, score) in reversed(list(enumerate(path))):
        if not _trails(folded, learned.score + offset, score):
            before = found if choice == last else _outcome(folded, choice, lambda _: progress(1))
            if t := t_statistic(before.losses, learned.losses, folded.clusters):
                return Win(replace(learned, score=learned.score + offset), steps, t)
    return None


def _on_last_folds(objective: Objective, choice: Choice) -> tuple[Objective, bool]:
    """Each fold costs a fit, so only enough are kept to test on. Also whether that is all."""
    context = objective.context
    params = choice.params(objective.params, context.training_data.features.schema.names)
    folds = [each for f in context.folds for each in folds_to_fit(context.training_data, f, params)]
    tested = np.cumsum([len(fold.test) for fold in reversed(folds)])
    kept = folds[-1 - int(np.searchsorted(tested[:-1], ESTIMATE_ROWS)) :]
    return Objective(context.with_folds(kept), objective.params), len(kept) == len(folds)


def _best_of(objective: Objective, choices: list[Choice], progress: Progress) -> Outcome:
    """By the score, and then by the loss. They share each fold's map, which is learned once."""
    outcomes = [
        _outcome(objective, choice, part(progress, at, len(choices)))
        for at, choice in enumerate(choices)
    ]
    sign = objective.context.score.sign
    # Rounded, so that the order of the rows, which rounds sums differently, settles no tie.
    return min(outcomes, key=lambda o: [float(f"{x:.9e}") for x in (-sign * o.score, o.loss)])


def _without_noise(objective: Objective, start: Choice, found: Choice) -> np.ndarray | None:
    """The starting weights, less the features that the search dropped and that say nothing of the
    target by themselves, which learning would only fade. None if there are none such."""
    factors, known = np.array(start.factors), relevance(objective.context.training_data)
    is_noise = (np.array(found.factors) == 0) & ~known.is_significant & (factors > 0)
    if not is_noise.any() or not (factors * known.varies)[~is_noise].any():
        return None
    return factors * ~is_noise


def _outcome(objective: Objective, choice: Choice, progress: Progress) -> Outcome:
    k = min(choice.k, objective.context.smallest_training(objective.params))
    return objective.evaluate((choice, (k,)), progress)


def _trails(objective: Objective, score: float, other: float) -> bool:
    """Whether `score` is the worse, or undefined."""
    return not objective.context.score.sign * (score - other) >= 0


def _is_clearly_ahead(objective: Objective, first: Outcome, second: Outcome) -> bool:
    """In the loss or in the score."""
    lead = objective.context.score.sign * (first.score - second.score)
    t = t_statistic(second.losses, first.losses, objective.clusters)
    return t > _CLEAR_LEAD or lead > _CLEAR_LEAD * first.error
