"""A KD-tree and one search of it, in plain sentences."""

from knn_explorer.views.speed.sentences import counted, percent
from knncore.studies.speed.tree import TreeWalk


def walk_sentence(walk: TreeWalk) -> str:
    looked, points = walk.trace.looked_at, walk.cells[1].points
    leaves = counted(len(walk.level(walk.depth)), "leaf", "leaves")
    return (
        f"To find its {len(walk.neighbours)} nearest, this query opens {len(walk.leaves_visited)} "
        f"of {leaves} and prunes {counted(len(walk.trace.pruned), 'cell')}: it looks at "
        f"{looked:,} of {counted(points, 'distinct point')} ({percent(looked / points)})."
    )


def level_sentence(walk: TreeWalk, level: int) -> str:
    sizes = [cell.points for cell in walk.level(level)]
    held = f"{min(sizes):,} to " if min(sizes) < max(sizes) else ""
    return (
        f"Level {level} has {counted(len(sizes), 'cell')} of {held}{counted(max(sizes), 'point')}."
    )


def step_sentence(walk: TreeWalk, at: int) -> str:
    step = walk.steps[at]
    points = counted(sum(walk.cells[number].points for number in step.nodes), "point")
    match step.action:
        case "start":
            return f"Start at the root, which holds {points}."
        case "descend":
            return f"Descend into a cell of {points}."
        case "backtrack":
            return f"Backtrack to a cell of {points}, not yet ruled out."
        case "open":
            joined = len(set(step.best) - set(walk.steps[at - 1].best))
            verb = "joins" if joined == 1 else "join"
            return f"Open the leaf: {counted(joined, 'row')} {verb} the best so far."
        case "prune":
            return f"Prune {counted(len(step.nodes), 'cell')}: {points}, all too far away."
    return "Done: nothing is left that could be nearer."
