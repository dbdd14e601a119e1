"""Noise columns, dragged in until a row's nearest are strangers. Every count is sent at once."""

from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.stats import rankdata

from knn_explorer.session.calls import Unfinished, result_of
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.components import Component
from knn_explorer.ui.jobs import follow
from knn_explorer.ui.layout import notes, on_stage
from knn_explorer.ui.score_sentences import amount, miss
from knn_explorer.ui.text import capitalised
from knn_explorer.ui.theme import class_colour, value_colours
from knn_explorer.views.dimensions import compute, sentences
from knncore.data.wording import counted, shortened
from knncore.studies.dimensions import COUNTS, NoiseColumns, Strangers

_NOISE = Component("knn_explorer.views.dimensions", "noise")
_OPTION, _FIRST_COUNT = "dimensions.noise", 20
_EXAMPLES = 12
_MOST_IN_LEGEND = 6
_COLOUR_STEPS = 9
_SECONDS_BETWEEN_DRAFTS = 1.0


class _Event(BaseModel):
    count: int


def show(work: Workspace) -> None:
    rows, job = compute.nearest_rows(work), compute.noise(work)
    state, scores = job.status.state, job.status.latest
    count = controls.current(_OPTION, _FIRST_COUNT, lambda given: given in COUNTS)
    data = {
        "step": COUNTS.index(count),
        "counts": COUNTS,
        "labels": [counted(each, "noise column") for each in COUNTS],
        "sentences": [sentences.noise_sentence(work, rows, scores, each) for each in COUNTS],
        "neighbourhood": f"its {rows.neighbourhood} nearest before the noise",
        "ring": _radius(np.array(rows.neighbourhood + 0.5), rows).item(),
        "examples": [_example(work, rows, row) for row in rows.typical_rows()[:_EXAMPLES]],
        "curve": scores and _curve(work, scores),
        "present": work.settings.present,
    }
    with on_stage("picture"):
        _NOISE.mount("noise", data | _colours(work, rows), _Event, _hear)
    if state in ("waiting", "running"):
        follow(job, redraw_seconds=_SECONDS_BETWEEN_DRAFTS)
        raise Unfinished(job, is_followed=True)
    scores = result_of(job)
    notes(
        f"Around one of {len(rows.rows):,} rows stand the others, in order of distance before any "
        "noise. A stranger is one from outside the ring. Each noise column is as wide as a typical "
        "dimension, and K is picked again for each score.",
        sentences.recovery_sentence(work, scores),
        sentences.text_note(work),
        *scores.sweeps[0].notes,
    )


def _hear(event: _Event) -> None:
    if event.count in COUNTS:
        update(**{_OPTION: None if event.count == _FIRST_COUNT else event.count})


def _radius(ranks: np.ndarray, study: Strangers) -> np.ndarray:
    """The root spreads the rows evenly over a disc."""
    return np.sqrt(ranks / len(study.rows))


def _example(work: Workspace, study: Strangers, row: int) -> dict[str, Any]:
    """The rows around one, each in its direction from it, and who is nearest at each count."""
    directions = np.arctan2(*(study.plane - study.plane[row]).T)
    angles = 2 * np.pi * rankdata(directions, "ordinal") / len(directions)
    places = _radius(study.ranks[row], study) * np.array([np.cos(angles), np.sin(angles)])
    at = study.rows[row]
    target = work.data.y.iloc[at]
    said = shortened(target, 24) if work.is_classification else amount(work, target)
    if not isinstance(target, str):
        said = f"{shortened(work.data.target, 20)} = {said}"
    return {
        "row": int(row),
        "name": f"Row {work.data.X.index[at] + 1:,}: {said}",
        "places": places.T.round(3).tolist(),
        "nearest": study.nearest[:, row].tolist(),
        "isStranger": study.is_stranger[:, row].tolist(),
    }


def _colours(work: Workspace, study: Strangers) -> dict[str, Any]:
    """Each row's, and the legend."""
    targets = work.data.y.to_numpy()[study.rows]
    if work.is_classification:
        classes = sorted(work.classes)
        of_class = {label: class_colour(at) for at, label in enumerate(classes)}
        named = classes if len(classes) <= _MOST_IN_LEGEND else []
        legend = [(shortened(label, 18), of_class[label]) for label in named]
        return {"colours": [of_class[label] for label in targets.tolist()], "legend": legend}
    scale = [f"rgb{colour}" for colour in value_colours(_COLOUR_STEPS)]
    steps = ((rankdata(targets) - 0.5) / len(targets) * _COLOUR_STEPS).astype(int)
    ends = [(amount(work, targets.min()), scale[0]), (amount(work, targets.max()), scale[-1])]
    return {"colours": [scale[step] for step in steps], "legend": ends}


def _curve(work: Workspace, study: NoiseColumns) -> dict[str, Any]:
    """Heights run from 0 to 1."""
    baseline = study.sweeps[0].baseline
    values = np.array([baseline, *(each.expected_score for each in study.sweeps.values())])
    heights = ((values - values.min()) / (np.ptp(values) or 1)).tolist()
    texts = [sentences.score_tick(work, value) for value in values]
    return {
        "title": "A typical miss" if miss(work, baseline) else capitalised(work.score.label),
        "baseline": (heights[0], f"baseline {texts[0]}"),
        "points": list(zip(heights[1:], texts[1:], strict=True)),
    }
