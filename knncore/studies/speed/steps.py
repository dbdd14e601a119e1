"""One query's trace through a KD-tree, replayed a step at a time."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search import KDTree, Trace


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


def search_steps(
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
