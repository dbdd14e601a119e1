"""The target, the health check and the first rows."""

import streamlit as st

from knn_explorer.state.health import checked_health
from knn_explorer.state.sources import READING
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.reading_controls import reading_controls
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.views.data import compute, remedies, sentences
from knn_explorer.views.data.figures import target_figure
from knncore.studies.health import Health

TASKS = {"classification": "Classification", "regression": "Regression"}
_PREVIEW_ROWS = 200


def overview(work: Workspace) -> None:
    data, top = work.data, st.container()
    left, right = st.columns([3, 2], gap="medium")
    # The health check comes last, so that all else is there while it runs or if it is refused.
    with right:
        with st.container(horizontal=True):
            columns = {name: name for name in work.source.columns}
            controls.select("target", "Target", columns, data.y.name)
            controls.segments("task", "Task", TASKS, data.task)
        alt = "Rows in each class" if work.is_classification else "Distribution of the target"
        chart(target_figure(compute.target(work)), alt)
    _preview(work)
    with top:
        health = checked_health(work)
        lead(f"{md(sentences.shape_sentence(data))} **{sentences.health_sentence(health)}**")
    with left:
        _health(health)


def _health(health: Health) -> None:
    for check, finding in health.findings.items():
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":orange[:material/warning:] **{md(finding.title)}**", width="stretch")
                if remedy := finding.remedy:
                    label, key = md(remedy.label), f"remedy-{check}"
                    st.button(label, key, on_click=remedies.apply, args=(remedy,), type="primary")
            st.markdown(md(finding.sentence))
    for at, applied in enumerate(remedies.in_force()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":green-badge[Applied] {md(applied.label)}", width="stretch")
            st.button("Undo", key=f"undo-{at}", on_click=update, kwargs=applied.undo)
    passed = f"{len(health.clear)} of {len(health.clear) + len(health.findings)} checks pass"
    with st.expander(passed) if health.findings else st.container(gap="xsmall"):
        for clear in health.clear.values():
            st.markdown(f":green[:material/check:] **{clear.title}.** :gray[{md(clear.sentence)}]")
        notes(sentences.sampling_sentence(health))


def _preview(work: Workspace) -> None:
    table, data = work.source.table, work.data
    st.header(md(work.source.title), anchor=False)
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
