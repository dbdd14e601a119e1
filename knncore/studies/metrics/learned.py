"""What does the learned metric learn from all the rows?"""

from dataclasses import replace
from typing import Any

from knncore.predict.estimators import KNNModel
from knncore.predict.fitting import fit_space
from knncore.progress import Progress
from knncore.space.learned.space import LearnedSpace
from knncore.space.learned.summary import LearnedSummary


def what_is_learned(
    model: KNNModel, X: Any, y: Any, progress: Progress | None = None
) -> LearnedSummary:
    """As `model` would learn it, with its class and feature weights, whatever its own metric."""
    space = fit_space(replace(model.params(), metric="learned"), model.examples(X, y), progress)
    assert isinstance(space, LearnedSpace)
    return space.summary()
