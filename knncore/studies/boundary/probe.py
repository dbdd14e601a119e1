"""The prediction at one spot of a plane, with its neighbours and the metric's ball, at every K."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Points
from knncore.search import index_points
from knncore.studies.boundary.frames import Sketch
from knncore.studies.boundary.neighbourhood import Neighbourhood, neighbourhood

_RAYS = 96
_MOST_CELLS_WALKED = 4_000_000


@dataclass(frozen=True, eq=False)
class Probe(Neighbourhood):
    spot: tuple[float, float]
    spots: Floats
    """Those of `rows`."""
    balls: Floats
    """Ks by corners by 2: the outline of all spots as near as the K-th neighbour."""


def probe(sketched: Sketch, spot: tuple[float, float], ks: Sequence[int]) -> Probe:
    query = sketched.rows_at(np.array([spot]))
    near = neighbourhood(sketched.trained, query, ks)
    balls = _balls(sketched, np.array(spot), sketched.trained.space.transform(query), near.reaches)
    return Probe(**vars(near), spot=spot, spots=sketched.points.spots[near.rows], balls=balls)


def _balls(sketched: Sketch, spot: Floats, point: Points, reaches: Floats) -> Floats:
    """Walk out along rays until the model's own distance passes each reach.

    That draws any metric under any scaling as it really is, with no formula of its own.
    """
    space, plane = sketched.trained.space, sketched.plane
    from_probe = index_points(point, space.geometry)

    def distances(spots: Floats) -> Floats:
        return from_probe.query(space.transform(sketched.rows_at(spots)), 1)[0][:, 0]

    # Rays are spread evenly in the model's units, so that they hit a square's corners.
    spans = np.array([plane.x.high - plane.x.low, plane.y.high - plane.y.low])
    pace = distances(spot + np.diag(spans) / 100)
    stretch = pace.max() / pace if pace.all() and not space.geometry.cosine else np.ones(2)
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) * stretch
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True) * spans

    # In widths of the picture. A wide table takes fewer steps, which is still exact for a norm.
    count = np.clip(_MOST_CELLS_WALKED // (_RAYS * plane.X.shape[1]), 8, 240)
    steps = np.concatenate([[0], np.geomspace(1e-4, 3, count)])
    walked = distances((spot + rays[:, None] * steps[:, None]).reshape(-1, 2))
    walked = np.maximum.accumulate(walked.reshape(_RAYS, -1), axis=1)
    lengths = np.array([np.interp(reaches, along, steps) for along in walked]).T
    return spot + lengths[:, :, None] * rays
