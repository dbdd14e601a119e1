"""What do useless features cost? The score as columns of pure noise join the table's own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats
from knncore.evaluation.context import Context
from knncore.evaluation.cv import make_context
from knncore.evaluation.estimates import Difference, compare
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, sweep
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.metrics import get_metric
from knncore.studies.dimensions.count import space_of

COUNTS = (0, 1, 2, 5, 10, 20, 50, 100, 200)


@dataclass(frozen=True, eq=False)
class NoiseColumns:
    sweeps: dict[int, Sweep]
    """By the number of noise columns, as far as the study has got."""
    losses: dict[int, Difference]
    """The lead of the table's own features over each."""
    dropped: Sweep | None
    """With all the noise columns there, but weighted 0. It comes last."""


def noise_columns(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Iterator[NoiseColumns]:
    """The curve after each count. K is picked afresh at each, on the same folds."""
    params, ks = model.params(), list(ks)
    context = make_context(model, X, y, cv, scoring, seed=seed)
    context = context.affordable(most_rows=5_000, most_scored=2_000, added_columns=COUNTS[-1])
    noise, steps = _noise(context.examples.features, params, seed), len(COUNTS) + 1
    weight = noise_weight(_widened(context, noise[:, :1]).examples.features, params)
    sweeps: dict[int, Sweep] = {}
    losses: dict[int, Difference] = {}
    for step, count in enumerate(COUNTS):
        widened = _widened(context, noise[:, :count])
        sweeps[count] = sweep(
            widened, _weighted(params, count, weight), ks, part(progress, step, steps)
        )
        losses[count] = compare(sweeps[0].expected, sweeps[count].expected)
        yield NoiseColumns(dict(sweeps), dict(losses), None)
    without = _weighted(params, COUNTS[-1], 0.0)
    yield NoiseColumns(
        sweeps, losses, sweep(widened, without, ks, part(progress, steps - 1, steps))
    )


def noise_weight(features: Features, params: Params) -> float:
    """What makes the last feature, a noise column, as wide as a typical word in a table of text.

    Scaling would widen it to the width of a whole text. Beside other features it needs no weight.
    """
    if set(features.schema.kinds[:-1]) != {"text"}:
        return 1.0
    space = space_of(params, features)
    columns = sparse.csr_array(space.columns(features))
    variances = columns.power(2).mean(axis=0) - columns.mean(axis=0) ** 2
    is_noise = space.sources == len(features.schema.names) - 1
    if is_noise.all():
        return 1.0
    return float(np.sqrt(variances[~is_noise].mean() / variances[is_noise].mean()))


def _weighted(params: Params, count: int, weight: float) -> Params:
    weights: dict[Any, float] = dict.fromkeys(_names(count), weight)
    weights.update(params.feature_weights or {})
    return replace(params, feature_weights=weights or None)


def _noise(features: Features, params: Params, seed: int) -> Floats:
    """Gaussian, as wide as the median numeric feature, which matters where nothing is scaled."""
    # A stream of its own, or it would repeat the draws of a set generated from the same seed.
    random = np.random.default_rng([seed, 1])
    noise = random.standard_normal((len(features), COUNTS[-1]))
    if get_metric(params.metric).is_discrete:
        # Measurements always differ, which would add the same to every distance.
        return (noise > 0).astype(float)
    numbers = features.values.T[np.array(features.schema.kinds) == "number"]
    spreads = [np.nanstd(column) for column in numbers if not np.isnan(column).all()]
    return noise * np.median([spread for spread in spreads if spread > 0] or [1.0])


def _names(count: int) -> tuple[tuple[str, int], ...]:
    # Pairs, so that no name of a table's own can clash with them.
    return tuple(("noise", at) for at in range(count))


def _widened(context: Context, noise: Floats) -> Context:
    own, count = context.examples.features, noise.shape[1]
    names, kinds = own.schema.names + _names(count), own.schema.kinds + ("number",) * count
    values = np.asfortranarray(np.hstack([own.values, noise]))
    features = replace(own, schema=replace(own.schema, names=names, kinds=kinds), values=values)
    return replace(context, examples=replace(context.examples, features=features))
