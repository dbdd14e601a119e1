"""What a search found, and how it got there."""

from collections.abc import Hashable
from dataclasses import dataclass

from knncore.evaluation.scores import Score
from knncore.predict.estimators import KNNModel
from knncore.predict.weighting import KERNELS
from knncore.space.metrics import get_metric
from knncore.studies.tuning.choice import Choice


@dataclass(frozen=True)
class Step:
    """A change that was kept. Its scores are the search's own, so they flatter."""

    kind: str
    """One of "k", "text", "metric", "scaling", "weights", "weight" (of one feature), "drop",
    "categories" (all their weights) and "relevance" (all weights, by each feature's own)."""
    features: tuple[Hashable, ...]
    """Those whose weights changed."""
    change: str
    """In words, such as "Latitude × 3"."""
    choice: Choice
    """The settings after it. K is chosen again with every change."""
    score: float
    gain: float
    """In the score, and never below 0."""
    clearance: float
    """The gain in the loss that decides, in standard errors of the paired difference."""
    evaluations: int
    """How many had been spent by then."""


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The best settings so far. Its scores come from the rows that chose them, so they flatter."""

    model: KNNModel
    """Unfitted, and ready to fit."""
    steps: tuple[Step, ...]
    choice: Choice
    names: tuple[Hashable, ...]
    score: Score
    start_score: float
    """NaN if the search was stopped before its first evaluation."""
    evaluations: int
    ended: str | None
    """Why: "settled", "budget" or "stopped". None while the search goes on."""
    notes: tuple[str, ...]
    learned_won: bool | None = None
    """Whether the learned metric beat the greedy search's settings. None if it was not tried."""

    @property
    def search_score(self) -> float:
        return self.steps[-1].score if self.steps else self.start_score

    @property
    def feature_weights(self) -> dict[Hashable, float]:
        """Of every feature. The learned metric scales features itself, and these multiply that."""
        return dict(zip(self.names, self.choice.factors, strict=True))

    @property
    def dropped(self) -> tuple[Hashable, ...]:
        return tuple(name for name, weight in self.feature_weights.items() if weight == 0)

    def __repr__(self) -> str:
        choice, text = self.choice, self.score.text
        lines = (
            f"K={choice.k}, metric={choice.metric!r}, scaling={choice.scaling!r}, "
            f"weights={choice.weights!r}, on {len(self.names) - len(self.dropped):,} of "
            f"{len(self.names):,} features.",
            f"The search's own {self.score.label} went from {text(self.start_score)} to "
            f"{text(self.search_score)} ({self.ended or 'running'}; evaluations: "
            f"{self.evaluations}).",
            "That flatters. For a score to expect, give .model to evaluate(..., test=) with rows "
            "that the search never saw.",
        )
        return "\n".join([*lines, *self.notes])


def in_words(kind: str, features: tuple[Hashable, ...], before: Choice, after: Choice) -> str:
    pairs = zip(before.factors, after.factors, strict=True)
    old, new = next(((old, new) for old, new in pairs if old != new), (1.0, 1.0))
    subject = str(features[0]) if len(features) == 1 else f"{len(features):,} features"
    return {
        "k": f"K={after.k}",
        "text": f"Texts by {after.text}",
        "metric": f"{get_metric(after.metric).label} metric",
        "scaling": f"{'No' if after.scaling == 'none' else after.scaling.capitalize()} scaling",
        "weights": f"{KERNELS[after.weights].label} weighting",
        "weight": f"{subject} × {new / old:.2g}" if old else f"Restore {subject}",
        "drop": f"Drop {subject}",
        "categories": f"Categories × {new / (old or 1):.2g}",
        "relevance": "Weigh by relevance",
    }[kind]
