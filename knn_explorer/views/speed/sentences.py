"""What the Speed page's timings and its tree show, as plain sentences."""

from collections.abc import Iterable

from knn_explorer.ui.text import capitalised, joined
from knn_explorer.views.speed.names import IN_A_SENTENCE, NEEDS
from knncore.data.wording import counted, number
from knncore.studies.speed.benchmark import (
    REPEATS,
    Benchmark,
    Spread,
    Timing,
    TimingPair,
    exact_index,
    last_win,
    timing_pairs,
    wins_from,
)
from knncore.studies.speed.recall_curve import RecallCurve
from knncore.studies.speed.tree import TreeWalk

OTHERS_RAN = "Other jobs were running, so times may be too long."
_GOOD_RECALL = 0.9


def benchmark_sentences(result: Benchmark) -> list[str]:
    """The claim, and then what supports it."""
    pairs, index = timing_pairs(result), IN_A_SENTENCE.get(exact_index(result) or "")
    if index is None:
        return ["No exact index suits this data and metric, so a query looks at every point."]
    if not pairs:
        return [f"{capitalised(index)} has not been timed against brute force."]
    if result.axis == "rows":
        return _against_rows(pairs, index)
    won, lost = last_win(pairs)
    if won is None:
        claim = f"never clearly beats brute force, up to {counted(pairs[-1].step, 'dimension')}"
    elif won is pairs[-1]:
        claim = f"still beats brute force in {counted(won.step, 'dimension')}, the most measured"
    else:
        claim = f"last beats brute force in {counted(won.step, 'dimension')}"
    said = [f"With {result.other_size:,} rows, {index} {claim}."]
    if won is not None and lost is not None:
        looked_at = _percent(lost.index.share_looked_at)
        said.append(f"In {lost.step:,} it looks at {looked_at} of the points, and is slower.")
    return said


def _against_rows(pairs: list[TimingPair], index: str) -> list[str]:
    last, first = pairs[-1], wins_from(pairs)
    pace = _pace(last.index.query, last.brute.query)
    said = [f"At {last.step:,} rows, {index} {pace} brute force."]
    if first is not None and pairs[0].step < first.step < last.step:
        said.append(f"It is faster from {first.step:,} rows.")
    if (queries := last.queries_to_pay or 0) > 1:
        said.append(f"Its build is repaid after {queries:,} queries.")
    return said


def disagreement_sentence(result: Benchmark) -> str:
    where = (
        f"{IN_A_SENTENCE[name]} at {counted(step, result.axis[:-1])}"
        for name, step in result.disagreements
    )
    return f"The exact searches disagree: other distances came from {joined(where)}."


def unsuited_sentences(result: Benchmark) -> list[str]:
    return [f"{capitalised(IN_A_SENTENCE[name])} needs {NEEDS[name]}." for name in result.unsuited]


def method_sentence(k: int, timings: Iterable[Timing]) -> str:
    threads = max((timing.threads for timing in timings), default=1)
    return (
        f"K is {k}. A point is the median of {REPEATS} repeats, and its bar is their range. Our "
        f"searches used up to {counted(threads, 'thread')}, and scikit-learn's uses one."
    )


def quoted_effort(result: RecallCurve) -> int:
    """The least with a good recall, or else the one with the best."""
    return max(result.points, key=lambda effort: min(result.points[effort].recall, _GOOD_RECALL))


def recall_sentences(result: RecallCurve) -> list[str]:
    if not result.points:
        return ["LSH has not been timed. It may need a larger time budget."]
    effort, exact = quoted_effort(result), result.fastest_exact
    point = result.points[effort]
    pace = _pace(point.timing.query, result.exact[exact].query)
    shift = f", by {number(point.shift)} on average" if point.shift else ""
    return [
        f"At effort {effort}, LSH finds {point.recall:.1%} of the true neighbours, and {pace} "
        f"{IN_A_SENTENCE[exact]}.",
        f"It changes {point.changed:,} of {counted(result.asked, 'prediction')}{shift}.",
    ]


def walk_sentence(walk: TreeWalk) -> str:
    return (
        f"To find its {len(walk.neighbours)} nearest, this query looks at "
        f"{walk.trace.looked_at:,} of {counted(walk.cells[1].points, 'distinct point')}."
    )


def step_sentence(walk: TreeWalk, at: int) -> str:
    step = walk.steps[at]
    points = counted(sum(walk.cells[node].points for node in step.nodes), "point")
    match step.action:
        case "start":
            return f"Start at the root, which holds {points}."
        case "descend":
            return f"Descend into a cell of {points}."
        case "backtrack":
            return f"Backtrack to a cell of {points}, not yet ruled out."
        case "open":
            new = len(set(step.best) - set(walk.steps[at - 1].best))
            verb = "joins" if new == 1 else "join"
            return f"Open the leaf: {counted(new, 'row')} {verb} the best so far."
        case "prune":
            return f"Prune {counted(len(step.nodes), 'cell')}: {points}, all too far away."
    return "Done: nothing is left that could be nearer."


def _pace(own: Spread, other: Spread) -> str:
    if own.is_clearly_below(other):
        return f"is {number(other.median / own.median, 2)} times as fast as"
    if other.is_clearly_below(own):
        return f"takes {number(own.median / other.median, 2)} times as long as"
    return "is about as fast as"


def _percent(share: float) -> str:
    return f"{number(100 * share, 2)}%"
