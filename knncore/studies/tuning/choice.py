"""The settings that the search may change."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params


@dataclass(frozen=True)
class Choice:
    """`factors` has the weight of each feature, in the order of the columns."""

    k: int
    metric: str
    scaling: str
    weights: str
    factors: tuple[float, ...]
    text: str = "words"

    @classmethod
    def of(cls, model: KNNModel, names: Sequence[Hashable]) -> "Choice":
        params = model.params()
        given = params.feature_weights or {}
        factors = tuple(float(given.get(name, 1)) for name in names)
        k = model.n_neighbors
        return cls(k, params.metric, params.scaling, params.weights, factors, params.text)

    def with_factors(self, factors: Iterable[float]) -> "Choice":
        """New weights are rounded before they are scored, so a short link holds them exactly."""
        pairs = zip(self.factors, factors, strict=True)
        rounded = (old if new == old else float(f"{new:.3g}") for old, new in pairs)
        return replace(self, factors=tuple(rounded))

    def feature_weights(self, names: Sequence[Hashable]) -> dict[Hashable, float] | None:
        pairs = zip(names, self.factors, strict=True)
        return {name: factor for name, factor in pairs if factor != 1} or None

    def params(self, others: Params, names: Sequence[Hashable]) -> Params:
        """`others`, with these settings."""
        return replace(others, **self._parameters(names))

    def applied_to(self, model: KNNModel, names: Sequence[Hashable]) -> KNNModel:
        """An unfitted copy of the model, with these settings."""
        return clone(model).set_params(n_neighbors=self.k, **self._parameters(names))

    def _parameters(self, names: Sequence[Hashable]) -> dict[str, Any]:
        chosen = {"metric": self.metric, "scaling": self.scaling, "weights": self.weights}
        return {**chosen, "text": self.text, "feature_weights": self.feature_weights(names)}
