"""The map of the rows: its neighbour graph, and its layout beside scikit-learn's t-SNE.

Run with `python -m benchmarks.row_map`.
"""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from benchmarks.timing import best_of
from knncore import KNNClassifier, KNNRegressor, Validation, load_dataset
from knncore.arrays import Floats
from knncore.studies.row_map import Graph, layout, map_rows, neighbour_graph


def by_scikit_learn(graph: Graph) -> Floats:
    """From the same graph and start, on every core, with a coarser tree than its default."""
    rows, k = graph.neighbours.shape
    distances = np.maximum.accumulate(graph.distances / graph.distances.mean(), axis=1)
    edges = distances.ravel(), graph.neighbours.ravel(), np.arange(rows + 1) * k
    start = 1e-4 * (graph.start - graph.start.mean(axis=0)) / graph.start[:, 0].std()
    options = {"early_exaggeration": 4, "max_iter": 500, "angle": 0.7, "random_state": 0}
    tsne = TSNE(perplexity=(k - 2) / 3, metric="precomputed", init=start, **options)
    return tsne.fit_transform(sparse.csr_array(edges, shape=(rows, rows)))


def kept(graph: Graph, spots: Floats) -> float:
    """The share of each row's 10 nearest that are among its 10 nearest on the map."""
    on_map = NearestNeighbors(n_neighbors=10).fit(spots).kneighbors()[1]
    return float((on_map[:, :, None] == graph.neighbours[:, None, :10]).any(axis=2).mean())


def main() -> None:
    for name, model in (("digits", KNNClassifier()), ("california", KNNRegressor())):
        data = load_dataset(name)
        rows = map_rows(model, data, Validation())
        find = partial(neighbour_graph, model, data, rows.drawn, rows.fitted)
        print(f"{name}, {len(rows.drawn):,} rows drawn: graph {best_of(find, runs=3, budget=1.0)}")
        for lay_out in (layout, by_scikit_learn):
            time = best_of(partial(lay_out, graph := find()), runs=3, budget=1.0)
            print(f"  {lay_out.__name__}: {time}, {kept(graph, lay_out(graph)):.1%} kept")


if __name__ == "__main__":
    main()
