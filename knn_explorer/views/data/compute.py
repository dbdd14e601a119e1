"""What the Data page asks of the engine."""

from collections.abc import Sequence

from knn_explorer.state.workspace import Workspace
from knncore.studies import distributions as study


def target(work: Workspace) -> study.Distribution:
    return work.run("Counting the target", study.target_distribution, work.data)


def distributions(work: Workspace, names: Sequence[str]) -> study.Distributions:
    return work.run("Counting each column", study.distributions, work.data, names)
