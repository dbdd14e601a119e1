"""A neighbour graph laid out in the unit square, by scikit-learn's t-SNE."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.manifold import TSNE
from threadpoolctl import ThreadpoolController

from knncore.arrays import Floats, Ints
from knncore.progress import Progress, silent
from knncore.studies.row_map.graph import Graph

_FEWEST_ROWS = 5
_ITERATIONS = 500
_GROUP_ROWS = 12


def draft_layout(graph: Graph) -> Floats:
    """A few far-off rows are drawn at the edge, or they would squeeze the rest into a corner."""
    ends = np.quantile(graph.draft, [0.005, 0.995], axis=0, method="nearest")
    return _in_unit_square(graph.draft.clip(*ends))


def layout(graph: Graph) -> Floats:
    """Seeded. It starts from the draft, and so keeps its rough arrangement."""
    rows, k = graph.neighbours.shape
    if rows < _FEWEST_ROWS:
        return draft_layout(graph)
    # scikit-learn wants each row ascending, which distances that tie need not quite be.
    distances = np.maximum.accumulate(graph.distances / (graph.distances.mean() or 1), axis=1)
    edges = distances.ravel(), graph.neighbours.ravel(), np.arange(rows + 1) * k
    # The noise parts copies, which would otherwise hide each other for good.
    start = draft_layout(graph) + np.random.default_rng(0).normal(0, 0.01, (rows, 2))
    tsne = TSNE(
        # It reads 3 × perplexity + 1 neighbours, besides the row itself.
        perplexity=(k - 2) / 3,
        early_exaggeration=4,
        max_iter=_ITERATIONS,
        metric="precomputed",
        init=(1e-4 * (start - start.mean(axis=0)) / start[:, 0].std()).astype(np.float32),
        angle=0.7,
        random_state=0,
    )
    # On one thread the sums come in one order, so the layout is the same on every run.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        spots = tsne.fit_transform(sparse.csr_array(edges, shape=(rows, rows)))
    return _in_unit_square(spots.astype(float))


def layouts(graphs: Sequence[Graph], progress: Progress = silent) -> Iterator[list[Floats]]:
    """Yields once, when all are laid out. It can be stopped between two of them."""
    done: list[Floats] = []
    for graph in graphs:
        progress((len(done) + 0.5) / len(graphs))
        done.append(layout(graph))
    yield done


def class_groups(spots: Floats, classes: Ints) -> list[tuple[int, Floats]]:
    """Each class that makes up most of some patch of the map, with the centre of its purest
    patch. The purest come first."""
    patches = KDTree(spots).query(spots, [*range(1, min(_GROUP_ROWS, len(spots)) + 1)])[1]
    is_alike = classes[patches] == classes[:, None]
    # Averaged over the patch, so that the middle of a group beats its rim.
    purity = (is_alike.mean(axis=1)[patches] * is_alike).mean(axis=1)
    groups = []
    for label in np.unique(classes).tolist():
        own = np.flatnonzero(classes == label)
        purest = own[purity[own] == purity[own].max()]
        offsets = np.linalg.norm(spots[purest] - np.median(spots[purest], axis=0), axis=1)
        groups.append(purest[offsets.argmin()])
    clear = [row for row in groups if is_alike[row].mean() > 0.5]
    return [(int(classes[row]), spots[row]) for row in sorted(clear, key=lambda r: -purity[r])]


def _in_unit_square(spots: Floats) -> Floats:
    spans = np.ptp(spots, axis=0)
    return 0.5 + (spots - spots.min(axis=0) - spans / 2) / np.where(spans > 0, spans, 1)
