"""A feature that gives the target away."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from knncore.data.wording import listed
from knncore.evaluation.held_out import pooled
from knncore.predict.params import Params
from knncore.predict.training import TrainingData
from knncore.sampling import FINE_ESTIMATE_ROWS, sample
from knncore.space.features import Features, Schema
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Remedy

# A "miss" is an error as a share of the baseline's: wrong labels, or squared error in ranks.
_PERFECT = 0.01
_NEARLY_PERFECT = 0.05
_TIMES_BETTER_THAN_THE_REST = 5
_ROUGH_MISS_OF_A_SUSPECT = 0.3
_MOST_SUSPECTS = 12
# With fewer rows to get wrong, one of many columns can be perfect by luck.
_FEWEST_TO_GET_WRONG = 12
_TITLE = "No feature gives the target away"


def leaks(inputs: CheckInputs) -> Finding | Clear:
    training_data, used = inputs.training_data, inputs.state.space.used
    if not inputs.is_classification:
        training_data = replace(training_data, targets=rankdata(training_data.targets))
    commonest = np.unique(training_data.targets, return_counts=True)[1].max()
    if len(used) < 2 or len(training_data) - commonest < _FEWEST_TO_GET_WRONG:
        return Clear(_TITLE, "There are too few features or rows to tell a leak from a signal.")

    suspects = _suspects(training_data, used)
    alone = {
        at: _miss(inputs, Params(), _only(training_data, at)) for at in suspects[:_MOST_SUSPECTS]
    }
    leaking = [at for at, miss in alone.items() if miss <= _PERFECT]
    if len(leaking) > len(used) / 2 or len(leaking) == _MOST_SUSPECTS:
        return Clear(_TITLE, "Many features predict the target alone, so the task is simply easy.")
    if (
        alone
        and not leaking
        and alone[best := min(alone, key=alone.__getitem__)] <= _NEARLY_PERFECT
    ):
        rest = _miss(inputs, _without(inputs, [best]), training_data)
        leaking = [best] if rest >= _TIMES_BETTER_THAN_THE_REST * alone[best] else []
    if not leaking:
        return Clear(_TITLE, "None predicts it suspiciously well by itself.")

    names = [training_data.features.schema.names[at] for at in leaking]
    with_it = inputs.scored(inputs.context)
    without, score = inputs.scored(inputs.context, _without(inputs, leaking)), inputs.context.score
    removed, is_one = 1 - max(alone[at] for at in leaking), len(names) == 1
    it = "it" if is_one else "them"
    return Finding(
        f"{listed(names, 2)} {'gives' if is_one else 'give'} the target away",
        f"{'It' if is_one else 'Each'} alone removes {removed:.1%} of the baseline's error. "
        f"The {score.label} is {score.text(with_it)} with {it} and "
        f"{score.text(without)} without. Keep {it} only if you will know {it} for new rows "
        "before you know the target.",
        Remedy(f"Leave out {listed(names, 2)}", {"kinds": dict.fromkeys(names, "left_out")}),
        {"with": with_it, "without": without, "error_removed": removed},
    )


def _suspects(training_data: TrainingData, used: list[int]) -> list[int]:
    """A quick screen, the likeliest first: sorted by a leak, rows side by side share a target."""
    # Shuffled, or a file sorted by its target would make every coarse column look like a leak.
    rows = np.random.default_rng(0).permutation(sample(len(training_data), FINE_ESTIMATE_ROWS))
    targets, kinds = training_data.targets[rows], training_data.features.schema.kinds

    def roughness(order: np.ndarray) -> float:
        steps = np.diff(targets[order])
        return float(np.mean(steps**2 if training_data.classes is None else steps != 0))

    # Even a perfect leak changes class once for each class.
    floor, chance = roughness(np.argsort(targets)), roughness(np.arange(len(rows)))
    rough = {
        at: roughness(np.argsort(training_data.features.values[rows, at], kind="stable")) - floor
        for at in used
        if kinds[at] != "text"
    }
    limit = _ROUGH_MISS_OF_A_SUSPECT * (chance - floor)
    return sorted((at for at in rough if rough[at] <= limit), key=rough.__getitem__)


def _miss(inputs: CheckInputs, params: Params, training_data: TrainingData) -> float:
    """On the validation's folds, at the best of a few Ks."""
    context = replace(inputs.context, training_data=training_data)
    params = replace(params, class_weight=None, costs=None, threshold=None)
    ks = [k for k in (1, 5, 11) if k <= context.smallest_training(params)]
    predicted = pooled(context.predict(params, ks, progress=inputs.progress)).values
    truth = context.truth[:, None]
    if training_data.classes is None:
        return float(((predicted - truth) ** 2).mean(axis=0).min() / training_data.targets.var())
    baseline_error = 1 - np.bincount(training_data.targets).max() / len(training_data)
    return float((predicted != truth).mean(axis=0).min() / baseline_error)


def _only(training_data: TrainingData, at: int) -> TrainingData:
    schema = training_data.features.schema
    alone = Schema((schema.names[at],), (schema.kinds[at],))
    return replace(training_data, features=Features(alone, training_data.features.values[:, [at]]))


def _without(inputs: CheckInputs, positions: list[int]) -> Params:
    dropped = {inputs.training_data.features.schema.names[at]: 0.0 for at in positions}
    weights = {**(inputs.params.feature_weights or {}), **dropped}
    return replace(inputs.params, feature_weights=weights)
