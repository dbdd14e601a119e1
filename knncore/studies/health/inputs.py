"""What every health check is given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knncore.data import Dataset
from knncore.evaluation.context import Context
from knncore.evaluation.cv import make_context
from knncore.evaluation.folds import sample
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.base import NeighborsBase
from knncore.predict.examples import Examples, without_targets
from knncore.predict.params import Params
from knncore.predict.trained import Trained
from knncore.progress import Progress

MOST_SCORED = 2_000
_MOST_ROWS = 25_000
_MOST_CELLS = 1_500_000
_FEWEST_ROWS = 500


@dataclass
class CheckInputs:
    model: NeighborsBase
    data: Dataset
    validation: Validation
    scoring: Scoring
    progress: Progress
    """A check makes several searches, so their progress only gives a chance to stop."""

    @property
    def is_classification(self) -> bool:
        return self.data.task == "classification"

    @property
    def params(self) -> Params:
        return replace(self.model.params(), algorithm="auto")

    @cached_property
    def whole(self) -> Context:
        """All the rows, under the validation."""
        data, seed = self.data, self.validation.seed
        # A small table can't fill many folds, and must still be checked.
        most = data.y.value_counts().max() if self.is_classification else len(data.y)
        cv = replace(self.validation, folds=int(np.clip(most, 2, self.validation.folds))).cv(data)
        return make_context(self.model, data.X, data.y, cv, self.scoring, seed=seed)

    @cached_property
    def context(self) -> Context:
        """The sample of those that effects are measured on."""
        return self.sampled(self.whole)

    @cached_property
    def examples(self) -> Examples:
        if self.data.has_target:
            return self.context.examples
        return without_targets(self.data.X.iloc[sample(len(self.data.X), self.most_rows)])

    @cached_property
    def trained(self) -> Trained:
        return Trained(self.params, self.examples, self.progress)

    @property
    def k(self) -> int:
        return min(self.model.n_neighbors, len(self.examples) - 1)

    @property
    def most_rows(self) -> int:
        return int(np.clip(_MOST_CELLS // self.data.X.shape[1], _FEWEST_ROWS, _MOST_ROWS))

    def sampled(self, context: Context) -> Context:
        return context.sampled(self.most_rows, MOST_SCORED)

    def scored(self, context: Context, params: Params | None = None) -> float:
        return context.evaluate(params or self.params, self.k, self.progress).value
