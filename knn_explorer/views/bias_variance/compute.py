"""From the workspace to each of the Bias and variance page's results."""

from knn_explorer.jobs.pool import Job
from knn_explorer.session.workspace import Workspace
from knncore.studies.bias_variance import (
    Decomposition,
    Panels,
    Redraws,
    estimated_decomposition,
    exact_decomposition,
    panels,
    redraws,
)
from knncore.studies.label_noise import Mislabelling, mislabelling
from knncore.studies.learning_curve import LearningCurve, learning_curve


def three_ks(work: Workspace) -> Panels:
    scoring, seed = work.scoring, work.settings.seed
    return work.run(
        "Drawing each K", panels, work.model_any_k, work.data, work.axes, work.cv, scoring, seed
    )


def many_models(work: Workspace) -> Redraws:
    return work.run(
        "Training models", redraws, work.model, work.data, work.axes, work.settings.seed
    )


def decompositions(work: Workspace, fixed_inputs: bool = False) -> Job[Decomposition]:
    label, model, data, seed = (
        "Splitting the error",
        work.model_any_k,
        work.data,
        work.settings.seed,
    )
    if data.truth is not None:
        return work.submit(label, exact_decomposition, model, data, seed, fixed_inputs)
    return work.submit(label, estimated_decomposition, model, data.X, data.y, work.cv, seed)


def added_noise(work: Workspace) -> Mislabelling:
    data, scoring, seed = work.data, work.scoring, work.settings.seed
    return work.run(
        "Mislabelling rows", mislabelling, work.model_any_k, data.X, data.y, work.cv, scoring, seed
    )


def learning_curves(work: Workspace) -> Job[LearningCurve]:
    data, settings = work.data, work.settings
    return work.submit(
        "Training on more and more rows",
        learning_curve,
        work.model_any_k,
        data.X,
        data.y,
        max(settings.k_range),
        work.cv,
        work.scoring,
        settings.seed,
    )
