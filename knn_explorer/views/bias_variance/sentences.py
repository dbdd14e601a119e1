"""The Bias and variance page's results as plain text. None assumes the textbook's outcome."""

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.score_sentences import amount, miss
from knn_explorer.ui.text import capitalised
from knncore.studies.bias_variance import Decomposition, Panels, Redraws
from knncore.studies.label_noise import Mislabelling
from knncore.studies.learning_curve import LearningCurve, Outlook

_OUTLOOKS = {
    Outlook.UNKNOWN: "There are too few rows to draw a learning curve.",
    Outlook.HELPS: "More data would probably help.",
    Outlook.MAY_HELP: "More data may help, though the last gain is within chance.",
    Outlook.FLAT: "More data has not clearly helped.",
}


def score_name(work: Workspace) -> str:
    return work.score.label if miss(work, 1) is None else "typical miss"


def score_value(work: Workspace, value: float) -> str:
    return miss(work, value) or work.score.text(value)


def panels_sentences(panels: Panels) -> list[str]:
    sweep, largest, linear = panels.sweep, max(panels.pictures), panels.lead_over_linear
    match panels.is_clearly_worse(1), panels.is_clearly_worse(largest):
        case _ if not sweep.beats_baseline:
            said = "no K clearly beats the baseline"
        case True, True:
            said = f"K=1 is too small and K={largest} too large; K={sweep.best_k} is best"
        case True, False:
            said = "K=1 is too small, but no K tried is clearly too large"
        case False, True:
            said = f"K={largest} is too large, but K=1 is not clearly too small"
        case _:
            said = f"neither K=1 nor K={largest} is clearly worse than the best"
    does = "worse" if linear.is_better else "better" if linear.is_worse else "too close to call"
    claim = capitalised(said) if panels.backdrop.is_whole else f"On these axes alone, {said}"
    return [f"{claim}.", f"A linear model is {does}."]


def split_sentences(split: Decomposition) -> list[str]:
    best = split.best
    said = f"The error is least at K={split.ks[best]}"
    if split.noise is None:
        # It is measured on halves, so it is not the whole table's best K.
        said = f"On {split.training_rows:,} training rows, the error is least at K={split.ks[best]}"
    if not (total := split.total[best]):
        return [f"{said}."]
    variance = f"There, {split.variance[best] / total:.0%} of it is variance"
    if split.noise is None:
        return [f"{said}.", f"{variance}."]
    return [f"{said}.", f"{variance}, and {split.noise / total:.0%} noise that no model removes."]


def redraws_sentence(work: Workspace, redraws: Redraws) -> str:
    def size(value: float) -> str:
        return f"{value:.1%}" if work.is_classification else amount(work, value, 2)

    how = "disagree on {} of the picture" if work.is_classification else "differ by {} on average"
    said = f"At K={redraws.k}, two models on different rows {how.format(size(redraws.scatter))}"
    if redraws.k > 1:
        said += f", against {size(redraws.scatter_at_one)} at K=1"
    if (error := redraws.consensus_error) is None:
        return f"{said}: the variance."
    misses = "majority is wrong on" if work.is_classification else "mean is off by"
    return f"{said}: the variance. Their {misses} {size(error)}: the bias."


def noise_sentences(work: Workspace, study: Mislabelling, percent: int) -> list[str]:
    clean, noisy = study.best_k(0), study.best_k(percent)
    if not percent:
        return [f"With no noise added, the best K tried is {clean}."]
    verb = "rises" if noisy > clean else "falls"
    change = f"stays at {clean}" if clean == noisy else f"{verb} from {clean} to {noisy}"
    return [
        f"With {percent}% of the training labels made wrong, the best K {change}.",
        f"At K=1, {_change(work, study.score_at(0, 1), study.score_at(percent, 1))}.",
    ]


def learning_sentences(work: Workspace, curve: LearningCurve) -> list[str]:
    if not curve.is_finished:
        return [f"Scored up to {curve.sizes[-1]:,} training rows so far."]
    if curve.outlook is Outlook.UNKNOWN:
        return [_OUTLOOKS[curve.outlook]]
    half, whole = curve.sizes[-2:]
    change = _change(work, *(sweep.expected_score for sweep in curve.sweeps[-2:]))
    return [
        _OUTLOOKS[curve.outlook],
        f"From {half:,} to {whole:,} of the {len(work.data.X):,} rows, {change}.",
    ]


def _change(work: Workspace, before: float, after: float) -> str:
    first, last = score_value(work, before), score_value(work, after)
    moves = f"stays at {last}" if first == last else f"goes from {first} to {last}"
    return f"the {score_name(work)} {moves}"
