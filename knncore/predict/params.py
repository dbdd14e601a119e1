"""A model's parameters other than K."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from knncore.errors import require_choice
from knncore.predict.costs import Costs, Threshold
from knncore.predict.weighting import KERNELS
from knncore.space.metrics import SPELLINGS
from knncore.space.text.column import TEXTS
from knncore.space.warping import DEFAULT_WINDOW, checked_window

TIE_BREAKS = ("nearest", "prior", "first")
AGGREGATES = ("mean", "median", "adjusted")


@dataclass(frozen=True)
class Params:
    """The estimators' parameters, under the same names."""

    metric: str = "euclidean"
    p: float = 2
    weights: str = "uniform"
    scaling: str = "standard"
    feature_weights: Mapping[Hashable, float] | None = None
    tie_break: str = "nearest"
    class_weight: str | Mapping[Any, float] | None = None
    costs: Costs | None = None
    threshold: Threshold | None = None
    aggregate: str = "mean"
    algorithm: str = "auto"
    text: str = "words"
    window: float = DEFAULT_WINDOW

    def __post_init__(self) -> None:
        if isinstance(self.metric, str):
            object.__setattr__(self, "metric", SPELLINGS.get(self.metric, self.metric))
        if isinstance(self.costs, Mapping) and not self.costs:
            object.__setattr__(self, "costs", None)
        if self.costs is not None or self.threshold is not None:
            # They need shares that are probabilities, and already say what each class is worth.
            object.__setattr__(self, "class_weight", None)
        checked_window(self.window)
        require_choice("text", self.text, TEXTS)
        require_choice("weights", self.weights, KERNELS)
        require_choice("tie_break", self.tie_break, TIE_BREAKS)
        require_choice("aggregate", self.aggregate, AGGREGATES)

    @property
    def rule(self) -> str | None:
        """The parameter by which a class with fewer votes can win, if any."""
        names = ("threshold", "costs", "class_weight")
        return next((name for name in names if getattr(self, name) is not None), None)
