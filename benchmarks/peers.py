"""The other libraries: build plus query on every core, each returning the distances."""

from collections.abc import Callable

import faiss
import napf
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks.workloads import Workload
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


PEERS: dict[str, Callable[[Workload], Floats]] = {
    "scikit-learn": scikit_learn,
    "cKDTree": scipy_tree,
    "pykdtree": pykdtree,
    "napf": napf_tree,
    "faiss flat": faiss_flat,
}
