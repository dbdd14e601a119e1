"""What do useless features cost? The score as columns of pure noise join the table's own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knncore.arrays import Floats
from knncore.evaluation.context import Gap, Trial, make_trial
from knncore.evaluation.sweep import Sweep
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.progress import Progress, part
from knncore.space.features import Features

COUNTS = (0, 1, 2, 5, 10, 20, 50, 100, 200)


@dataclass(frozen=True, eq=False)
class NoiseColumns:
    sweeps: dict[int, Sweep]
    """By the number of noise columns, as far as the study has got."""
    losses: dict[int, Gap]
    """The lead of the table's own features over each."""
    dropped: Sweep | None
    """With all the noise columns there, but weighted 0. It comes last."""


def noise_columns(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Iterator[NoiseColumns]:
    """The curve after each count. K is picked afresh at each, on the same folds."""
    examples, params, ks = model.examples(X, y), model.params(), list(ks)
    trial = make_trial(
        examples, cv, scoring, seed, most_rows=5_000, most_scored=2_000, added_columns=COUNTS[-1]
    )
    noise, steps = _noise(trial.examples.features, params, seed), len(COUNTS) + 1
    sweeps: dict[int, Sweep] = {}
    losses: dict[int, Gap] = {}
    for step, count in enumerate(COUNTS):
        widened = _widened(trial, noise[:, :count])
        sweeps[count] = widened.sweep(params, ks, part(progress, step, steps))
        losses[count] = trial.gap(sweeps[0], sweeps[count])
        yield NoiseColumns(dict(sweeps), dict(losses), None)
    weights: dict[Any, float] = dict.fromkeys(_names(COUNTS[-1]), 0.0)
    weights.update(params.feature_weights or {})
    without = replace(params, feature_weights=weights)
    yield NoiseColumns(sweeps, losses, widened.sweep(without, ks, part(progress, steps - 1, steps)))


def _noise(features: Features, params: Params, seed: int) -> Floats:
    """Gaussian, as wide as the median numeric feature, which matters where nothing is scaled."""
    # A stream of its own, or it would repeat the draws of a set generated from the same seed.
    random = np.random.default_rng([seed, 1])
    noise = random.standard_normal((len(features), COUNTS[-1]))
    if params.metric == "hamming":
        # Measurements always differ, which would add the same to every distance.
        return (noise > 0).astype(float)
    numbers = features.values.T[np.array(features.schema.kinds) == "number"]
    spreads = [np.nanstd(column) for column in numbers if not np.isnan(column).all()]
    return noise * np.median([spread for spread in spreads if spread > 0] or [1.0])


def _names(count: int) -> tuple[tuple[str, int], ...]:
    # Pairs, so that no name of a table's own can clash with them.
    return tuple(("noise", at) for at in range(count))


def _widened(trial: Trial, noise: Floats) -> Trial:
    own, count = trial.examples.features, noise.shape[1]
    names, kinds = own.schema.names + _names(count), own.schema.kinds + ("number",) * count
    values = np.asfortranarray(np.hstack([own.values, noise]))
    features = Features(replace(own.schema, names=names, kinds=kinds), values, own.blocks)
    return replace(trial, examples=replace(trial.examples, features=features))
