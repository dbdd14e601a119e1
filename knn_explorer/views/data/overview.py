"""The summary that an upload lands on: the target, the score, what to decide, the next step."""

import streamlit as st

from knn_explorer.session.health import checked_health, likely_leak
from knn_explorer.session.settings import READING
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import chart, lead, next_page, notes
from knn_explorer.ui.reading_controls import encoding_picker, reading_controls
from knn_explorer.ui.score_sentences import expectation_sentence, leak_sentence, picked_sentence
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.target_picker import NOTHING, target_picker
from knn_explorer.ui.text import md
from knn_explorer.views.data import compute, remedies, sentences
from knn_explorer.views.data.figures import target_figure
from knncore import KNNError
from knncore.data.wording import shortened
from knncore.evaluation.estimates import compare

TASKS = {"classification": "Classification", "regression": "Regression"}
_PREVIEW_ROWS = 200


def overview(work: Workspace) -> None:
    lead(md(sentences.shape_sentence(work.data)))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _target_picker(work)
    if not work.data.has_target:
        _preview(work)
        with right:
            _health(work)
        return
    with right:
        alt = "Rows in each class" if work.is_classification else "Distribution of the target"
        chart(target_figure(compute.target(work)), alt)
    _preview(work)
    # The slow parts come last, so that all else is there while they run or if they are refused.
    with left:
        with st.container(key="score", border=True, gap="xsmall"):
            try:
                _score(work)
            except KNNError as error:
                st.info(md(error), icon=":material/info:")
        _health(work)


def _target_picker(work: Workspace) -> None:
    data = work.data
    with st.container(horizontal=True):
        target_picker("setting-target", work.source.columns, data.target or NOTHING, update)
        if data.has_target:
            controls.segments("task", "Task", TASKS, data.task)
    if not data.has_target:
        next_page("similar", "find similar rows")
    elif others := compute.runners_up(work):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption("Or predict", width="content")
            for at, name in enumerate(others):
                label = md(shortened(name, 16))
                st.button(label, f"runner-up-{at}", on_click=update, kwargs={"target": name})


def _score(work: Workspace) -> None:
    """Choose K's figures, and the page to go to next."""
    sweep = work.sweep()
    expected = expectation_sentence(sweep.expected, sweep.expected_error, sweep.constant)
    said = picked_sentence(work) or f"K={sweep.best_k} is best. {expected}"
    st.markdown(f"**{md(said)}** {md(leak_sentence(work, likely_leak(work)))}")
    if work.picked is not None:
        page, purpose = "predict", "predict new rows"
    elif compare(sweep.expected, sweep.constant).is_better:
        page, purpose = "choose-k", "see the curve, and choose K"
    else:
        page, purpose = "tune", "let Tune look for a better distance"
    next_page(page, purpose)


def _health(work: Workspace) -> None:
    health = checked_health(work)
    for check, finding in health.findings.items():
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":orange[:material/warning:] **{md(finding.title)}**", width="stretch")
                if remedy := finding.remedy:
                    label, key = md(remedy.label), f"remedy-{check}"
                    st.button(label, key, on_click=remedies.apply, args=(remedy,), type="primary")
            st.markdown(md(finding.sentence))
    for at, (label, off) in enumerate(remedies.in_force(work).items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":green-badge[Applied] {md(label)}", width="stretch")
            st.button("Turn off", key=f"turn-off-{at}", on_click=update, kwargs=off)
    with st.expander(f":green[:material/check:] {sentences.passed_sentence(health)}"):
        for clear in health.clear.values():
            st.markdown(f"**{clear.title}.** :gray[{md(clear.sentence)}]")
        notes(sentences.sampling_sentence(health))


def _preview(work: Workspace) -> None:
    table, data = work.source.table, work.data
    st.header(md(work.source.title), anchor=False)
    if table.encoding_sample:
        encoding_picker("detected", work.settings.encoding, update, table.encoding_sample)
    show_table(table.frame, "The table's first rows", _PREVIEW_ROWS, height=250)
    left_out = [f"Left out '{name}': {why}" for name, why in list(data.left_out.items())[:5]]
    if data.left_out:
        left_out.append("Columns lists each, and brings it back.")
    for said in (table.notes, data.notes, left_out):
        if said:
            notes(*said[:30], *([f"And {len(said) - 30:,} more notes."] * (len(said) > 30)))
    if work.source.built_in is None:
        with st.expander("Read the file another way"):
            options = {name: getattr(work.settings, name) for name in READING}
            reading_controls("reading", options, table, update)
