"""The other libraries: build plus query on every core, each returning the distances."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import faiss
import napf
import numpy as np
from joblib import Parallel, delayed
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks.workloads import WINDOW, Workload
from knncore.arrays import Floats
from knncore.threads import thread_count


def scikit_learn(work: Workload) -> Floats:
    model = NearestNeighbors(n_neighbors=work.k, metric=work.metric, n_jobs=-1)
    return model.fit(work.points).kneighbors(work.queries)[0]


def scikit_learn_brute(work: Workload) -> Floats:
    metric = work.metric
    model = NearestNeighbors(n_neighbors=work.k, metric=metric, algorithm="brute", n_jobs=-1)
    points, queries = (a != 0 if metric == "jaccard" else a for a in (work.points, work.queries))
    return model.fit(points).kneighbors(queries)[0]


def scipy_tree(work: Workload) -> Floats:
    return cKDTree(work.points).query(work.queries, work.k, workers=-1)[0]


def pykdtree(work: Workload) -> Floats:
    return KDTree(work.points).query(work.queries, work.k)[0]


def napf_tree(work: Workload) -> Floats:
    tree = napf.KDT(work.points, leaf_size=20, nthread=thread_count())
    return np.sqrt(tree.knn_search(work.queries, work.k, thread_count())[0])


def faiss_flat(work: Workload) -> Floats:
    index = faiss.IndexFlatL2(work.points.shape[1])
    index.add(work.points.astype(np.float32))
    return np.sqrt(index.search(work.queries.astype(np.float32), work.k)[0].clip(min=0))


def dtaidistance_matrix(work: Workload) -> Floats:
    """Every pair, in C on every core. Its window counts the diagonal too."""
    from dtaidistance import dtw

    size, rows = len(work.queries), np.vstack([work.queries, work.points])
    block, window = ((0, size), (size, len(rows))), int(WINDOW * rows.shape[1]) + 1
    found = dtw.distance_matrix_fast(rows, window=window, block=block, compact=True)
    return np.sort(np.reshape(found, (size, -1)))[:, : work.k]


def dtaidistance_search(work: Workload) -> Floats:
    """Its own search for the K best, with LB_Keogh and early abandoning, a process to a core."""
    parts = np.array_split(work.queries, thread_count())
    search = partial(_dtaidistance_best, work.points, work.k)
    return np.vstack(Parallel(thread_count())(delayed(search)(part) for part in parts))


def _dtaidistance_best(points: Floats, k: int, queries: Floats) -> list[list[float]]:
    from dtaidistance.subsequence.dtw import subsequence_search

    series, window = list(np.array(points)), int(WINDOW * points.shape[1]) + 1
    # A search writes its bound into its options, so each has its own.
    searches = (
        subsequence_search(query, series, {"window": window}, use_c=True)
        for query in np.array(queries)
    )
    return [[match.distance for match in each.kbest_matches(k)] for each in searches]


def aeon(work: Workload) -> Floats:
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier

    model = KNeighborsTimeSeriesClassifier(
        n_neighbors=work.k, distance="dtw", distance_params={"window": WINDOW}, n_jobs=-1
    )
    model.fit(work.points, np.arange(len(work.points)) % 2)
    return np.sqrt(model.kneighbors(work.queries)[0])


def warping_peers() -> dict[str, Callable[[Workload], Floats]]:
    """Those that are installed. aeon asks for an older numba, so it is not in the bench extra."""
    known = {
        "dtaidistance matrix": dtaidistance_matrix,
        "dtaidistance search": dtaidistance_search,
        "aeon": aeon,
    }
    return {name: peer for name, peer in known.items() if find_spec(name.split()[0])}


PEERS: dict[str, Callable[[Workload], Floats]] = {
    "scikit-learn": scikit_learn,
    "cKDTree": scipy_tree,
    "pykdtree": pykdtree,
    "napf": napf_tree,
    "faiss flat": faiss_flat,
}
