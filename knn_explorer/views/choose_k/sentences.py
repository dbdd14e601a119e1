"""What a sweep says of K: as a verdict, and in plain text. The page and the report say the same."""

from enum import Enum

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import joined
from knncore.evaluation.estimates import compare
from knncore.evaluation.sweep import Sweep

_MOST_NAMED = 3


class Shape(Enum):
    """Of the curve around its best K."""

    ONE_K = "one K"
    PEAK = "peak"
    JAGGED = "jagged"
    PLATEAU = "plateau"


class Advice(Enum):
    FOLLOWING = "K follows the best"
    IN_USE = "the best K is set"
    KEEP = "the K in use is as good"
    CHANGE = "take the best K"


def shape_of(sweep: Sweep) -> Shape:
    if len(sweep.ks) == 1:
        return Shape.ONE_K
    if len(sweep.plateau) > 1:
        return Shape.PLATEAU
    # Tied votes at even Ks break a plateau at once.
    return Shape.JAGGED if sweep.close_ks else Shape.PEAK


def advice(work: Workspace, sweep: Sweep) -> Advice:
    """Never a K that lowers the headline. Settings that were picked along with their K keep it,
    unless another is clearly better."""
    k, best = work.settings.k, sweep.best_k
    if k == best:
        return Advice.FOLLOWING if work.follows_best_k else Advice.IN_USE
    own, other = work.headlines([k, best])
    if own.expected and other.expected and compare(other.expected, own.expected).size < 0:
        return Advice.KEEP
    is_picked = own.pick is not None and k in sweep.ks
    is_as_good = is_picked and not compare(sweep.at(best), sweep.at(k)).is_better
    return Advice.KEEP if is_as_good else Advice.CHANGE


def best_k_sentence(sweep: Sweep) -> str:
    best, shape = sweep.best_k, shape_of(sweep)
    if shape is Shape.ONE_K:
        return f"Only K={best} was tried."
    if shape is Shape.PLATEAU:
        return (
            f"K={best} is best; anything from {sweep.plateau[0]} to {sweep.plateau[-1]} is as good."
        )
    if shape is Shape.PEAK:
        return f"K={best} is best."
    close = sorted(sweep.close_ks, key=lambda k: abs(k - best))
    named = [f"K={k}" for k in sorted(close[:_MOST_NAMED])]
    if len(close) > _MOST_NAMED:
        named.append(f"{len(close) - _MOST_NAMED} more")
    verb = "is" if len(close) == 1 else "are"
    return f"K={best} is best, but the curve is jagged: {joined(named)} {verb} as good."


def claim(work: Workspace, sweep: Sweep) -> str:
    if advice(work, sweep) is Advice.KEEP:
        best = f"the best tried, K={sweep.best_k}, is not clearly better"
        return f"Your K={work.settings.k} stands: {best}."
    return best_k_sentence(sweep)


def method_sentence(sweep: Sweep, validation: str) -> str:
    return f"Validated by {validation}, on {sweep.rows_scored:,} rows."
