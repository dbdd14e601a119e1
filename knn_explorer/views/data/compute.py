"""What the Data page asks of the engine."""

from collections.abc import Sequence
from itertools import islice

from knn_explorer.session.workspace import Workspace
from knncore import Dataset
from knncore.data.target import likely_targets
from knncore.studies import distributions as study

_RUNNERS_UP = 3


def target(work: Workspace) -> study.Distribution:
    return work.run("Counting the target", study.target_distribution, work.data)


def distributions(work: Workspace, names: Sequence[str]) -> study.Distributions:
    return work.run("Counting each column", study.distributions, work.data, names)


def runners_up(work: Workspace) -> list[str]:
    return work.run("Looking for other targets", _other_targets, work.data)


def _other_targets(data: Dataset) -> list[str]:
    others = (name for name in likely_targets(data.table.frame) if name in data.X)
    return list(islice(others, _RUNNERS_UP))
