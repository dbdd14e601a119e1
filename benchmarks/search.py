"""The search against its peers: `python -m benchmarks.search`."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.peers import PEERS, scikit_learn_brute
from benchmarks.timing import Row, best_of, print_table, ratio_row
from benchmarks.workloads import Workload
from knncore.arrays import Floats
from knncore.search import build_index, recall


def rows() -> Iterator[Row]:
    yield from peer_rows()
    yield from pairwise_rows()
    yield lsh_row()
    yield from auto_rows()
    if sys.platform == "linux":
        yield memory_row()


def peer_rows() -> Iterator[Row]:
    """Peers that would take minutes are left out: trees in 64D, and flat search of a million."""
    yield against(workloads.california(10), 1.5, PEERS)
    yield against(workloads.california(50), 1.5, PEERS)
    yield against(workloads.grid(), 1.5, PEERS)
    trees = ["scikit-learn", "cKDTree", "pykdtree", "napf"]
    yield against(workloads.normal(1_000_000, 3, 100_000), 1.3, trees)
    yield against(workloads.normal(50_000, 64, 2_000), 1, ["scikit-learn", "faiss flat"])
    yield against(workloads.documents(), 10, ["scikit-learn"])


def ours(work: Workload, algorithm: str = "auto") -> Floats:
    return build_index(work.points, work.metric, algorithm).query(work.queries, work.k)[0]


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


def memory_row() -> Row:
    command = [sys.executable, "-m", "benchmarks.memory"]
    peak = float(subprocess.run(command, capture_output=True, check=True).stdout)
    return Row("Peak memory above the million points", "500 MB", f"{peak:.0f} MB", peak < 500)


def main() -> None:
    print_table(rows())


if __name__ == "__main__":
    main()
