"""The engine's KD-tree on a flat view of a table, and the trace of one query."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.data.schema import as_table
from knncore.errors import KNNError
from knncore.predict.estimators import NeighborsBase
from knncore.sampling import sample
from knncore.search import KDTree, Trace, index_points
from knncore.space.features import read_features
from knncore.space.space import Space
from knncore.studies.plane import Axis, make_plane

# With more, the leaves would be too small to see.
_ROWS_DRAWN = 1_000
# These keep the two axes as they are. The others turn or recode them, and cells would not be boxes.
_UPRIGHT_METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski")


@dataclass(frozen=True, eq=False)
class FlatView:
    """The rows drawn, in the axes' own units, and the space that the tree is built in."""

    x: Axis
    y: Axis
    coordinates: Floats
    rows: Ints
    """The position in the data of each point's row."""
    metric: str
    p: float
    scaling: str
    weights: tuple[float, ...]

    def location_at(self, fractions: tuple[float, float]) -> Floats:
        """The point that lies these fractions of the way along each axis."""
        low, high = self.corners
        return low + np.array(fractions) * (high - low)

    def fractions_of(self, location: tuple[float, float]) -> tuple[float, float]:
        low, high = self.corners
        across, up = ((np.array(location) - low) / (high - low)).clip(0, 1).round(3).tolist()
        return across, up

    @property
    def corners(self) -> Floats:
        return np.array([[self.x.low, self.y.low], [self.x.high, self.y.high]])


def flat_view(model: NeighborsBase, data: Dataset, axes: tuple[str, ...], seed: int) -> FlatView:
    if len(axes) == 1:
        raise KNNError(
            "The tree is drawn on two features, and this picture has 1. Choose a table with more, "
            "or a second axis on Explore."
        )
    plane = make_plane(model, data, axes)
    params = plane.adapted(model).params()
    weights = tuple((params.feature_weights or {}).get(name) or 1.0 for name in plane.X.columns)
    metric = params.metric if params.metric in _UPRIGHT_METRICS else "euclidean"
    rows = sample(len(plane.coordinates), _ROWS_DRAWN, seed)
    # A plane jitters the rows of a category for drawing. The tree must get their true places.
    is_category = [axis.levels is not None for axis in (plane.x, plane.y)]
    coordinates = np.where(is_category, plane.coordinates[rows].round(), plane.coordinates[rows])
    if not np.ptp(coordinates, axis=0).all():
        raise KNNError("The rows drawn are all alike along one axis. Choose others on Explore.")
    return FlatView(plane.x, plane.y, coordinates, rows, metric, params.p, params.scaling, weights)


@dataclass(frozen=True, eq=False)
class Cell:
    """A node. Corners are [low, high] by [x, y], in the axes' own units."""

    depth: int
    region: Floats
    """What the splits above leave to it."""
    box: Floats
    """The tightest box around its points, which is what a query is measured against."""
    points: int
    cut: Floats | None
    """The two ends of its split. A leaf has none."""


@dataclass(frozen=True, eq=False)
class Step:
    """What was just done, and to which nodes. The other fields are the state after it."""

    action: Literal["start", "descend", "backtrack", "open", "prune", "finish"]
    nodes: tuple[int, ...]
    opened: tuple[int, ...] = ()
    pruned: tuple[int, ...] = ()
    best: Ints = field(default_factory=lambda: np.empty(0, int))
    """The nearest rows so far, the nearest first."""
    radius: float = np.inf
    """The distance of the K-th of them, once there are K."""


@dataclass(frozen=True, eq=False)
class TreeWalk:
    cells: dict[int, Cell]
    trace: Trace
    query: Floats
    neighbours: Ints
    steps: list[Step]
    ball_at: Callable[[float], Floats]
    """The outline of all that lies within a distance of the query."""

    @property
    def ball(self) -> Floats:
        return self.ball_at(self.steps[-1].radius)

    @property
    def depth(self) -> int:
        return max(cell.depth for cell in self.cells.values())

    @property
    def leaves_visited(self) -> list[Cell]:
        return [self.cells[n] for n in self.trace.visited if self.cells[n].cut is None]

    def level(self, depth: int) -> list[Cell]:
        """The cells that there are after `depth` rounds of splitting."""
        return [
            cell
            for cell in self.cells.values()
            if cell.depth == depth or (cell.depth < depth and cell.cut is None)
        ]


