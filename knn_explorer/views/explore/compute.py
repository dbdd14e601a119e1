"""Explore's studies: a boundary with its probe and cells, and the map's held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_explorer.views.explore.images import cells_image
from knn_explorer.views.explore.scene import scene_of
from knncore import Dataset, Validation
from knncore.arrays import Ints
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.held_out import scored_rows
from knncore.evaluation.scores import Scoring, choose_score
from knncore.predict.estimators import KNNModel
from knncore.predict.predictions import Predictions
from knncore.progress import Progress
from knncore.space.features import Features
from knncore.studies.boundary import (
    Boundary,
    Edit,
    Sketch,
    boundary,
    k_steps,
    sketch,
    voronoi_edges,
)
from knncore.studies.plane import make_plane
from knncore.studies.probe import Neighbourhood, Probe, probe
from knncore.studies.row_map import HeldOutRows, held_out_neighbourhood, held_out_rows


@dataclass(frozen=True)
class View:
    """What a picture depends on, besides the data and the model."""

    axes: tuple[str, ...]
    as_slice: bool
    validation: Validation
    edits: tuple[Edit, ...]
    scoring: Scoring


def _sketch(model: KNNModel, data: Dataset, view: View) -> Sketch:
    train, test = view.validation.one_split(data)
    plane = make_plane(model, data, view.axes, view.as_slice, train)
    return sketch(model, plane, data.y, train, test, view.edits, view.validation.rows(data))


def scene(
    model: KNNModel,
    data: Dataset,
    view: View,
    extra_k: int | None,
    progress: Progress | None = None,
) -> tuple[Boundary, dict[str, Any]]:
    sketched = _sketch(model, data, view)
    ks = k_steps(len(sketched.points.train), extra_k)
    score = choose_score(view.scoring, sketched.training_data, model.params().costs)
    drawn = boundary(sketched, ks, score, progress)
    return replace(drawn, frames=Predictions(np.empty(0))), scene_of(drawn, str(data.y.name))


def probe_at(
    model: KNNModel, data: Dataset, view: View, spot: tuple[float, float], ks: tuple[int, ...]
) -> Probe:
    return probe(_sketch(model, data, view), spot, ks)


def cells(model: KNNModel, data: Dataset, view: View, progress: Progress | None = None) -> str:
    return cells_image(voronoi_edges(_sketch(model, data, view), progress))


def _context(model: KNNModel, data: Dataset, validation: Validation) -> Context:
    return make_context(model, data.X, data.y, validation.cv(data), seed=validation.seed)


def tested_rows(model: KNNModel, data: Dataset, validation: Validation) -> Ints:
    return np.unique(scored_rows(_context(model, data, validation).folds))


def predictions(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    rows: Ints,
    ks: Sequence[int],
    progress: Progress | None = None,
) -> HeldOutRows:
    return held_out_rows(_context(model, data, validation), model.params(), rows, ks, progress)


def neighbours(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    row: int,
    ks: Sequence[int],
    progress: Progress | None = None,
) -> tuple[Neighbourhood, Features]:
    context = _context(model, data, validation)
    near = held_out_neighbourhood(context, model.params(), row, ks, progress)
    return near, context.training_data.features.take(near.rows)
