"""The map of the rows, with the full model's held-out predictions at every K."""

import math
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import curves, labels
from knn_explorer.ui.layout import notes, why
from knn_explorer.ui.row_map import RowMaps, about_map, map_scene, names_and_targets, row_maps
from knn_explorer.ui.scene import Legend, MapScene
from knn_explorer.ui.score_sentences import amount
from knn_explorer.views.explore import compute, dial, scores
from knn_explorer.views.explore.component import ROW, shared_parts, show_picture
from knn_explorer.views.explore.images import point_frames
from knn_explorer.views.explore.votes import votes_at
from knncore.arrays import Floats, Ints
from knncore.data.wording import number, quoted, shortened
from knncore.predict.estimators import KNNModel
from knncore.space.metrics import get_metric
from knncore.studies.row_map import HeldOutRows, class_groups

_MOST_LISTED = 50
_LONGEST_NAME = 140
_MOST_CURVE_STEPS = 200
# With more classes than this, a legend is too slow a way to tell which group is which.
_FEW_CLASSES = 5


def show(work: Workspace) -> None:
    picture = st.container(gap="xxsmall")
    why("explore")

    data, validation, models = work.data, work.drawn_validation, _models(work)
    given = work.model_any_k, data, validation
    sweep = scores.cross_validated(work)
    ks = tuple(sweep.ks.tolist())
    tested = work.run("Finding the held-out rows", compute.tested_rows, *given)
    maps = row_maps(work, list(models.values()), tested)
    drawn = work.run("Predicting held-out rows", compute.predictions, *given, maps.rows, ks)
    scene, slider = map_scene(work, maps), dial.k_slider(work, ks)
    row = _chosen_row(work, maps.rows)
    probe = None if row is None else _probe(work, maps, scene.legend, row, ks)
    shown = _scene(work, scene, list(models), drawn)
    said = scores.of_full_model(work, sweep, slider)
    with picture:
        show_picture(work, shown, slider, said, probe)
        folds = f"Each row is predicted without its own fold, by {validation.describe(data)}."
        notes(folds, *about_map(work, maps))


def _models(work: Workspace) -> dict[str, KNNModel]:
    """By each panel's title. A learned distance has the plain one beside it."""
    metric = work.settings.metric
    own = {labels.METRICS[metric]: work.model_any_k}
    if not get_metric(metric).supervised:
        return own
    return {"Plain (Euclidean)": work.model_any_k.set_params(metric="euclidean"), **own}


def _chosen_row(work: Workspace, drawn: Ints) -> int | None:
    """Its position in the data, if it is on the map."""
    chosen = dict(work.settings.options).get(ROW)
    numbers = (work.data.X.index[drawn] + 1).tolist()
    return int(drawn[numbers.index(chosen)]) if chosen in numbers else None


def _scene(
    work: Workspace, scene: MapScene, titles: list[str], drawn: HeldOutRows
) -> dict[str, Any]:
    legend, panels = scene.legend, []
    has_groups = legend.value_range is None and len(legend.looks) > _FEW_CLASSES
    for title, spots in zip(titles, scene.panels, strict=True):
        groups = class_groups(spots, scene.targets) if has_groups else []
        named = [(label, _rounded(spot)) for label, spot in groups]
        panels.append({"title": title, "spots": _rounded(spots), "groups": named})
    frames = point_frames(legend, drawn.predicted, drawn.is_mistake)
    return shared_parts(work, legend, frames, drawn.large_error) | {
        "kind": "map",
        "layout": str(hash(tuple(spots.tobytes() for spots in scene.panels))),
        "panels": panels,
        "rows": (work.data.X.index[scene.rows] + 1).tolist(),
        "names": [shortened(name, _LONGEST_NAME) for name in scene.names],
        "targets": _target_texts(work, legend, scene.targets),
        "actual": legend.looks_of(scene.targets).tolist(),
        "hints": {"probe": "Each point is a row. Click one to see the neighbours that predict it."},
    }


def _probe(
    work: Workspace, maps: RowMaps, legend: Legend, row: int, ks: tuple[int, ...]
) -> dict[str, Any]:
    """`rows` has, by position, every row that votes at any K and those that are withheld."""
    terms = work.model_any_k, work.data, work.drawn_validation, row, ks
    near, features = work.run("Finding its neighbours", compute.neighbours, *terms)
    others = np.append(near.rows, near.withheld)
    distances = np.append(near.distances, near.withheld_distances)
    names, targets = names_and_targets(work, np.append(others, row))
    texts, looks = _target_texts(work, legend, targets), legend.looks_of(targets).tolist()
    panels = [
        _rounded(graph.coordinates_of(spots, features, others))
        for graph, spots in zip(maps.graphs, maps.coordinates, strict=True)
    ]
    rows = {
        other: {"spots": [spots[at] for spots in panels], "look": looks[at]}
        for at, other in enumerate(others.tolist())
    }
    listed = np.argsort(distances, kind="stable")[: _MOST_LISTED + len(near.withheld)]
    own_curve, *their_curves = _curves(work, np.append(row, others[listed]))
    for at, curve in zip(listed, their_curves, strict=True):
        rows[others[at]] |= {
            "name": shortened(names[at], _LONGEST_NAME),
            "target": texts[at],
            "distance": number(distances[at]),
            "curve": curve,
        }
    actual = texts[-1] if legend.value_range else quoted(texts[-1])
    subject = f"Its {legend.target} is {actual}, and it"
    steps = [
        votes_at(near, step, legend, subject, partial(amount, work))
        | {"withheld": near.withheld[near.withheld_distances < radius].tolist()}
        for step, radius in enumerate(near.radii)
    ]
    return {
        "spot": int(work.data.X.index[row]) + 1,
        "rows": rows,
        "listed": others[listed].tolist(),
        "curve": own_curve,
        "steps": steps,
    }


def _curves(work: Workspace, rows: Ints) -> list[list[float | None] | None]:
    """Each row as a curve, all on one scale from 0 to 1, or None unless the rows are series."""
    if (series := curves.series_in(work)) is None:
        return [None] * len(rows)
    values = curves.row_curves(work, series, rows)
    values = values[:, :: -(-values.shape[1] // _MOST_CURVE_STEPS)]
    known = values[~np.isnan(values)]
    low, span = (known.min(), np.ptp(known) or 1) if len(known) else (0, 1)
    shares = ((values - low) / span).round(3).tolist()
    return [[None if math.isnan(share) else share for share in curve] for curve in shares]


def _target_texts(work: Workspace, legend: Legend, targets: np.ndarray) -> list[str]:
    if legend.value_range is None:
        return [legend.looks[at].name for at in targets]
    return [amount(work, value) for value in targets.tolist()]


def _rounded(spots: Floats) -> list[Any]:
    return spots.round(4).tolist()
