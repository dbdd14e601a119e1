"""The Bias and variance page's results as plain text. None assumes the textbook's outcome."""

from knn_explorer.ui.text import capitalised
from knncore.data.wording import number
from knncore.evaluation.estimates import compare
from knncore.evaluation.sweep import Sweep
from knncore.studies.bias_variance import Decomposition, Panels, Redraws
from knncore.studies.label_noise import Mislabelling
from knncore.studies.learning_curve import LearningCurve


def panels_sentence(panels: Panels) -> str:
    verdict = _k_verdict(panels.sweep)
    return capitalised(verdict if panels.backdrop.is_whole else f"on these axes alone, {verdict}")


def is_clearly_worse(sweep: Sweep, k: int) -> bool:
    """Than the best K's score to expect, which is the figure shown beside it."""
    return k != sweep.best_k and compare(sweep.expected, sweep.at(k)).is_better


def _k_verdict(sweep: Sweep) -> str:
    best, largest = sweep.best_k, int(sweep.ks[-1])
    if not sweep.beats_baseline:
        return "no K clearly beats the baseline, so there is little to balance."
    is_too_small, is_too_large = is_clearly_worse(sweep, 1), is_clearly_worse(sweep, largest)
    if is_too_small and is_too_large:
        return f"K=1 is too small and K={largest} too large; K={best} is best in between."
    if is_too_large:
        return f"K={largest} is too large, but K=1 is not clearly too small."
    if is_too_small:
        return f"K=1 is too small, but K={largest} is not clearly too large."
    return f"K=1 is not clearly too small, nor K={largest} too large."


def linear_sentence(panels: Panels) -> str:
    score, lead = panels.sweep.score, compare(panels.sweep.expected, panels.linear)
    verdict = (
        "does worse"
        if lead.is_better
        else "does better"
        if lead.is_worse
        else "is too close to call"
    )
    linear, own = score.text(panels.linear.value), score.text(panels.sweep.expected_score)
    return f"A linear model, with its fixed form, {verdict}: {score.label} {linear} against {own}."


def scatter_sentence(redraws: Redraws) -> str:
    start = f"At K={redraws.k}, two models trained on different rows"
    if redraws.backdrop.classes is None:
        now, at_one = (
            f"differ by {number(redraws.scatter, 2)} on average",
            number(redraws.scatter_at_one, 2),
        )
    else:
        now, at_one = (
            f"disagree on {redraws.scatter:.1%} of the picture",
            f"{redraws.scatter_at_one:.1%}",
        )
    return f"{start} {now}{'' if redraws.k == 1 else f', against {at_one} at K=1'}."


def consensus_sentence(redraws: Redraws) -> str:
    if (error := redraws.consensus_error) is None:
        return "That is the variance. Move K to see it change."
    if redraws.backdrop.classes is None:
        return f"That is the variance. Their mean misses the truth by {number(error, 2)}: the bias."
    return f"That is the variance. Their majority misses the truth on {error:.1%}: the bias."


def redraws_note(redraws: Redraws, asked_k: int) -> str:
    rows = f"{redraws.training_rows:,} rows"
    source = f"Each model trains on {rows}, drawn afresh from the same distribution."
    if redraws.truth is None:
        source = f"Each model trains on {rows} picked at random, and the two of a pair share none."
    return source + (f" That caps K at {redraws.k}." if redraws.k < asked_k else "")


def decomposition_sentence(split: Decomposition) -> str:
    ks, bias = split.ks, "squared bias" if split.noise is not None else "bias with noise"
    return (
        f"From K=1 to K={ks[-1]}, variance {_moves(split.variance[0], split.variance[-1])}, and "
        f"{bias} {_moves(split.bias[0], split.bias[-1])}."
    )


def least_error_sentence(split: Decomposition) -> str:
    total, least = split.total[split.best], f"The sum is least at K={split.ks[split.best]}"
    if split.noise is None:
        return f"{least}. On real data, bias and noise can't be told apart."
    if not split.noise:
        return f"{least}. This data has no noise."
    return f"{least}, where {split.noise / total:.0%} of it is noise that no model can remove."


def decomposition_notes(split: Decomposition) -> list[str]:
    method = (
        f"The truth is known, so the split is exact but for sampling: {split.models} models, each "
        f"on {split.training_rows:,} fresh rows. The rings are the error measured on new targets."
    )
    if split.noise is None:
        method = (
            f"The variance is measured between {split.models // 2} pairs of models on disjoint "
            f"halves of the training rows, {split.training_rows:,} each, so the best K here is "
            "that of a smaller table."
        )
    brier = "For classes the error is the Brier score of the vote's shares, which adds up exactly."
    return [method, brier if split.is_brier else "", *split.notes]


def mislabelling_sentence(study: Mislabelling, percent: int) -> str:
    clean, noisy = study.best_k(0), study.best_k(percent)
    if not percent:
        return f"With the labels as they are, the best K is {clean}."
    verb = "rises" if noisy > clean else "falls"
    change = f"stays at {clean}" if clean == noisy else f"{verb} from {clean} to {noisy}"
    edge = ", the largest tried" if noisy == study.ks[-1] else ""
    return f"With {percent}% of the training labels wrong, the best K {change}{edge}."


def damage_sentence(study: Mislabelling, percent: int) -> str:
    if not percent:
        return "Move the slider to spoil some."

    def change(k: int) -> str:
        before, after = (study.score.text(study.score_at(at, k)) for at in (0, percent))
        return f"from {before} to {after}"

    k = study.best_k(percent)
    more = "" if k == 1 else f", and at K={k} {change(k)}"
    return f"The {study.score.label} at K=1 goes {change(1)}{more}."


def learning_sentence(curve: LearningCurve) -> str:
    if not curve.is_finished:
        return f"Scored up to {curve.sizes[-1]:,} training rows so far."
    if (gain := curve.last_gain) is None:
        return "There are too few rows to draw a learning curve."
    if gain.is_clear:
        return "More data would probably help." if gain.size > 0 else "More data has not helped."
    if gain.size > curve.sweeps[-1].expected_error:
        return "More data may help, though the last gain is within chance."
    return "There is little sign that more data would help."


def doubling_sentence(curve: LearningCurve) -> str:
    if len(curve.sizes) < 2:
        return ""
    (half, whole), (before, after) = curve.sizes[-2:], curve.sweeps[-2:]
    first, last = (after.score.text(sweep.expected_score) for sweep in (before, after))
    change = (
        f"leaves the {after.score.label} at {last}"
        if first == last
        else f"takes the {after.score.label} from {first} to {last}"
    )
    return f"Going from {half:,} to {whole:,} training rows {change}."


def _moves(first: float, last: float) -> str:
    slight = max(first, last) / 200
    start, end = (number(v, 2) if v > max(slight, 1e-12) else "about 0" for v in (first, last))
    if start == end:
        return f"stays at {start}"
    return f"{'rises' if last > first else 'falls'} from {start} to {end}"
