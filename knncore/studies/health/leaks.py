"""The check for features that give the target away: alone, by arithmetic, or by being filled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binom, rankdata

from knncore.arrays import Floats
from knncore.data.schema import Schema
from knncore.data.wording import listed, quoted
from knncore.evaluation.held_out import pooled
from knncore.predict.params import Params
from knncore.predict.training import TrainingData
from knncore.sampling import FINE_ESTIMATE_ROWS, ROUGH_ESTIMATE_ROWS, sample
from knncore.space.features import Features
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Remedy

# A leak is judged by its error over the baseline's: in wrong labels, or squared error in ranks.
_PERFECT = 0.01
_NEARLY_PERFECT = 0.05
_TIMES_BETTER_THAN_THE_REST = 5
_ROUGH_ERROR_OF_A_SUSPECT = 0.3
_MOST_SUSPECTS = 12
# With fewer rows to get wrong, one of many columns can be perfect by luck.
_FEWEST_TO_GET_WRONG = 12
_NO_LEAK = "No leak found"

# A formula may miss this share of the rows. In the others it leaves only rounding, which is this
# share of the target's spread.
_SLIPS, _ROUNDING = 0.1, 0.01
_MOST_TERMS = 60
# A column is filled for one class if this share of its cells are, and they cover enough of it.
_ONE_CLASS, _ENOUGH_OF_THE_CLASS, _BY_CHANCE = 0.98, 0.1, 1e-6


@dataclass(frozen=True)
class _Leak:
    positions: list[int]
    """Of the features to leave out."""
    sentence: str
    measures: dict[str, float]


def leaks(inputs: CheckInputs) -> Finding | Clear:
    training_data, used = inputs.training_data, inputs.state.space.used
    commonest = np.unique(training_data.targets, return_counts=True)[1].max()
    if len(used) < 2 or len(training_data) - commonest < _FEWEST_TO_GET_WRONG:
        return Clear(_NO_LEAK, "There are too few features or rows to tell a leak from a signal.")

    found, leaking = [], list[int]()
    for find in (_alone, _by_formula, _by_indicators, _by_filling):
        for leak in find(inputs, [at for at in used if at not in leaking]):
            # A score without them needs a feature to be left.
            if added := [at for at in leak.positions if at not in leaking][
                : len(used) - len(leaking) - 1
            ]:
                found.append(leak)
                leaking += added
    if not found:
        return Clear(
            _NO_LEAK,
            "No feature was seen to give the target away alone, in a sum or a product, or by "
            "being filled for one class only.",
        )

    names = [training_data.features.schema.names[at] for at in leaking]
    with_it = inputs.scored(inputs.context)
    without, score = inputs.scored(inputs.context, _without(inputs, leaking)), inputs.context.score
    gives, it = ("gives", "it") if len(names) == 1 else ("give", "them")
    return Finding(
        f"{listed(names, 2)} {gives} the target away",
        f"{' '.join(leak.sentence for leak in found[:3])} The {score.label} is "
        f"{score.text(with_it)} with {it} and {score.text(without)} without. Keep {it} only if "
        f"you will know {it} for new rows before you know the target.",
        Remedy(f"Leave out {listed(names, 2)}", {"kinds": dict.fromkeys(names, "left_out")}),
        {"with": with_it, "without": without, **found[0].measures},
    )


def _alone(inputs: CheckInputs, used: list[int]) -> Iterator[_Leak]:
    """Features that each predict the target almost perfectly."""
    training_data = inputs.training_data
    if not inputs.is_classification:
        training_data = replace(training_data, targets=rankdata(training_data.targets))
    suspects = _suspects(training_data, used)[:_MOST_SUSPECTS]
    alone = {at: _relative_error(inputs, Params(), _only(training_data, at)) for at in suspects}
    leaking = [at for at, error in alone.items() if error <= _PERFECT]
    if len(leaking) > len(used) / 2 or len(leaking) == _MOST_SUSPECTS:
        # The task is simply easy.
        return
    if alone and not leaking and min(alone.values()) <= _NEARLY_PERFECT:
        best = min(alone, key=alone.__getitem__)
        rest = _relative_error(inputs, _without(inputs, [best]), training_data)
        leaking = [best] if rest >= _TIMES_BETTER_THAN_THE_REST * alone[best] else []
    if leaking:
        removed, names = 1 - max(alone[at] for at in leaking), _named(inputs, leaking)
        subject = names if len(leaking) == 1 else f"Each of {names}"
        sentence = f"{subject} alone removes {removed:.1%} of the baseline's error."
        yield _Leak(leaking, sentence, {"error_removed": removed})


def _by_formula(inputs: CheckInputs, used: list[int]) -> Iterator[_Leak]:
    """Numbers of which the target is a weighted sum or, in logarithms, a product or a ratio."""
    training_data, features = inputs.training_data, inputs.training_data.features
    rows, classes = sample(len(features), ROUGH_ESTIMATE_ROWS), training_data.classes
    numbers = [at for at in used if features.schema.kinds[at] == "number"]
    # Any two numbers that stand for two classes are a formula of an indicator.
    if len(numbers) < 2 or (
        classes is not None and (len(classes) < 3 or classes.dtype.kind not in "iuf")
    ):
        return
    values, targets = features.take(rows).values[:, numbers], training_data.targets[rows]
    targets = np.asarray(targets if classes is None else classes[targets], float)
    is_positive = targets > 0
    logs = np.log(np.where(values > 0, values, np.nan)[is_positive]), np.log(targets[is_positive])
    for kind, (columns, result) in {"sum": (values, targets), "product": logs}.items():
        if len(terms := [numbers[at] for at in _terms(columns, result)]) > 1:
            yield _Leak(
                terms, f"The target is worked out from {_named(inputs, terms)}, as a {kind}.", {}
            )
            return


def _terms(columns: Floats, targets: Floats) -> list[int]:
    """The columns of an exact linear formula for nearly all the targets, the largest first."""
    if len(targets) < 2 * _FEWEST_TO_GET_WRONG:
        return []
    both = np.column_stack([columns, targets])
    is_known = ~np.isnan(both)
    both = np.where(
        is_known, both - np.nansum(both, axis=0) / np.maximum(is_known.sum(axis=0), 1), 0
    )
    both /= np.maximum(np.abs(both).max(axis=0), 1e-300)
    both /= np.maximum(both.std(axis=0), 1e-300)
    columns, targets = both[:, :-1], both[:, -1]
    tried = np.argsort(-np.abs(targets @ columns))[: min(_MOST_TERMS, len(targets) // 4)]
    design = np.column_stack([columns[:, tried], np.ones(len(targets))])
    kept = np.arange(len(targets))
    for step in range(4):
        own = design[kept]
        factors = np.linalg.lstsq(own.T @ own, own.T @ targets[kept], rcond=1e-10)[0]
        misses = np.abs(design @ factors - targets)
        kept = np.argsort(misses)[: int((1 - _SLIPS) * len(targets))]
        spread = targets[kept].std()
        if (miss := np.sqrt(np.mean(misses[kept] ** 2))) < _ROUNDING * spread and step:
            sizes = np.abs(factors[:-1]) * design[kept, :-1].std(axis=0)
            return [int(tried[at]) for at in np.argsort(-sizes) if sizes[at] > _ROUNDING * spread]
        if miss > spread / 2**step / 2:
            break
    return []


def _by_indicators(inputs: CheckInputs, used: list[int]) -> Iterator[_Leak]:
    """The target's own one-hot columns, of which one may have been dropped."""
    training_data = inputs.training_data
    if training_data.classes is None:
        return
    targets, marked = training_data.targets, {}
    sizes = np.bincount(targets)
    firsts = training_data.features.values[np.unique(targets, return_index=True)[1]]
    for at in used:
        # One row of each class shows at once that most columns are no indicator.
        values, places, counts = np.unique(firsts[:, at], return_index=True, return_counts=True)
        if len(values) != 2 or counts.min() > 1:
            continue
        label = np.flatnonzero(sizes)[places[counts.argmin()]]
        is_marked = training_data.features.values[:, at] == values[counts.argmin()]
        if (is_marked != (targets == label)).sum() <= _PERFECT * sizes[label]:
            marked[at] = label
    if len({*marked.values()}) >= max(2, int(np.count_nonzero(sizes)) - 1):
        yield _Leak([*marked], f"{_named(inputs, [*marked])} each mark one of the classes.", {})


