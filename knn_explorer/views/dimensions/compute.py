"""From the workspace to each of the Dimensions page's results."""

from knn_explorer.jobs.pool import Job
from knn_explorer.session.workspace import Workspace
from knncore.studies.dimensions import (
    Concentration,
    Hubs,
    Intrinsic,
    Locality,
    NoiseColumns,
    Strangers,
    concentration,
    digits_dimension,
    hubs,
    intrinsic_dimension,
    locality,
    noise_columns,
    strangers,
    table_dimensions,
)


def distances(work: Workspace) -> Concentration:
    return work.run(
        "Measuring distances", concentration, work.finder_any_k, work.data.X, work.settings.seed
    )


def cube(work: Workspace, share: float) -> Locality:
    dimensions = work.run("Counting dimensions", table_dimensions, work.finder_any_k, work.data.X)
    return work.run("Filling the cube", locality, share, dimensions, len(work.data.X))


def noise(work: Workspace) -> Job[NoiseColumns]:
    data, settings = work.data, work.settings
    return work.submit(
        "Adding noise columns",
        noise_columns,
        work.model_any_k,
        data.X,
        data.y,
        settings.ks(),
        work.cv,
        work.scoring,
        settings.seed,
    )


def nearest_rows(work: Workspace) -> Strangers:
    terms = work.model, work.data.X, work.data.y, work.settings.seed
    return work.run("Following the neighbours", strangers, *terms)


def chosen_rows(work: Workspace) -> Hubs:
    return work.run("Counting who is chosen", hubs, work.finder, work.data.X, work.settings.seed)


def intrinsic(work: Workspace) -> tuple[Intrinsic, Intrinsic | None]:
    """This data's, and that of the digits unless they are this data."""
    label, seed = "Estimating the dimension", work.settings.seed
    own = work.run(label, intrinsic_dimension, work.finder_any_k, work.data.X, seed)
    return own, None if work.settings.data == "digits" else work.run(label, digits_dimension)
