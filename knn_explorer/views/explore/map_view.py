"""The map of the rows, with the full model's held-out predictions at every K."""

from typing import Any

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import notes, why
from knn_explorer.ui.row_map import about_map, row_maps
from knn_explorer.views.explore import compute, options, scores, sentences
from knn_explorer.views.explore.component import ROW, show_picture
from knn_explorer.views.explore.map_scene import chosen_row_of, map_scene_of
from knncore.arrays import Ints
from knncore.predict.estimators import KNNModel
from knncore.space.metrics import get_metric
from knncore.studies.similar import row_names


def show(work: Workspace) -> None:
    picture = st.container()
    with st.container(key="map-controls"):
        options.colour_control("Colour the rows by their label")
    why("explore")

    data, validation, models = work.data, work.drawn_validation, _models(work)
    given = work.model_any_k, data, validation
    sweep = scores.cross_validated(work)
    ks = tuple(sweep.ks.tolist())
    tested = work.run("Finding the held-out rows", compute.tested_rows, *given)
    maps = row_maps(work, list(models.values()), tested)
    drawn = work.run("Predicting held-out rows", compute.predictions, *given, maps.rows, ks)
    names = work.run("Reading the names", row_names, data)
    probe: dict[str, Any] | None = None
    if (row := _chosen_row(work, maps.rows)) is not None:
        near, features = work.run("Finding its neighbours", compute.neighbours, *given, row, ks)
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
