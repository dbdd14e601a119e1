"""A feature that gives the target away."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from knncore.data.wording import listed
from knncore.evaluation.folds import sample
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.trained import Trained
from knncore.space.features import Features, Schema
from knncore.studies.health.checkup import MOST_SCORED, Checkup
from knncore.studies.health.results import Clear, Finding, Remedy

# A "miss" is an error as a share of a constant guess's: wrong labels, or squared error in ranks.
_PERFECT = 0.01
_NEARLY_PERFECT = 0.05
_TIMES_BETTER_THAN_THE_REST = 5
_ROUGH_MISS_OF_A_SUSPECT = 0.3
_MOST_SUSPECTS = 12
# With fewer rows to get wrong, one of many columns can be perfect by luck.
_FEWEST_TO_GET_WRONG = 12
_TITLE = "No feature gives the target away"


def leaks(checkup: Checkup) -> Finding | Clear:
    examples, used = checkup.examples, checkup.trained.space.used
    if not checkup.is_classification:
        examples = replace(examples, targets=rankdata(examples.targets))
    commonest = np.unique(examples.targets, return_counts=True)[1].max()
    if len(used) < 2 or len(examples) - commonest < _FEWEST_TO_GET_WRONG:
        return Clear(_TITLE, "There are too few features or rows to tell a leak from a signal.")

    suspects = _suspects(examples, used)
    alone = {at: _miss(checkup, Params(), _only(examples, at)) for at in suspects[:_MOST_SUSPECTS]}
    leaking = [at for at, miss in alone.items() if miss <= _PERFECT]
    if len(leaking) > len(used) / 2 or len(leaking) == _MOST_SUSPECTS:
        return Clear(_TITLE, "Many features predict the target alone, so the task is simply easy.")
    if (
        alone
        and not leaking
        and alone[best := min(alone, key=alone.__getitem__)] <= _NEARLY_PERFECT
    ):
        rest = _miss(checkup, _without(checkup, [best]), examples)
        leaking = [best] if rest >= _TIMES_BETTER_THAN_THE_REST * alone[best] else []
    if not leaking:
        return Clear(_TITLE, "None predicts it suspiciously well by itself.")

    names = [examples.features.schema.names[at] for at in leaking]
    rows, k = checkup.scored(len(examples)), [checkup.k]
    with_it = checkup.scores(checkup.trained, rows, k)[0]
    without = checkup.scores(Trained(_without(checkup, leaking), checkup.examples), rows, k)[0]
    removed, is_one = 1 - max(alone[at] for at in leaking), len(names) == 1
    it = "it" if is_one else "them"
    return Finding(
        f"{listed(names, 2)} {'gives' if is_one else 'give'} the target away",
        f"{'It' if is_one else 'Each'} alone removes {removed:.1%} of a constant guess's error. "
        f"The {checkup.score.label} is {checkup.written(with_it)} with {it} and "
        f"{checkup.written(without)} without. Keep {it} only if you will know {it} for new rows "
        "before you know the target.",
        Remedy(f"Leave out {listed(names, 2)}", {"kinds": dict.fromkeys(names, "left_out")}),
        {"with": with_it, "without": without, "error_removed": removed},
    )


def _suspects(examples: Examples, used: list[int]) -> list[int]:
    """A quick screen, the likeliest first: sorted by a leak, rows side by side share a target."""
    # Shuffled, or a file sorted by its target would make every coarse column look like a leak.
    rows = np.random.default_rng(0).permutation(sample(len(examples), 2 * MOST_SCORED))
    targets, kinds = examples.targets[rows], examples.features.schema.kinds

    def roughness(order: np.ndarray) -> float:
        steps = np.diff(targets[order])
        return float(np.mean(steps**2 if examples.classes is None else steps != 0))

    # Even a perfect leak changes class once for each class.
    floor, chance = roughness(np.argsort(targets)), roughness(np.arange(len(rows)))
    rough = {
        at: roughness(np.argsort(examples.features.values[rows, at], kind="stable")) - floor
        for at in used
        if kinds[at] != "text"
    }
    limit = _ROUGH_MISS_OF_A_SUSPECT * (chance - floor)
    return sorted((at for at in rough if rough[at] <= limit), key=rough.__getitem__)


def _miss(checkup: Checkup, params: Params, examples: Examples) -> float:
    """By leave-one-out, at the best of a few Ks."""
    rows, ks = checkup.scored(len(examples)), [k for k in (1, 5, 11) if k < len(examples)]
    trained = Trained(replace(params, class_weight=None), examples)
    answers, truth = checkup.left_out(trained, rows, ks).values, examples.targets[rows, None]
    if examples.classes is None:
        return float(((answers - truth) ** 2).mean(axis=0).min() / examples.targets.var())
    guess_error = 1 - np.bincount(examples.targets).max() / len(examples)
    return float((answers != truth).mean(axis=0).min() / guess_error)


def _only(examples: Examples, at: int) -> Examples:
    schema = examples.features.schema
    alone = Schema((schema.names[at],), (schema.kinds[at],))
    return replace(examples, features=Features(alone, examples.features.values[:, [at]]))


def _without(checkup: Checkup, positions: list[int]) -> Params:
    dropped = {checkup.examples.features.schema.names[at]: 0.0 for at in positions}
    weights = {**(checkup.params.feature_weights or {}), **dropped}
    return replace(checkup.params, feature_weights=weights)
