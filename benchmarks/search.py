"""The search against its peers: `python -m benchmarks.search`."""

import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.peers import PEERS, scikit_learn_brute, warping_peers
from benchmarks.timing import Row, Timed, best_of, print_table, ratio_row
from benchmarks.workloads import Workload
from knncore.arrays import Floats
from knncore.search import build_index, recall


def rows() -> Iterator[Row]:
    yield from peer_rows()
    yield from warping_rows()
    yield from pairwise_rows()
    yield lsh_row()
    yield from auto_rows()
    if sys.platform == "linux":
        yield from memory_rows()


def peer_rows() -> Iterator[Row]:
    """Peers that would take minutes are left out: trees in 64D, and flat search of a million."""
    yield against(workloads.california(10), 1.5, PEERS)
    yield against(workloads.california(50), 1.5, PEERS)
    yield against(workloads.grid(), 2, PEERS)
    trees = ["scikit-learn", "cKDTree", "pykdtree", "napf"]
    yield against(workloads.normal(1_000_000, 3, 100_000), 1.3, trees)
    yield against(workloads.normal(50_000, 64, 2_000), 1, ["scikit-learn", "faiss flat"])
    for shape in ((30_000, 1, 2_000), (20_000, 1, 1_000), (100_000, 1.3, 2_000)):
        yield against(workloads.documents(*shape), 15, ["scikit-learn"])


def warping_rows() -> Iterator[Row]:
    """The peers take seconds, so each is timed once, after a small search has warmed it."""
    if not (peers := warping_peers()):
        return
    for work in (workloads.series("random walks", 300), workloads.series("noise", 30)):
        timed, others = best_of(partial(ours, work)), {}
        for name, peer in peers.items():
            peer(replace(work, points=work.points[:20], queries=work.queries[:20]))
            start, found = time.perf_counter(), peer(work)
            others[name] = Timed(time.perf_counter() - start, found)
            np.testing.assert_allclose(found, timed.result, rtol=1e-9)
        fastest = min(others, key=lambda name: others[name].seconds)
        detail = "; ".join([str(timed), *(f"{name} {each}" for name, each in others.items())])
        yield replace(ratio_row(work.name, 8, timed, others[fastest], fastest), detail=detail)


def ours(work: Workload, algorithm: str = "auto") -> Floats:
    index = build_index(work.points, work.metric, algorithm, window=workloads.WINDOW)
    return index.query(work.queries, work.k)[0]


def against(work: Workload, target: float, peers: Iterable[str]) -> Row:
    """Build plus query, against the fastest of the peers."""
    timed = best_of(partial(ours, work))
    others = {name: best_of(partial(PEERS[name], work)) for name in peers}
    for name, other in others.items():
        # faiss works in float32, and its error is in the squared distance.
        relative, absolute = (1e-4, 1e-3) if name == "faiss flat" else (1e-9, 1e-12)
        np.testing.assert_allclose(other.result**2, timed.result**2, relative, absolute)
    fastest = min(others, key=lambda name: others[name].seconds)
    return ratio_row(work.name, target, timed, others[fastest], fastest)


def pairwise_rows() -> Iterator[Row]:
    """scikit-learn calls a function through Python, so that case has fewer queries."""
    cases = [workloads.counts(name, 1_000) for name in ("canberra", "braycurtis", "jaccard")]
    for work in [*cases, workloads.counts(workloads.compiled_canberra, 40)]:
        timed, other = best_of(partial(ours, work)), best_of(partial(scikit_learn_brute, work))
        np.testing.assert_allclose(timed.result, other.result, rtol=1e-9)
        yield ratio_row(work.name, 3, timed, other, "scikit-learn's brute force")


def lsh_row() -> Row:
    work = workloads.clusters()
    exact, lsh = build_index(work.points), build_index(work.points, algorithm="lsh")
    slow, quick = (best_of(partial(index.query, work.queries, work.k)) for index in (exact, lsh))
    found, ratio = recall(lsh, exact, work.queries, work.k), slow.seconds / quick.seconds
    return Row(
        f"LSH, {work.name}, queries alone",
        "recall 0.9 at 8×",
        f"recall {found:.3f} at {ratio:.1f}×",
        found >= 0.9 and ratio >= 8,
        f"{quick}; our exact search ({exact.algorithm}) {slow}",
    )


def auto_rows() -> Iterator[Row]:
    """`auto` against the best exact index, on the cases above and either side of its choices."""
    both = ["kd_tree", "brute"]
    yield auto_row(workloads.california(10), both)
    yield auto_row(workloads.california(50), both)
    yield auto_row(workloads.grid(), both)
    yield auto_row(workloads.normal(1_000_000, 3, 100_000), ["kd_tree"])
    yield auto_row(workloads.normal(1_000_000, 3, 10), both)
    yield auto_row(workloads.normal(50_000, 8, 2_000), both)
    yield auto_row(workloads.normal(50_000, 16, 2_000), both)
    yield auto_row(workloads.normal(50_000, 64, 2_000), both)
    yield auto_row(workloads.documents(), ["inverted", "brute"])


def auto_row(work: Workload, algorithms: list[str]) -> Row:
    auto = best_of(partial(ours, work))
    fixed = {name: best_of(partial(ours, work, name)) for name in algorithms}
    for other in fixed.values():
        np.testing.assert_allclose(other.result, auto.result, rtol=1e-9)
    ratio = auto.seconds / min(other.seconds for other in fixed.values())
    detail = "; ".join(f"{name} {timed}" for name, timed in {"auto": auto, **fixed}.items())
    return Row(f"auto, {work.name}", "1.5× the best's time", f"{ratio:.2f}×", ratio <= 1.5, detail)


def memory_rows() -> Iterator[Row]:
    for case, work in (
        ("points", "Peak memory above the million points"),
        ("1000", "Spearman on 20,000 rows with two categories of 1,000 levels"),
        ("120", "The same with 120 levels, which is just within its limit"),
    ):
        command = [sys.executable, "-m", "benchmarks.memory", case]
        done = subprocess.run(command, capture_output=True, check=True, text=True)
        peak, _, refusal = done.stdout.strip().partition(" ")
        yield Row(work, "500 MB", f"{float(peak):.0f} MB", float(peak) < 500, refusal)


def main() -> None:
    print_table(rows())


if __name__ == "__main__":
    main()
