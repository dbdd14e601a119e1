"""The headline at each K and the small curve, as the browser takes them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from knn_explorer.session.workspace import Workspace, largest_k
from knn_explorer.ui.score_sentences import picked_sentence
from knn_explorer.ui.text import capitalised
from knn_explorer.ui.theme import BLUE, ORANGE
from knn_explorer.views.explore import sentences
from knn_explorer.views.explore.scene import round_ticks
from knncore import KNNError
from knncore.arrays import Floats
from knncore.evaluation.scores import Score
from knncore.evaluation.sweep import Sweep
from knncore.limits import MAX_K
from knncore.studies.boundary import Boundary, curve, k_steps


def extra_k(work: Workspace) -> int | None:
    """The K in use, if it is not one of the slider's own steps."""
    return None if work.settings.k in k_steps(len(work.data.y)) else work.settings.k


def cross_validated(
    work: Workspace, axes: tuple[str, ...] | None = None, with_own_k: bool = True
) -> Sweep:
    """On the folds of `work.sweep()`, so with the same figures, but at every K of the slider."""
    data, validation = work.data, work.drawn_validation
    ks = set(k_steps(largest_k(data), extra_k(work) if with_own_k else None))
    if len(data.y) < 2 * MAX_K:
        # A boundary's last K is the number of its training rows.
        ks.add(min(len(validation.one_split(data)[0]), MAX_K))
    model, label = work.model_any_k, "Scoring each K"
    return work.run(label, curve, model, data, validation, work.scoring, sorted(ks), axes)


def full_curve(work: Workspace, with_own_k: bool = True) -> Sweep | None:
    """None where the folds are refused, as with too few rows. A boundary needs only one split."""
    with suppress(KNNError):
        return cross_validated(work, None, with_own_k)
    return None


def axes_curve(work: Workspace, with_own_k: bool = True) -> Sweep | None:
    with suppress(KNNError):
        return cross_validated(work, work.axes, with_own_k)
    return None


def of_full_model(
    work: Workspace, sweep: Sweep, ks: Sequence[int], subject: str, then: str = ""
) -> dict[str, Any]:
    """`then` follows each headline."""
    assert sweep.training_scores is not None
    picked = picked_sentence(work)
    said = [
        sentences.held_out_at_k(sweep, k, subject, picked if k == work.settings.k else None) + then
        for k in ks
    ]
    scores = np.full((2, len(ks)), np.nan)
    _, own, theirs = np.intersect1d(ks, sweep.ks, return_indices=True)
    scores[:, own] = sweep.training_scores[theirs], sweep.mean_scores[theirs]
    return {"sentences": said, "curve": _curve(sweep.score, scores, "held out")}


def of_picture(boundary: Boundary) -> dict[str, Any]:
    """For a model that only this picture has, by its own test points."""
    scores = np.array([boundary.training_scores, boundary.test_scores.values])
    return {
        "sentences": [sentences.at_k(boundary, step) for step in range(len(boundary.ks))],
        "curve": _curve(boundary.score, scores, "test"),
    }


def _curve(score: Score, scores: Floats, second_name: str) -> dict[str, Any]:
    """The score itself, from a perfect one to a little past the worst."""
    worst = 1.05 * float(np.nan_to_num(score.errors(scores)).max()) or 1.0
    low, high = (1 - worst, 1.0) if score.higher_is_better else (0.0, worst)
    names = ("training", second_name)
    lines = [
        {"name": name, "colour": colour, "scores": [None if np.isnan(e) else e for e in line]}
        for name, colour, line in zip(names, (ORANGE, BLUE), scores, strict=True)
    ]
    ticks = [
        (at, f"{100 * at:g}%" if score.as_percent else text)
        for at, text in round_ticks(low, high, 5)
    ]
    label = capitalised(score.label)
    return {"label": label, "low": low, "high": high, "ticks": ticks, "lines": lines}
