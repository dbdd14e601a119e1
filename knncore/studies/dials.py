"""What does the distance do? A setting of the metric, turned step by step on one picture."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.space.metrics import get_metric
from knncore.studies.boundary import Sketch

_NAMED_PS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": math.inf}
_P_STEPS = (
    0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.15, 1.3, 1.5, 1.75,
    2.0, 2.5, 3.0, 4.0, 6.0, 10.0, 20.0, math.inf,
)  # fmt: skip
# Round factors within a power of ten, from the finest series to the coarsest.
_FACTORS = ((1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 2, 5), (1,))
_MOST_STEPS = 40
# Stretched so far past the other axis, one axis all but decides who is near.
_REACH = 20


@dataclass(frozen=True)
class Exponent:
    """Minkowski's p. At 1, 2 and infinity, the metric goes by its own name."""

    rest: ClassVar[float] = 2.0

    def suits(self, params: Params) -> bool:
        return params.metric in (*_NAMED_PS, "minkowski")

    def value(self, params: Params) -> float:
        return _NAMED_PS.get(str(params.metric), float(params.p))

    def changes(self, params: Params, value: float) -> dict[str, Any]:
        named = next((name for name, p in _NAMED_PS.items() if p == value), None)
        return {"metric": named or "minkowski", "p": self.rest if named else value}

    def steps(self, at_rest: Sketch) -> tuple[float, ...]:
        return _P_STEPS


@dataclass(frozen=True)
class Stretch:
    """The weight of the feature on one axis."""

    feature: str
    rest: ClassVar[float] = 1.0

    def suits(self, params: Params) -> bool:
        """A learned metric would have to learn again at each step, and the others read no
        weight but 0."""
        metric = get_metric(params.metric)
        return not (metric.supervised or metric.uses_window or metric.own_axes)

    def value(self, params: Params) -> float:
        return float((params.feature_weights or {}).get(self.feature, self.rest))

    def changes(self, params: Params, value: float) -> dict[str, Any]:
        weights = {n: w for n, w in (params.feature_weights or {}).items() if n != self.feature}
        if value != self.rest:
            weights[self.feature] = value
        return {"feature_weights": weights or None}

    def steps(self, at_rest: Sketch) -> tuple[float, ...]:
        """From where the other axis decides to where this one does, and on to 1 if that is
        further. Unscaled, they may be thousands apart."""
        even = self._even(at_rest)
        low, high = min(even / _REACH, self.rest), max(even * _REACH, self.rest)
        for factors in _FACTORS:
            rounds = (float(f"{f}e{power}") for power in range(-11, 12) for f in factors)
            if len(steps := tuple(s for s in rounds if low <= s <= high)) <= _MOST_STEPS:
                break
        return steps

    def _even(self, at_rest: Sketch) -> float:
        """The weight at which it is as far across the picture as it is up it."""
        x, y = at_rest.plane.x, at_rest.plane.y
        ends = np.array([[x.high, y.low], [x.low, y.high]])
        lengths = at_rest.distances_from(np.array([x.low, y.low]), ends)
        own, other = lengths if self.feature == x.label else lengths[::-1]
        if not lengths.all() or at_rest.state.space.geometry.cosine:
            return self.rest
        return float(np.clip(other / own, 1e-9, 1e9))


Dial = Exponent | Stretch


def turned(model: KNNModel, dial: Dial, value: float) -> KNNModel:
    """A copy of the model, with the dial at `value`."""
    return clone(model).set_params(**dial.changes(model.params(), value))
