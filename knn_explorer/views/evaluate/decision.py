"""What should be decided? The costs of mistakes and, for two classes, a threshold."""

import streamlit as st
from pydantic import BaseModel

from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.components import Component
from knn_explorer.ui.cost_controls import cost_controls, costs_text
from knn_explorer.ui.layout import chart, notes, on_stage
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.tabs import fold, headline
from knn_explorer.ui.text import capitalised, md
from knn_explorer.views.evaluate import compute, figures, sentences
from knn_explorer.views.evaluate.rows import chosen_rows
from knn_explorer.views.evaluate.thresholds import Choices, Effect, choices
from knncore.data.wording import quoted, shortened
from knncore.evaluation.diagnostics import calibration

_THRESHOLD = Component("knn_explorer.views.evaluate", "threshold")


class _Event(BaseModel):
    id: str
    step: int | None
    """None drops the threshold."""


def decision(work: Workspace) -> None:
    top, is_binary = st.container(), len(work.classes) == 2
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cost_controls(work, "page")
        if is_binary and not work.score.is_of_one_class:
            classes = dict(enumerate(map(str, work.classes)))
            controls.select("positive_class", "Flag", classes, work.positive_class, width=130)
    with top:
        found, offered = work.headline(), choices(work) if is_binary else None
        advised = offered.advised if offered else None
        headline(expectation(work, found), *sentences.rule_sentences(work, advised))
    if offered is None:
        _rules(work)
    else:
        with on_stage("picture"):
            _threshold_picker(work, offered)
    if found.explanation:
        notes(found.explanation)
    fold("evaluate.calibration", "Do the probabilities come true?", _calibration)


def _rules(work: Workspace) -> None:
    found = compute.decision(work)
    rules = {capitalised(sentences.rule_text(work)): found.in_use}
    rules.setdefault("The plain vote", found.plain_vote)
    rules[f"Always {quoted(found.cheapest_class)}"] = found.baseline
    chart(figures.rules_figure(rules), "What each rule costs on held-out rows")
    notes(costs_text(work))


def _threshold_picker(work: Workspace, offered: Choices) -> None:
    """Every step is sent to the browser at once, so that it follows the hand."""
    sweep, settings = offered.sweep, work.settings
    score = sweep.constant.score
    curve = work.fit_key, settings.k, work.positive_class, work.scoring, settings.splitting()
    identity = str(hash(curve))

    def heard(event: _Event) -> None:
        # A click that crossed with a change of settings belongs to a curve that is gone.
        if event.id != identity:
            return
        if event.step is None:
            session().adopt("dropping the threshold", threshold=None)
        elif event.step in offered.steps:
            threshold = work.positive_class, event.step / 100
            session().adopt("using the threshold", threshold=threshold)

    data = {
        "id": identity,
        "label": shortened(work.classes[work.positive_class], 20),
        "hits": [sweep.positives, *sweep.hits.tolist(), 0],
        "falseAlarms": [sweep.negatives, *sweep.false_alarms.tolist(), 0],
        "scores": sweep.by_threshold.means.tolist(),
        "baseline": sweep.constant.value,
        "scoreName": capitalised(score.label),
        "isPercent": score.as_percent,
        "verdicts": {at: sentences.step_sentence(work, of) for at, of in offered.steps.items()},
        "better": [at for at, of in offered.steps.items() if of.effect is Effect.BETTER],
        "start": offered.nearest,
        "advised": offered.advised,
        "inUse": offered.in_use,
        "hasThreshold": settings.threshold is not None,
        "present": settings.present,
    }
    _THRESHOLD.mount("threshold", data, _Event, heard)


def _calibration(work: Workspace) -> None:
    top, report = st.container(), chosen_rows(work).report
    label = work.classes[work.positive_class] if len(work.classes) == 2 else None
    bins = calibration(report, None if label is None else compute.positive_in(report, work))
    with top:
        st.markdown(md(sentences.calibration_sentence(compute.reliability(bins), label)))
        chart(figures.calibration_figure(bins), "How often each probability came true")
    notes("A larger mark has more rows. The whiskers hold all together with 95% confidence.")
