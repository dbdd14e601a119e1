"""What every health check is given, and the results that it may return."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from knncore.caching import cached_property
from knncore.data import Dataset
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import FittedState
from knncore.predict.params import Params
from knncore.predict.training import TrainingData, without_targets
from knncore.progress import Progress
from knncore.sampling import ESTIMATE_ROWS, MOST_CELLS, MOST_REFITTED_ROWS, affordable, sample


@dataclass
class CheckInputs:
    """The model and the data, with the samples and fits that the checks share."""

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
        """The sample of the rows on which effects are measured."""
        return self.whole.sampled(self.most_rows, ESTIMATE_ROWS)

    @cached_property
    def training_data(self) -> TrainingData:
        if self.data.has_target:
            return self.context.training_data
        return without_targets(self.data.X.iloc[sample(len(self.data.X), self.most_rows)])

    @cached_property
    def state(self) -> FittedState:
        return FittedState(self.params, self.training_data, self.progress)

    @property
    def k(self) -> int:
        return min(self.model.n_neighbors, len(self.training_data) - 1)

    @property
    def most_rows(self) -> int:
        # The checks run unasked on every table, so a wide one gets fewer cells than in a study.
        return affordable(MOST_REFITTED_ROWS, self.data.X.shape[1], 0.75 * MOST_CELLS)

    def scored(self, context: Context, params: Params | None = None) -> float:
        """The model's score at its own K, with other `params` if given."""
        return context.evaluate(params or self.params, self.k, self.progress).value


@dataclass(frozen=True)
class Remedy:
    """What to change so that a finding goes."""

    label: str
    data: dict[str, Any] = field(default_factory=dict)
    """Arguments of `Dataset.from_table`. Its mappings add to those given before."""
    model: dict[str, Any] = field(default_factory=dict)
    """Parameters of the estimator."""
    validation: Validation | None = None
    scoring: str | None = None


@dataclass(frozen=True)
class Finding:
    """A problem that a check found.

    Attributes
    ----------
    title, sentence : str
    remedy : Remedy or None
        None only where nothing but more rows would help.
    measures : dict of str to float
        The figures that the sentence quotes.
    skews_scores : bool
        Whether the scores mislead until it is mended.
    """

    title: str
    sentence: str
    remedy: Remedy | None
    measures: dict[str, float] = field(default_factory=dict)
    skews_scores: bool = True


@dataclass(frozen=True)
class Clear:
    """A check that found nothing to mend, and what it saw."""

    title: str
    sentence: str
    measures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Health:
    """The result of every check that applied.

    Attributes
    ----------
    findings : dict of str to Finding
        By the check's name, in the order in which to mend them.
    clear : dict of str to Clear
        The checks that found nothing.
    rows, rows_used, rows_scored : int
        Counts come from all `rows`. The models that measure an effect train on `rows_used`, and
        `rows_scored` of those are scored.
    """

    findings: dict[str, Finding]
    clear: dict[str, Clear]
    rows: int
    rows_used: int
    rows_scored: int

    @property
    def summary(self) -> str:
        """Of the checks that raised no finding. They can miss a fault, so none is said to pass."""
        clear, checks = len(self.clear), len(self.clear) + len(self.findings)
        count = f"{clear} of {checks}" if self.findings else f"{checks}"
        return f"{count} health checks found nothing"
