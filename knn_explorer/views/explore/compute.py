"""The studies behind the Explore page, each cached on the settings that it depends on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_explorer.state.workspace import Workspace
from knn_explorer.views.explore.images import cells_image
from knn_explorer.views.explore.scene import probe_of, scene_of
from knncore import Dataset, Validation
from knncore.evaluation.cv import make_context
from knncore.evaluation.folds import Splits
from knncore.evaluation.scores import Scoring, choose_score
from knncore.predict.estimators import KNNModel
from knncore.predict.predictions import Predictions
from knncore.progress import Progress
from knncore.studies.boundary.edits import Edit
from knncore.studies.boundary.frames import (
    MOST_ROWS_SCORED,
    Boundary,
    Sketch,
    boundary,
    k_steps,
    sketch,
    voronoi_edges,
)
from knncore.studies.boundary.plane import make_plane
from knncore.studies.boundary.probe import Probe, probe


@dataclass(frozen=True)
class View:
    """What a picture depends on, besides the data and the model."""

    axes: tuple[str, ...]
    as_slice: bool
    validation: Validation
    edits: tuple[Edit, ...]
    scoring: Scoring


def view_of(work: Workspace) -> View:
    settings = work.settings
    validation = work.drawn_validation
    return View(work.axes, settings.picture == "slice", validation, settings.edits, work.scoring)


def compute_scene(work: Workspace) -> tuple[Boundary, dict[str, Any]]:
    """The boundary, less its frames, and the scene that holds them as images."""
    extra_k = None if work.settings.k in k_steps(len(work.data.y)) else work.settings.k
    return work.run("Drawing every K", _scene, work.model_any_k, work.data, view_of(work), extra_k)


def compute_probe(work: Workspace, drawn: Boundary) -> dict[str, Any] | None:
    if (spot := work.settings.probe) is None:
        return None
    found = work.run("Probing", _probe, work.model_any_k, work.data, view_of(work), spot, drawn.ks)
    return probe_of(found, drawn)


def compute_cells(work: Workspace) -> str | None:
    if not work.settings.voronoi:
        return None
    return work.run("Finding the cells", _cells, work.model_any_k, work.data, view_of(work))


def compute_score(work: Workspace, as_slice: bool, k: int) -> tuple[float, float]:
    """The test score and its error, before any edit, of the axes alone or of the full model."""
    view = replace(view_of(work), as_slice=as_slice, edits=())
    return work.run("Scoring", _score, work.model_any_k, work.data, view, k)


def sketch_of(model: KNNModel, data: Dataset, view: View) -> Sketch:
    train, test = view.validation.one_split(data)
    plane = make_plane(model, data, view.axes, view.as_slice, train)
    return sketch(model, plane, data.y, train, test, view.edits, view.validation.rows(data))


def _scene(
    model: KNNModel,
    data: Dataset,
    view: View,
    extra_k: int | None,
    progress: Progress | None = None,
) -> tuple[Boundary, dict[str, Any]]:
    sketched = sketch_of(model, data, view)
    ks = k_steps(len(sketched.points.train), extra_k)
    score = choose_score(view.scoring, sketched.examples, model.params().costs)
    drawn = boundary(sketched, ks, score, progress)
    return replace(drawn, frames=Predictions(np.empty(0))), scene_of(drawn, str(data.y.name))


def _probe(
    model: KNNModel, data: Dataset, view: View, spot: tuple[float, float], ks: tuple[int, ...]
) -> Probe:
    return probe(sketch_of(model, data, view), spot, ks)


def _cells(model: KNNModel, data: Dataset, view: View, progress: Progress | None = None) -> str:
    return cells_image(voronoi_edges(sketch_of(model, data, view), progress))


def _score(
    model: KNNModel, data: Dataset, view: View, k: int, progress: Progress | None = None
) -> tuple[float, float]:
    train, test = view.validation.one_split(data)
    X = data.X
    if not view.as_slice:
        plane = make_plane(model, data, view.axes, False, train)
        model, X = plane.adapted(model), plane.X
    cv = Splits([(train, test)], view.validation.rows(data))
    context = make_context(model, X, data.y, cv, view.scoring).sampled(None, MOST_ROWS_SCORED)
    found = context.evaluate(model.params(), k, progress)
    return found.value, found.error
