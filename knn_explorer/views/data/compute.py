"""What the Data page asks of the engine."""

from collections.abc import Sequence
from itertools import islice

from knn_explorer.session.workspace import Workspace
from knncore import Dataset
from knncore.data.target import likely_targets
from knncore.studies import distributions as study
from knncore.studies.filling import Filling, fill_table

_RUNNERS_UP = 3


def target(work: Workspace) -> study.Distribution:
    return work.run("Counting the target", study.target_distribution, work.data)


def distributions(work: Workspace, names: Sequence[str]) -> study.Distributions:
    return work.run("Counting each column", study.distributions, work.data, names)


def has_gaps(work: Workspace) -> bool:
    return work.run("Looking for gaps", _has_gaps, work.data)


def filling(work: Workspace) -> Filling:
    return work.run("Filling the gaps", fill_table, work.data, work.project.settings.seed)


def runners_up(work: Workspace) -> list[str]:
    return work.run("Looking for other targets", _other_targets, work.data)


def _other_targets(data: Dataset) -> list[str]:
    others = (name for name in likely_targets(data.table.frame) if name in data.X)
    return list(islice(others, _RUNNERS_UP))


def _has_gaps(data: Dataset) -> bool:
    """In the features that can be filled, which a text is not."""
    return any(data.X[name].hasnans for name, kind in data.kinds.items() if kind != "text")
