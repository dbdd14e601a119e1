"""Where should the settings start, and does a model suit the data at all?"""

from dataclasses import dataclass, replace
from typing import Any

from knncore.data import Dataset
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import check_params
from knncore.predict.training import read_training_data, without_targets
from knncore.sampling import ESTIMATE_ROWS, sample
from knncore.space.text.model import text_model

RARE = 0.6
"""A class is rare below this fraction of the mean class's rows."""
# Embedding is slow, so a trial fit by meaning takes only this many rows.
_ROWS_EMBEDDED = 20


@dataclass(frozen=True)
class StartingPoint:
    has_text: bool
    metric: str
    """Cosine for prose, or for texts alone. A name among measurements is one feature of many."""
    rare_class: Any | None
    """The smallest class, if it is small enough that plain accuracy would neglect it."""
    rare_share: float
    class_count: int
    """0 for regression."""


def starting_point(data: Dataset) -> StartingPoint:
    texts = [name for name, kind in data.kinds.items() if kind == "text"]
    has_text, has_prose = bool(texts), any(not data.format[name].is_name for name in texts)
    metric = "cosine" if has_prose or len(texts) == len(data.kinds) else "euclidean"
    if data.task != "classification":
        return StartingPoint(has_text, metric, None, 0.0, 0)
    priors = data.y.value_counts(normalize=True)
    if priors.min() < RARE / len(priors) - 1e-12:
        return StartingPoint(has_text, metric, priors.idxmin(), float(priors.min()), len(priors))
    return StartingPoint(has_text, metric, None, 0.0, len(priors))


def check_suits(model: NeighborsBase, data: Dataset) -> None:
    """Refuse a metric or an index that doesn't suit the data, from a quick fit to a sample."""
    rows = sample(len(data.X), ESTIMATE_ROWS)
    if model.params().text == "meaning":
        text_model().check_count(len(data.X) * list(data.kinds.values()).count("text"))
        rows = sample(len(data.X), _ROWS_EMBEDDED)
    X, classify = data.X.iloc[rows], data.task == "classification"
    if data.has_target:
        training_data = read_training_data(X, data.y.iloc[rows], classify)
    else:
        training_data = without_targets(X)
    # The sample may lack a class that these name.
    check_params(replace(model.params(), costs=None, threshold=None), training_data)
