"""The threshold's slider. Every step is sent to the browser at once, so it follows the hand."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component
from knn_explorer.views.evaluate import compute
from knncore.data.wording import shortened
from knncore.evaluation.decision import THRESHOLDS, ByThreshold, Thresholds
from knncore.evaluation.estimates import Estimate, compare
from knncore.evaluation.report import Report

_THRESHOLD = Component("knn_explorer.views.evaluate", "threshold")
_STEPS = range(1, len(THRESHOLDS) - 1)


class _Event(BaseModel):
    id: str
    step: int


def threshold_picker(work: Workspace, found: Thresholds) -> None:
    report = work.held_out()
    positive, costs = compute.positive_in(report, work), found.costs.table
    hits, false_alarms = report.confusion[[positive, 1 - positive], positive].tolist()
    # The step that flags the rows that the model in use does, or most nearly.
    apart = (np.abs(found.hits - hits) + np.abs(found.false_alarms - false_alarms))[_STEPS]
    nearest = np.flatnonzero(apart == apart.min()) + _STEPS.start
    in_use = _step_in_use(work)
    identity = str(
        hash((work.fit_key, work.settings.k, work.positive_class, work.settings.splitting()))
    )

    def adopt(event: _Event) -> None:
        # A click that crossed with a change of settings belongs to a curve that is gone.
        if event.id == identity and event.step in _STEPS:
            update(**adoption(work, found, report, event.step))

    data = {
        "id": identity,
        "label": shortened(work.classes[work.positive_class], 20),
        "hits": found.hits.tolist(),
        "falseAlarms": found.false_alarms.tolist(),
        "costs": costs.means.tolist(),
        "costTexts": [costs.score.text(each) for each in costs.means],
        "verdicts": {step: _verdict(work, found, report, step) for step in _STEPS},
        "start": in_use or int(nearest[len(nearest) // 2]),
        "best": found.costs.best,
        "inUse": in_use,
        "present": work.settings.present,
    }
    _THRESHOLD.mount("threshold", data, _Event, adopt)


def adoption(work: Workspace, found: Thresholds, report: Report, step: int) -> dict[str, Any]:
    """The settings that put a threshold to use, with its score on rows that had no part in it."""
    changes: dict[str, Any] = {"threshold": (work.positive_class, float(THRESHOLDS[step]))}
    earlier = work.project.settings.tuned
    if earlier is not None and work.picked is None:
        # Earlier picks flatter by an unknown amount, so there is no score to claim.
        return changes | {"tuned": earlier}
    if found.scores is None:
        picked = work.picked
        return changes | {"tuned": picked and replace(picked, of=None)}
    expected = _expected(work, found.scores, report, step)
    by = "tune" if earlier is not None and earlier.by == "tune" else "evaluate"
    return changes | {"tuned": work.pick(by, expected.value, expected.error)}


def _step_in_use(work: Workspace) -> int | None:
    steps = {(work.positive_class, THRESHOLDS[step]): step for step in _STEPS}
    return steps.get(work.settings.threshold) if work.settings.threshold else None


def _expected(work: Workspace, scores: ByThreshold, report: Report, step: int) -> Estimate:
    """A step's score to expect, less what an earlier pick, such as K, is known to flatter by."""
    expected, picked = scores.expected(step), work.picked
    if picked is None or picked.scoring != expected.score.name:
        return expected
    in_use, sign = _step_in_use(work), expected.score.sign
    own = report.estimate if in_use is None else scores.expected(in_use)
    luck = max(0, sign * (own.value - picked.held_out))
    return expected.moved_to(expected.value - sign * luck, picked.error)


def _verdict(work: Workspace, found: Thresholds, report: Report, step: int) -> str:
    expected, table = _expected(work, found.costs, report, step), found.costs.table
    constants = {"all": table.at(0), "none": table.at(len(THRESHOLDS) - 1)}
    name, cheaper = min(constants.items(), key=lambda each: each[1].value)
    lead = compare(expected, cheaper)
    how = (
        "clearly less"
        if lead.is_better
        else "clearly more"
        if lead.is_worse
        else "not clearly less"
    )
    text = table.score.text(expected.value, expected.error)
    return f"On other rows, expect {text} a row: {how} than flagging {name}."
