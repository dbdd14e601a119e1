"""What the Data page asks of the engine."""

from collections.abc import Sequence

from knn_explorer.state.workspace import Workspace
from knncore.studies import distributions as study
from knncore.studies.health import Health, check_health


def health(work: Workspace) -> Health:
    settings = work.settings
    return work.run(
        "Checking the data",
        check_health,
        work.model,
        work.data,
        settings.splitting(),
        settings.scoring,
    )


def target(work: Workspace) -> study.Distribution:
    return work.run("Counting the target", study.target_distribution, work.data)


def distributions(work: Workspace, names: Sequence[str]) -> study.Distributions:
    return work.run("Counting each column", study.distributions, work.data, names)