def walk_tree(view: FlatView, leaf_size: int, k: int, query: Floats | None = None) -> TreeWalk:
    """Without a `query`, it is the middle of the rows."""
    features, k = read_features(view.coordinates), min(k, len(view.coordinates))
    weights = dict(zip(features.schema.names, view.weights, strict=True))
    space = Space(features, view.metric, view.p, view.scaling, weights)
    tree = index_points(space.points, space.geometry, "kd_tree", leaf_size=leaf_size)
    assert isinstance(tree, KDTree)

    def transform(coordinates: Floats) -> Floats:
        return np.asarray(space.transform(features.read(as_table(coordinates))))

    # Every scaling keeps each axis in order, so a table of values is the way back from it.
    low, high = view.corners
    known = np.sort(np.vstack([view.coordinates, np.linspace(low, high, 200)]), axis=0)
    transformed = transform(known)

    def inverse_transform(values: Floats | float, axis: int) -> Floats:
        return np.asarray(np.interp(values, transformed[:, axis], known[:, axis]))

    cells, regions = {}, {1: known[[0, -1]]}
    for number, node in tree.nodes().items():
        coordinates = view.coordinates[tree.groups.first_rows[node.groups]]
        region, cut = regions[number], None
        if node.feature is not None and node.split is not None:
            cut = region.copy()
            cut[:, node.feature] = inverse_transform(node.split, node.feature)
            regions[2 * number] = np.array([region[0], cut[1]])
            regions[2 * number + 1] = np.array([cut[0], region[1]])
        box = np.array([coordinates.min(axis=0), coordinates.max(axis=0)])
        cells[number] = Cell(node.depth, region, box, len(coordinates), cut)

    query = np.median(view.coordinates, axis=0) if query is None else query
    centre = transform(query[None])
    angles = np.linspace(0, 2 * np.pi, 73)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    directions /= np.linalg.norm(directions, space.geometry.p, 1, True)

    def ball_at(radius: float) -> Floats:
        edge = centre + radius * directions
        return np.column_stack([inverse_transform(edge[:, axis], axis) for axis in (0, 1)])

    trace, neighbours = tree.trace(centre, k), tree.query(centre, k)[1][0]
    offsets = np.asarray(space.points) - centre
    steps = _search_steps(tree, trace, offsets, space.geometry.p, neighbours)
    return TreeWalk(cells, trace, query, neighbours, steps, ball_at)


def _search_steps(
    tree: KDTree, trace: Trace, offsets: Floats, p: float, neighbours: Ints
) -> list[Step]:
    """`offsets` has each row less the query, and `neighbours` is the engine's answer.

    The engine just never enters a pruned node. Here it is pruned at the first step that rules it
    out: its parent has been entered, and its box lies beyond the best so far.
    """
    nodes, k, distances = tree.nodes(), len(neighbours), np.linalg.norm(offsets, p, axis=1)
    rows = {n: np.flatnonzero(np.isin(tree.groups.of_row, nodes[n].groups)) for n in nodes}
    to_box = {
        n: np.linalg.norm(np.clip(0, offsets[rows[n]].min(axis=0), offsets[rows[n]].max(axis=0)), p)
        for n in trace.pruned
    }
    steps = [Step("start", (1,))]
    for at, number in enumerate(trace.visited):
        if at:
            is_child = number // 2 == trace.visited[at - 1]
            steps.append(
                replace(steps[-1], action="descend" if is_child else "backtrack", nodes=(number,))
            )
        if nodes[number].feature is not None:
            continue
        before, entered = steps[-1], trace.visited[: at + 1]
        seen = np.concatenate([before.best, rows[number]])
        best = seen[np.argsort(distances[seen], kind="stable")[:k]]
        radius = float(distances[best[-1]]) if len(best) == k else np.inf
        steps.append(Step("open", (number,), (*before.opened, number), before.pruned, best, radius))
        ruled_out = tuple(
            n
            for n in trace.pruned
            if n not in before.pruned
            and (entered == trace.visited or (n // 2 in entered and to_box[n] > radius))
        )
        if ruled_out:
            pruned = before.pruned + ruled_out
            steps.append(replace(steps[-1], action="prune", nodes=ruled_out, pruned=pruned))
    return [*steps, replace(steps[-1], action="finish", nodes=(), best=neighbours)]
