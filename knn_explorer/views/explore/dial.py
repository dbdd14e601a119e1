"""What Explore's slider drives: K, Minkowski's p, or the stretch of one axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knncore.data.wording import shortened
from knncore.studies.dials import Dial, Exponent, Stretch

DIAL, STRETCHED = "explore.dial", "explore.stretched"
OPTIONS: dict[str, dict[str, Any]] = {
    "k": {DIAL: None, STRETCHED: None},
    "p": {DIAL: "p", STRETCHED: None},
    "across": {DIAL: "stretch", STRETCHED: None},
    "up": {DIAL: "stretch", STRETCHED: 1},
}
"""By each dial's name, the page's options that choose it."""
_LABELS = {"k": "K", "p": "p", "across": "Stretch ↔", "up": "Stretch ↕"}


@dataclass(frozen=True)
class Slider:
    """A dial with its steps. `dial` is None for K, whose steps all come from one search."""

    name: str
    dial: Dial | None
    values: Sequence[float]
    step: int
    """That of the model in use."""

    def reading(self, value: float) -> str:
        return f"{self._prefix} {self._text(value)}"

    def phrase(self, value: float, k: int) -> str:
        """What a sentence about this step starts with."""
        if isinstance(self.dial, Stretch):
            return f"At K={k}, with {shortened(self.dial.feature, 24)} × {self._text(value)}"
        return f"At K={k} and p={self._text(value)}" if self.dial else f"At K={value}"

    def scale(self) -> dict[str, Any]:
        """For a curve over the steps: where each lies from 0 to 1, and the ticks."""
        count, last = len(self.values), self.values[-1]
        if self.dial is None:
            places = [math.log(k) / (math.log(last) or 1) for k in self.values]
            marked: Sequence[float] = (1, 2, 5, 10, 20, 50, 100, 200, 500)
        else:
            places = [at / max(count - 1, 1) for at in range(count)]
            tens = [float(f"1e{power}") for power in range(-11, 12)]
            marked = (0.5, 1, 2, 4, math.inf) if isinstance(self.dial, Exponent) else tens
        ticks = [(at, v) for at, v in zip(places, self.values, strict=True) if v in marked]
        texts = [self._text(value) for _, value in ticks]
        texts[0] = f"{self._prefix.replace(' ', '')}{texts[0]}"
        return {"places": places, "marks": list(zip((at for at, _ in ticks), texts, strict=True))}

    @property
    def _prefix(self) -> str:
        return "×" if isinstance(self.dial, Stretch) else f"{_LABELS[self.name]} ="

    @staticmethod
    def _text(value: float) -> str:
        if value == math.inf:
            return "∞"
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def k_slider(work: Workspace, ks: Sequence[int]) -> Slider:
    return Slider("k", None, ks, sum(k <= work.settings.k for k in ks) - 1)


def offered(work: Workspace) -> dict[str, Dial | None]:
    """The dials that can turn this model, by name."""
    dials: dict[str, Dial] = {}
    if len(work.axes) != 1:
        dials["p"] = Exponent()
    if len(work.axes) == 2:
        dials |= {"across": Stretch(work.axes[0]), "up": Stretch(work.axes[1])}
    params = work.model_any_k.params()
    return {"k": None} | {name: dial for name, dial in dials.items() if dial.suits(params)}


def asked(work: Workspace) -> str:
    options = dict(work.settings.options)
    if options.get(DIAL) == "stretch":
        return "up" if options.get(STRETCHED) == 1 else "across"
    return "p" if options.get(DIAL) == "p" else "k"


def chosen(work: Workspace) -> str:
    """The one that was asked for, if it suits the model, and else K."""
    return name if (name := asked(work)) in offered(work) else "k"


def choices(work: Workspace) -> list[dict[str, str]]:
    titles = {"k": "K", "p": "Minkowski's p"}
    return [
        {
            "name": name,
            "label": _LABELS[name],
            "title": f"Stretch {dial.feature}" if isinstance(dial, Stretch) else titles[name],
        }
        for name, dial in offered(work).items()
    ]


def settings_at(work: Workspace, dial: Dial, value: float) -> dict[str, Any]:
    """The changes that put the step on show to use."""
    # Other changes may be queued, which the workspace doesn't have yet.
    weights = dict(session().settings.feature_weights)
    changes = dial.changes(work.model_any_k.set_params(feature_weights=weights).params(), value)
    if "feature_weights" in changes:
        changes["feature_weights"] = tuple((changes["feature_weights"] or {}).items())
    # The step was drawn at this K, and the best K of another distance would be another picture.
    return changes | {"k": work.settings.k} if work.follows_best_k else changes