def _by_filling(inputs: CheckInputs, used: list[int]) -> Iterator[_Leak]:
    """Features that have a value, or lack one, only in rows of one class."""
    training_data, X = inputs.training_data, inputs.data.X
    if training_data.classes is None:
        return
    sizes, empty = np.bincount(training_data.targets), X.isna().to_numpy()[training_data.rows]
    for at in (at for at in used if empty[:, at].any()):
        for state, cells in (("filled", ~empty[:, at]), ("empty", empty[:, at])):
            counts = np.bincount(training_data.targets[cells], minlength=len(sizes))
            label, prior = counts.argmax(), sizes[counts.argmax()] / sizes.sum()
            share, is_pure = (
                counts[label] / sizes[label],
                counts[label] >= _ONE_CLASS * counts.sum(),
            )
            is_unlikely = (
                binom.sf(counts[label] - 1, counts.sum(), prior) < _BY_CHANCE if is_pure else False
            )
            # Among a class that is nearly all the rows, any column is nearly pure.
            is_rare_elsewhere = (counts.sum() - counts[label]) / (
                sizes.sum() - sizes[label]
            ) < share / 20
            if is_unlikely and is_rare_elsewhere and share >= _ENOUGH_OF_THE_CLASS:
                others = "no others" if counts.sum() == counts[label] else "hardly any others"
                yield _Leak(
                    [at],
                    f"{_named(inputs, [at])} is {state} for {share:.0%} of the rows of "
                    f"{quoted(training_data.classes[label])}, and {others}.",
                    {},
                )
                break


def _named(inputs: CheckInputs, positions: list[int]) -> str:
    return listed([inputs.training_data.features.schema.names[at] for at in positions], 3)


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
    limit = _ROUGH_ERROR_OF_A_SUSPECT * (chance - floor)
    return sorted((at for at in rough if rough[at] <= limit), key=rough.__getitem__)


def _relative_error(inputs: CheckInputs, params: Params, training_data: TrainingData) -> float:
    """The error over the baseline's, on the validation's folds, at the best of a few Ks."""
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
