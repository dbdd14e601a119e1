"""What does the learned metric learn from all the rows?"""

from dataclasses import replace

from knncore.data import Dataset
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.fitting import fit_space
from knncore.progress import Progress
from knncore.space.learned.space import LearnedSpace
from knncore.space.learned.summary import LearnedSummary


def what_is_learned(
    model: KNNModel, data: Dataset, validation: Validation, progress: Progress | None = None
) -> LearnedSummary:
    """As `model` would learn it, with its class and feature weights, whatever its own metric."""
    rows = validation.rows(data)
    examples = model.examples(data.X, data.y).arranged(rows.groups, rows.times)
    space = fit_space(replace(model.params(), metric="learned"), examples, progress)
    assert isinstance(space, LearnedSpace)
    return space.summary()
