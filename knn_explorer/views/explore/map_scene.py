"""A map and its chosen row, as the plain values that the browser draws."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from knn_explorer.ui.row_map import RowMaps
from knn_explorer.views.explore.images import looks_of
from knn_explorer.views.explore.scene import predictions_of, votes_of
from knncore import Dataset
from knncore.arrays import Floats, Ints
from knncore.data.wording import number, shortened
from knncore.space.features import Features
from knncore.studies.probe import Neighbourhood
from knncore.studies.row_map import HeldOutRows, class_groups
from knncore.studies.similar import RowNames

_MOST_LISTED = 50
_LONGEST_NAME = 140
# With more classes than this, a legend is too slow a way to tell which group is which.
_FEW_CLASSES = 5


def map_scene_of(
    data: Dataset,
    names: RowNames,
    maps: RowMaps,
    titles: Sequence[str],
    drawn: HeldOutRows,
    identity: Hashable,
) -> dict[str, Any]:
    """`identity` stands for all that the predictions depend on."""
    layout = str(hash(tuple(spots.tobytes() for spots in maps.coordinates)))
    has_groups = drawn.classes is not None and len(drawn.classes) > _FEW_CLASSES
    panels = []
    for title, spots in zip(titles, maps.coordinates, strict=True):
        groups = class_groups(spots, drawn.targets) if has_groups and not maps.layout else []
        named = [(label, _rounded(spot)) for label, spot in groups]
        panels.append({"title": title, "spots": _rounded(spots), "groups": named})
    return predictions_of(drawn, drawn.predicted, str(data.y.name)) | {
        "kind": "map",
        "id": str(hash((identity, layout))),
        "layout": layout,
        "panels": panels,
        "rows": (data.X.index[drawn.rows] + 1).tolist(),
        "names": _names(names, drawn.rows),
        "targets": _targets(drawn.targets, drawn.classes),
        "actual": looks_of(drawn.targets, drawn).tolist(),
        "hints": {"probe": "Each point is a row. Click one to see the neighbours that predict it."},
    }


def chosen_row_of(
    data: Dataset,
    names: RowNames,
    maps: RowMaps,
    drawn: HeldOutRows,
    row: int,
    near: Neighbourhood,
    features: Features,
) -> dict[str, Any]:
    """`features` are those of the neighbours."""
    (actual,) = _targets(drawn.targets[drawn.rows == row], drawn.classes)
    listed = zip(
        _names(names, near.rows[:_MOST_LISTED]),
        _targets(near.targets, drawn.classes),
        near.distances,
        strict=False,
    )
    return votes_of(near, drawn, f"Its {shortened(data.y.name, 20)} is {actual}, and it") | {
        "spot": int(data.X.index[row]) + 1,
        "panels": [
            _rounded(graph.coordinates_of(spots, features, near.rows))
            for graph, spots in zip(maps.graphs, maps.coordinates, strict=True)
        ],
        "listed": [{"name": n, "target": t, "distance": number(d)} for n, t, d in listed],
    }


def _names(names: RowNames, rows: Ints) -> list[str]:
    return [shortened(name, _LONGEST_NAME) for name in names.names.iloc[rows]]


def _targets(targets: np.ndarray, classes: np.ndarray | None) -> list[str]:
    if classes is None:
        return [number(value) for value in targets]
    return [shortened(label, 32) for label in classes[targets]]


def _rounded(spots: Floats) -> list[Any]:
    return spots.round(4).tolist()
