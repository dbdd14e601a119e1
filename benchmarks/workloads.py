"""The points and queries that the search benchmarks run on, all seeded."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse
from scipy.stats import zscore
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from knncore.arrays import Floats, Points
from knncore.data import load_dataset
from knncore.space.metrics import MetricLike, get_metric

WINDOW = 0.1


@dataclass(frozen=True)
class Workload:
    name: str
    points: Points
    queries: Points
    k: int = 10
    metric: MetricLike = "euclidean"


def california(k: int, metric: str = "euclidean") -> Workload:
    table = load_dataset("california").X.to_numpy(float)
    train, test = train_test_split(table, test_size=0.3, random_state=0)
    scaler = StandardScaler().fit(train)
    points, queries = (np.ascontiguousarray(scaler.transform(part)) for part in (train, test))
    return Workload(f"California scaled, 70/30, K={k}", points, queries, k, metric)


def grid() -> Workload:
    points = np.ascontiguousarray(load_dataset("toy").X.to_numpy(float))
    axes = np.linspace(points.min(axis=0), points.max(axis=0), 300).T
    queries = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    return Workload("400 points in 2D, a 300x300 grid, K=15", points, queries, 15)


def normal(size: int, width: int, queries: int, metric: str = "euclidean") -> Workload:
    rows = np.random.default_rng(0).standard_normal((size + queries, width))
    name = f"{size:,} points in {width}D, {queries:,} queries, K=10"
    return Workload(name, rows[:size], rows[size:], 10, metric)


def documents(vocabulary: int = 30_000, exponent: float = 1, queries: int = 2_000) -> Workload:
    """TF-IDF of documents of 30 words, drawn by Zipf's law from the words after the first 100."""
    size, length, odds = 50_000 + queries, 30, 1 / np.arange(101, 101 + vocabulary) ** exponent
    words = np.random.default_rng(0).choice(len(odds), size * length, p=odds / odds.sum())
    counts = sparse.csr_array((np.ones(len(words)), (np.arange(size).repeat(length), words)))
    rows = sparse.csr_array(TfidfTransformer().fit_transform(counts))
    name = f"50,000 sparse TF-IDF rows of {vocabulary:,} words (Zipf {exponent:g})"
    name += f", {queries:,} queries, K=10, cosine"
    return Workload(name, rows[:50_000], rows[50_000:], 10, "cosine")


def series(kind: str, queries: int) -> Workload:
    """Standardised series of 200 steps. Lower bounds rule out most walks, and no noise."""
    noise = np.random.default_rng(0).standard_normal((3_000 + queries, 200))
    rows = zscore(noise.cumsum(axis=1) if kind == "random walks" else noise, axis=1)
    name = f"DTW, 3,000 series of 200 ({kind}), {queries} queries, K=10, window {WINDOW}"
    return Workload(name, rows[:3_000], rows[3_000:], 10, "dtw")


def clusters() -> Workload:
    """Points around 1,000 standard normal centres, with a spread of 0.5."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((1_000, 128))[random.integers(1_000, size=202_000)]
    rows += 0.5 * random.standard_normal(rows.shape)
    return Workload("200,000 clustered points in 128D", rows[:200_000], rows[200_000:])


def counts(metric: MetricLike, queries: int) -> Workload:
    rows = np.random.default_rng(0).poisson(1.5, (20_000 + queries, 30)).astype(float)
    name = f"20,000 rows of 30 counts, {queries:,} queries, K=10, {get_metric(metric).label} metric"
    return Workload(name, rows[:20_000], rows[20_000:], 10, metric)


@njit
def compiled_canberra(a: Floats, b: Floats) -> float:
    """A caller's own function, written plainly."""
    total = 0.0
    for column in range(len(a)):
        total += abs(a[column] - b[column]) / max(abs(a[column]) + abs(b[column]), 1e-300)
    return total
