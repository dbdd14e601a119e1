"""The summary that an upload lands on: the target, the score, what to decide, the next step."""

import streamlit as st

from knn_explorer.session.health import checked_health
from knn_explorer.session.settings import READING
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import best_model, controls, curves
from knn_explorer.ui.layout import chart, lead, next_page, notes, on_stage, page_script
from knn_explorer.ui.reading_controls import (
    encoding_picker,
    reading_controls,
    sheet_picker,
    unusual_reading,
)
from knn_explorer.ui.score_notices import score_notices
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.target_picker import NOTHING, target_picker
from knn_explorer.ui.text import md
from knn_explorer.views.data import compute, remedies, sentences
from knn_explorer.views.data.figures import target_figure
from knncore import KNNError
from knncore.data import BUILT_IN
from knncore.data.wording import shortened
from knncore.studies.series import Series

TASKS = {"classification": "Classification", "regression": "Regression"}
_PREVIEW_ROWS = 200
_MOST_NOTES = 30


def overview(work: Workspace) -> None:
    series, table = curves.series_in(work), work.source.table
    with st.container(horizontal=True, vertical_alignment="center"):
        # The stage has room for one sentence, and hides the summary's.
        is_staged = work.settings.present and work.data.has_target
        lead(md(expectation(work) if is_staged else sentences.shape_sentence(work.data, series)))
        sheet_picker("reading", table, update)
    with st.container():
        if table.encoding_sample:
            encoding_picker("detected", work.settings.encoding, update, table.encoding_sample)
    left, right = st.columns([3, 2], gap="medium")
    with right:
        _target_picker(work, series)
        if series is not None:
            chart(curves.classes_figure(work, series, 300), "Some of the series, by class")
        elif work.data.has_target:
            alt = "Rows in each class" if work.is_classification else "Distribution of the target"
            chart(target_figure(compute.target(work)), alt)
    _preview(work, series)
    # The slow parts come last, so that all else is there while they run or if they are refused.
    with left:
        if work.data.has_target:
            with st.container(key="score", border=True, gap="xsmall"):
                try:
                    _summary(work)
                except KNNError as error:
                    st.info(md(error), icon=":material/info:")
        else:
            next_page("similar", "find similar rows")
        _health(work)


def _target_picker(work: Workspace, series: Series | None) -> None:
    data = work.data
    with st.container(horizontal=True):
        target_picker("setting-target", work.source.columns, data.target or NOTHING, update)
        is_number = data.has_target and data.table.frame[data.target].dtype.kind in "iuf"
        if is_number and (work.source.built_in is None or work.project.settings.task):
            controls.select("task", "Task", TASKS, data.task, width=150)
    is_guessed = not (work.source.built_in or work.project.settings.target or series)
    if data.has_target and is_guessed and (others := compute.runners_up(work)):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.caption("Or predict", width="content")
            for at, name in enumerate(others):
                st.button(
                    md(shortened(name, 16)),
                    f"runner-up-{at}",
                    on_click=update,
                    kwargs={"target": name},
                    type="tertiary",
                )


def _summary(work: Workspace) -> None:
    """What to expect of the model in use, and the way to a better one."""
    st.markdown(f"**{md(expectation(work))}**")
    notices, rest = st.container(), st.container(gap="xsmall")
    with rest:
        if best_model.is_searching(work):
            st.button("Finding the best model…", type="primary", disabled=True, icon="spinner")
            best_model.follow_search(work, lambda so_far: notes(best_model.step_sentence(so_far)))
        else:
            _best_model(work)
    with notices:
        score_notices(work)


def _best_model(work: Workspace) -> None:
    if (found := best_model.outcome(work)) is not None:
        others = best_model.other_scores(work, found)
        rival = best_model.rival_sentence(work, found, others)
        st.markdown(md(f"{best_model.gain_sentence(work, found)} {rival}"))
        estimates = best_model.knn_scores(work, found)
        if others is not None and "boosting" in others.estimates:
            estimates["boosting"] = others.estimates["boosting"]
        with on_stage("picture"):
            best_model.comparison_chart(work, estimates, 36)
    with st.container(horizontal=True, vertical_alignment="center"):
        with on_stage("control"):
            best_model.next_button(work, found)
        if found is not None:
            st.page_link(page_script("tune"), label="See what it found")


def _health(work: Workspace) -> None:
    health = checked_health(work)
    for check, finding in health.findings.items():
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":orange[:material/warning:] **{md(finding.title)}**", width="stretch")
                if remedy := finding.remedy:
                    label, key = md(remedy.label), f"remedy-{check}"
                    st.button(label, key, on_click=remedies.apply, args=(remedy,))
            st.markdown(md(finding.sentence))
    for at, (label, off) in enumerate(remedies.in_force(work).items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":green-badge[Applied] {md(label)}", width="stretch")
            st.button("Turn off", key=f"turn-off-{at}", on_click=update, kwargs=off)
    with st.expander(f":green[:material/check:] {health.summary}"):
        for clear in health.clear.values():
            st.markdown(f"**{clear.title}.** :gray[{md(clear.sentence)}]")
        notes(sentences.sampling_sentence(health))


def _preview(work: Workspace, series: Series | None) -> None:
    table, data = work.source.table, work.data
    left_out = [f"Left out '{name}': {why}" for name, why in list(data.left_out.items())[:5]]
    if data.left_out:
        left_out.append("Columns lists each, and brings it back.")
    st.subheader(md(work.source.title), anchor=False)
    if built_in := BUILT_IN.get(work.settings.data):
        notes(built_in.about)
    show_table(table.frame, "The table's first rows", _PREVIEW_ROWS, series, height=250)
    for said in (unusual_reading(table), data.notes, left_out):
        if len(said) > _MOST_NOTES:
            notes(*said[:_MOST_NOTES], f"And {len(said) - _MOST_NOTES:,} more notes.")
        elif said:
            notes(*said)
    if work.source.built_in is None:
        with st.expander("Read the file another way"):
            options = {name: getattr(work.settings, name) for name in READING}
            if table.encoding_sample:
                del options["encoding"]
            reading_controls("reading", options, table, update)
