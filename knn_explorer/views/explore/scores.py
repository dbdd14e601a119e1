"""The score at each step of the dial, and the small curve, as the browser takes them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from knn_explorer.session.workspace import Workspace, largest_k
from knn_explorer.ui.scene import round_ticks
from knn_explorer.ui.score_sentences import expectation, score_text
from knn_explorer.ui.text import capitalised
from knn_explorer.ui.theme import BLUE, ORANGE
from knn_explorer.views.explore import compute
from knn_explorer.views.explore.dial import Slider
from knncore import KNNError
from knncore.evaluation.headline import Headline
from knncore.evaluation.scores import Score
from knncore.evaluation.sweep import Sweep
from knncore.limits import MAX_K
from knncore.studies.boundary import curve, k_steps

_FEWEST_KS_ALONE = 50


@dataclass(frozen=True)
class Quote:
    """The score that is said at one step. Only a headline is a score to expect."""

    source: Literal["headline", "held_out", "picture"]
    value: float | None
    sentence: str


def extra_k(work: Workspace) -> int | None:
    """The K in use, if it is not one of the slider's own steps."""
    return None if work.settings.k in k_steps(len(work.data.y)) else work.settings.k


def cross_validated(work: Workspace, with_own_k: bool = True) -> Sweep:
    """On the folds of `work.sweep()`, so with the same figures, but at every K of the slider."""
    data = work.data
    ks = set(k_steps(largest_k(data), extra_k(work) if with_own_k else None))
    if len(data.y) < 2 * MAX_K:
        # A boundary's last K is the number of its training rows.
        ks.add(min(len(work.drawn_validation.one_split(data)[0]), MAX_K))
    return _swept(work, "Scoring every K of the slider", sorted(ks))


def of_axes_alone(work: Workspace, full: Sweep) -> Sweep:
    """Far past the full model's best K there is only time to lose."""
    ks = full.ks[full.ks <= max(_FEWEST_KS_ALONE, full.best_k)]
    return _swept(work, "Scoring the two axes alone", ks.tolist(), work.axes)


def _swept(
    work: Workspace, label: str, ks: list[int], axes: tuple[str, ...] | None = None
) -> Sweep:
    terms = work.model_any_k, work.data, work.drawn_validation, work.scoring, ks, axes
    return work.run(label, curve, *terms)


def outgrows_split(work: Workspace, sweep: Sweep) -> bool:
    """A boundary trains on one split, with fewer rows than a fold. A best K that takes most of them
    draws their commonest class everywhere, however well it scores on the folds."""
    return 2 * sweep.best_k > len(work.drawn_validation.one_split(work.data)[0])


def of_full_model(work: Workspace, sweep: Sweep, slider: Slider, then: str = "") -> dict[str, Any]:
    """Along K. `then` follows each sentence."""
    assert sweep.training_scores is not None
    found, ks = _headlines(work, sweep), [int(k) for k in slider.values]
    seen = dict(zip(sweep.ks.tolist(), sweep.training_scores.tolist(), strict=True))
    quotes = []
    for k in ks:
        if k in found:
            said = expectation(work, found[k])
            quote = Quote("headline", found[k].value, f"At K={k}, {said[0].lower()}{said[1:]}")
        elif k in seen:
            said = score_text(work, sweep.score_at(k))
            quote = Quote("held_out", sweep.score_at(k), f"At K={k}, held-out rows get {said}.")
        else:
            rows = sweep.largest_possible_k
            said = f"K={k} has no score, since the smallest training fold has {rows} rows."
            quote = Quote("held_out", None, said)
        quotes.append(Quote(quote.source, quote.value, quote.sentence + then))
    lines = {"training": [seen.get(k) for k in ks]}
    if found.keys() >= seen.keys():
        lines["expected"] = [quote.value for quote in quotes]
    else:
        lines["held out"] = [sweep.score_at(k) if k in seen else None for k in ks]
    return {"quotes": [*map(asdict, quotes)], "curve": _curve(work.score, slider, lines)}


def _headlines(work: Workspace, sweep: Sweep) -> dict[int, Headline]:
    """What `work.headlines` gives, but from the slider's one sweep, where that would search again
    for each K above 50. There are none while the validation is refused."""
    with suppress(KNNError):
        own = work.headline()
        terms = work.model_any_k, work.data, work.drawn_validation, work.scoring, work.picks
        return work.run("Reading the scores", compute.headlines, *terms, sweep) | {own.k: own}
    return {}


def of_picture(
    work: Workspace, slider: Slider, steps: Sequence[compute.Step | None], k: int, is_full: bool
) -> dict[str, Any]:
    """For a model that only this picture has, by its own test points."""
    subject = "this picture" if is_full else "this picture of two axes alone"
    quotes: list[dict[str, Any] | None] = []
    for value, step in zip(slider.values, steps, strict=True):
        if step is None:
            quotes.append(None)
            continue
        points = f"its {step.test_rows:,} test points"
        if work.score.name == "accuracy":
            result = f"gets {round(step.test_score * step.test_rows):,} of {points} right"
        else:
            result = f"has {score_text(work, step.test_score)} on {points}"
        said = f"{slider.phrase(value, k)}, {subject} {result}."
        quotes.append(asdict(Quote("picture", step.test_score, said)))
    lines = {
        "training": [step and step.training_score for step in steps],
        "test points": [step and step.test_score for step in steps],
    }
    return {"quotes": quotes, "curve": _curve(work.score, slider, lines)}


def _curve(score: Score, slider: Slider, lines: dict[str, list[Any]]) -> dict[str, Any]:
    """The score itself, from a perfect one to a little past the worst."""
    scores = np.array([*lines.values()], dtype=float)
    worst = 1.05 * float(np.nan_to_num(score.errors(scores)).max()) or 1.0
    low, high = (1 - worst, 1.0) if score.higher_is_better else (0.0, worst)
    drawn = [
        {"name": name, "colour": colour, "scores": [None if np.isnan(e) else e for e in line]}
        for name, colour, line in zip(lines, (ORANGE, BLUE), scores, strict=True)
    ]
    ticks = [
        (at, f"{100 * at:g}%" if score.as_percent else text)
        for at, text in round_ticks(low, high, 5)
    ]
    axis = {"label": capitalised(score.label), "low": low, "high": high, "ticks": ticks}
    return axis | slider.scale() | {"lines": drawn}
