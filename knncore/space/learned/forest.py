"""A random forest as plain arrays: the leaves that a row falls in, and where two rows part."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from knncore.arrays import Floats, Ints
from knncore.compiling import kernels_of
from knncore.errors import KNNError
from knncore.progress import Progress
from knncore.sampling import MOST_REFITTED_ROWS
from knncore.space.learned.kernels import Singles
from knncore.threads import thread_count

LEAF = -1
"""In the place of a feature, where a node has no split."""
DAMAGED = "The stored learned metric is damaged. Fit the model again."

# Twice as many trees predict no better, beside the learned map.
_TREES = 32
_FEWEST_ROWS_A_LEAF = 3
# A split chooses among this multiple of the root of the number of features, up to half of them.
_FEATURES_A_SPLIT = 1.5
# Progress is reported, and a stop is heard, after each batch of trees.
_BATCHES = 4
# With fewer cells, starting threads takes longer than growing the trees.
_FEWEST_CELLS_FOR_THREADS = 20_000
# Each tree adds a column to every point, so a file can't ask for many.
_MOST_STORED_TREES = 256


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees' nodes, numbered in one sequence in which a child comes after its parent.

    A row goes to `children[node, 0]` if its value of `features[node]` is at most
    `thresholds[node]`, and otherwise to `children[node, 1]`.
    """

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints

    def leaves(self, rows: Singles) -> Ints:
        """Rows by trees: the node at which each row ends."""
        return self._last_shared_nodes(rows, rows)

    def partings(self, first: Singles, second: Singles) -> Ints:
        """Pairs by trees: the feature that first parts the two rows, or `LEAF` if none does."""
        return self.features[self._last_shared_nodes(first, second)]

    def _last_shared_nodes(self, first: Singles, second: Singles) -> Ints:
        return _descend(self.roots, self.features, self.thresholds, self.children, first, second)

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"forest_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], width: int) -> "Forest | None":
        """The forest among `arrays`, for rows of `width` features. None if they hold none.

        The compiled descent checks no bounds, so this checks that every descent stays within the
        arrays, and ends.
        """
        stored = [arrays.get(f"forest_{field.name}") for field in fields(cls)]
        found = [array for array in stored if array is not None]
        if not found:
            return None
        if [array.dtype for array in found] != [np.int32, np.int32, np.float64, np.int32]:
            raise KNNError(DAMAGED)
        roots, features, thresholds, children = (np.array(array, order="C") for array in found)
        nodes = features.size
        if not (
            roots.ndim == 1
            and features.shape == thresholds.shape == (nodes,)
            and children.shape == (nodes, 2)
            and 0 < len(roots) <= _MOST_STORED_TREES
            and ((roots >= 0) & (roots < nodes)).all()
            and ((features >= LEAF) & (features < width)).all()
            and np.isfinite(thresholds).all()
            and ((children > np.arange(nodes)[:, None]) & (children < nodes))[
                features != LEAF
            ].all()
        ):
            raise KNNError(DAMAGED)
        return cls(roots, features, thresholds, children)


def grow_forest(rows: Singles, targets: Singles, classify: bool, progress: Progress) -> Forest:
    """Scikit-learn's random forest. The same arrays give the same trees, on any thread count."""
    count, width = rows.shape
    if width == 0:
        # One leaf holds every row.
        return Forest(
            np.zeros(1, np.int32),
            np.full(1, LEAF, np.int32),
            np.zeros(1),
            np.zeros((1, 2), np.int32),
        )
    batches = []
    for batch in range(_BATCHES):
        progress(batch / _BATCHES)
        forest = (RandomForestClassifier if classify else RandomForestRegressor)(
            _TREES // _BATCHES,
            min_samples_leaf=_FEWEST_ROWS_A_LEAF,
            max_features=math.ceil(min(width / 2, _FEATURES_A_SPLIT * math.sqrt(width))),
            max_samples=min(count, MOST_REFITTED_ROWS),
            random_state=batch,
            n_jobs=thread_count() if rows.size >= _FEWEST_CELLS_FOR_THREADS else 1,
        )
        with warnings.catch_warnings():
            # It suspects a regression where classes have few rows each, but the task is known.
            warnings.filterwarnings("ignore", "The number of unique classes")
            forest.fit(rows, targets)
        batches += [_splits(tree.tree_) for tree in forest.estimators_]
    sizes = [len(features) for features, _, _ in batches]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    features, thresholds, children = map(np.concatenate, zip(*batches, strict=True))
    return Forest(roots, features, thresholds, children + roots.repeat(sizes)[:, None])


def _splits(tree: Any) -> tuple[Ints, Floats, Ints]:
    """Copies, so that the tree can be freed with the class counts that it keeps for each node."""
    children = np.column_stack([tree.children_left, tree.children_right]).astype(np.int32)
    features = np.where(children[:, 0] < 0, LEAF, tree.feature).astype(np.int32)
    return features, tree.threshold.copy(), children


@kernels_of([__file__], nogil=True)
def _descend(
    roots: Ints, features: Ints, thresholds: Floats, children: Ints, first: Singles, second: Singles
) -> Ints:
    """Pairs by trees: the deepest node that both rows reach."""
    nodes = np.empty((len(first), len(roots)), np.int32)
    for tree in range(len(roots)):
        for pair in range(len(first)):
            node = roots[tree]
            while features[node] != LEAF:
                goes_right = first[pair, features[node]] > thresholds[node]
                if goes_right != (second[pair, features[node]] > thresholds[node]):
                    break
                node = children[node, int(goes_right)]
            nodes[pair, tree] = node
    return nodes
