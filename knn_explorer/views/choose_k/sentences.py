"""A sweep in sentences, as plain text. The page and the report say the same."""

from knn_explorer.session.health import likely_leak
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import expectation_sentence, leak_sentence, picked_sentence
from knn_explorer.ui.text import joined
from knncore.evaluation.estimates import compare
from knncore.evaluation.sweep import Sweep


def best_k_sentence(sweep: Sweep) -> str:
    first, last = sweep.plateau[0], sweep.plateau[-1]
    if len(sweep.ks) == 1:
        return f"Only K={sweep.best_k} was tried."
    if first == last and not sweep.close_ks:
        return f"K={sweep.best_k} is best, and ahead of every other K tried."
    if first == last:
        # A jagged curve, as from tied votes at even Ks, breaks the plateau at once.
        close = sorted(sweep.close_ks, key=lambda k: abs(k - sweep.best_k))
        named = [f"K={k}" for k in sorted(close[:3])] + [f"{len(close) - 3} more"] * (
            len(close) > 3
        )
        verb = "is" if len(close) == 1 else "are"
        return f"K={sweep.best_k} is best, but the curve is jagged: {joined(named)} {verb} as good."
    return f"K={sweep.best_k} is best; anything from {first} to {last} is as good."


def headline(work: Workspace, sweep: Sweep) -> list[str]:
    """The claim, the score to expect and, if there is a likely leak, the score without it."""
    expected = expectation_sentence(sweep.expected, sweep.expected_error, sweep.constant)
    leak = leak_sentence(work, likely_leak(work))
    if is_own_k_as_good(work, sweep):
        claim = f"Your K={work.settings.k} stands: no K tried is clearly better."
        return [claim, picked_sentence(work) or expected, leak]
    return [best_k_sentence(sweep), picked_sentence(work) or expected, leak]


def is_own_k_as_good(work: Workspace, sweep: Sweep) -> bool:
    """Settings that were tuned along with their K keep it, unless another is clearly better."""
    k = work.settings.k
    if work.picked is None or k == sweep.best_k or k not in sweep.ks:
        return False
    return not compare(sweep.at(sweep.best_k), sweep.at(k)).is_better


def method_sentence(sweep: Sweep, validation: str) -> str:
    return (
        f"Validated by {validation}, on {sweep.rows_scored:,} rows. The "
        f"best K's own score is {sweep.score.text(sweep.best_score)}, which winning can "
        "flatter, so the score to expect picks K on other rows than it scores. "
        "± is one standard error."
    )
