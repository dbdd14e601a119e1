"""What the checks share: the data, a bounded sample of it, and ways to measure an effect."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.evaluation.folds import sample
from knncore.evaluation.scores import choose_score
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples, read_examples
from knncore.predict.predictions import Predictions
from knncore.predict.trained import Trained
from knncore.progress import Progress, silent

_MOST_ROWS = 25_000
_MOST_CELLS = 1_500_000
_FEWEST_ROWS = 500
MOST_SCORED = 2_000


class Checkup:
    """`rows` are the positions in the data that effects are measured on."""

    def __init__(
        self, model: KNNModel, data: Dataset, validation: Validation, scoring: str | None
    ) -> None:
        self.data, self.validation = data, validation
        self.is_classification = data.task == "classification"
        self.score = choose_score(scoring, self.is_classification)
        self.params = replace(model.params(), algorithm="auto")
        self.most_rows = int(np.clip(_MOST_CELLS // data.X.shape[1], _FEWEST_ROWS, _MOST_ROWS))
        self.rows = sample(len(data.y), self.most_rows, validation.seed)
        self.k = min(model.n_neighbors, len(self.rows) - 1)
        self.progress: Progress = silent

    @cached_property
    def examples(self) -> Examples:
        return self.examples_of(self.rows)

    @cached_property
    def trained(self) -> Trained:
        return Trained(self.params, self.examples)

    def examples_of(self, rows: Ints) -> Examples:
        return read_examples(self.data.X.iloc[rows], self.data.y.iloc[rows], self.is_classification)

    def scored(self, rows: int) -> Ints:
        """Which of so many rows to score."""
        return sample(rows, MOST_SCORED, self.validation.seed)

    def left_out(self, trained: Trained, rows: Ints, ks: Sequence[int]) -> Predictions:
        """The answers for some training rows, each left out of its own neighbours."""
        return trained.predict_left_out(rows, ks, self.score.needs_shares, self.still_working)

    def scores(self, trained: Trained, rows: Ints, ks: Sequence[int]) -> Floats:
        """The leave-one-out score of some training rows at each K."""
        return self.score.measure(trained.training.targets[rows], self.left_out(trained, rows, ks))

    def still_working(self, _: float) -> None:
        """A check makes several searches, so one's progress only gives a chance to stop."""
        self.progress(0.5)

    def flatters(self, score: float, honest: float, by: float) -> bool:
        """Whether `score` hides more than the share `by` of the honest error."""
        return bool(self.score.errors(score) < (1 - by) * self.score.errors(honest))

    def written(self, score: float) -> str:
        return f"{score:.1%}" if self.score.name.endswith("accuracy") else figure(score)


def figure(value: float) -> str:
    """Three significant digits, with large numbers in full."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
