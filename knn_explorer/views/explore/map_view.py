"""The map of the rows, with the full model's held-out predictions at every K."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import streamlit as st

from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import notes, why
from knn_explorer.ui.row_map import about_map, row_maps
from knn_explorer.views.explore import options, scores, sentences
from knn_explorer.views.explore.component import ROW, show_picture
from knn_explorer.views.explore.map_scene import chosen_row_of, map_scene_of
from knncore import Dataset, Validation
from knncore.arrays import Ints
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.held_out import scored_rows
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.space.features import Features
from knncore.space.metrics import get_metric
from knncore.studies.probe import Neighbourhood
from knncore.studies.row_map import HeldOutRows, held_out_neighbourhood, held_out_rows
from knncore.studies.similar import row_names


def show(work: Workspace) -> None:
    asking, picture = st.container(key="asking"), st.container()
    with st.container(key="map-controls"):
        options.colour_control("Colour the rows by their label")
    why("explore")

    data, validation, models = work.data, work.drawn_validation, _models(work)
    given = work.model_any_k, data, validation
    with asking:
        sweep = scores.cross_validated(work)
        ks = tuple(sweep.ks.tolist())
        tested = work.run("Finding the held-out rows", _tested_rows, *given)
        maps = row_maps(work, list(models.values()), tested)
        drawn = work.run("Predicting held-out rows", _predictions, *given, maps.rows, ks)
        names = work.run("Reading the names", row_names, data)
        probe: dict[str, Any] | None = None
        if (row := _chosen_row(work, maps.rows)) is not None:
            near, features = work.run("Finding its neighbours", _neighbours, *given, row, ks)
            probe = chosen_row_of(data, names, maps, drawn, row, near, features)
    with picture:
        identity = work.fit_key, validation, ks
        scene = map_scene_of(data, names, maps, list(models), drawn, identity)
        show_picture(work, scene, scores.of_full_model(work, sweep, ks, "the full model"), probe)
        notes(
            *about_map(work, maps),
            f"Each row is predicted without its own fold, by {validation.describe(data)}.",
            sentences.about_last_k(work.settings.k, ks),
        )
    maps.redraw_once_settled()


def _models(work: Workspace) -> dict[str, KNNModel]:
    """By each panel's title. A learned distance has the plain one beside it."""
    metric = work.settings.metric
    own = {labels.METRICS[metric]: work.model_any_k}
    if not get_metric(metric).supervised:
        return own
    return {"Plain (Euclidean)": work.model_any_k.set_params(metric="euclidean"), **own}


def _chosen_row(work: Workspace, drawn: Ints) -> int | None:
    """Its position in the data, if it is on the map."""
    number = dict(work.settings.options).get(ROW)
    numbers = (work.data.X.index[drawn] + 1).tolist()
    return int(drawn[numbers.index(number)]) if number in numbers else None


def _context(model: KNNModel, data: Dataset, validation: Validation) -> Context:
    return make_context(model, data.X, data.y, validation.cv(data), seed=validation.seed)


def _tested_rows(model: KNNModel, data: Dataset, validation: Validation) -> Ints:
    return np.unique(scored_rows(_context(model, data, validation).folds))


def _predictions(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    rows: Ints,
    ks: Sequence[int],
    progress: Progress | None = None,
) -> HeldOutRows:
    return held_out_rows(_context(model, data, validation), model.params(), rows, ks, progress)


def _neighbours(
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
