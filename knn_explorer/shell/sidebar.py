"""The sidebar, the same on every page."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.health import traps
from knn_explorer.session.session import Session
from knn_explorer.session.settings import DEFAULTS, MAX_GENERATED_ROWS
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace, largest_k
from knn_explorer.shell.metric_picker import metric_picker
from knn_explorer.shell.projects import data_picker, undo_and_projects
from knn_explorer.shell.text_picker import text_picker
from knn_explorer.ui import controls, labels
from knn_explorer.ui.cost_controls import cost_controls, costs_text
from knn_explorer.ui.kernel_shape import WIDTH, kernel_svg
from knn_explorer.ui.layout import page_script
from knn_explorer.ui.text import capitalised, md
from knn_explorer.ui.uploader import table_picker
from knn_explorer.ui.validation_controls import validation_controls
from knn_explorer.views.evaluate.sentences import rule_text
from knncore.data import BUILT_IN
from knncore.data.wording import counted, shortened
from knncore.studies.boundary import k_steps

_ROW_STEPS = (20, 50, 100, 200, 400, 1_000, 2_000, 5_000, 10_000, MAX_GENERATED_ROWS)


def sidebar(tab: Session, work: Workspace, with_k: bool) -> DeltaGenerator:
    """Returns the place for `health_warning`, which is slow enough to come after the page."""
    undo_and_projects(tab)
    data_picker(tab, work)
    about_data = st.container(gap=None)
    name = work.data.target
    if work.source.built_in is None or name is None:
        target = f"Predicting **{md(shortened(name, 20))}**" if name else "**No target**"
        about_data.page_link(page_script("data"), label=target, icon=":material/edit:")
    table_picker("Or upload a table", "sidebar-table")
    with st.container():
        if with_k:
            controls.steps("k", "K, the number of neighbours", k_steps(largest_k(work.data)))
    text_picker(work)
    metric_picker(work)
    if work.data.has_target:
        _voting_and_scoring(work)
    with st.expander("More settings"):
        _more(work)
    return about_data


def health_warning(work: Workspace) -> None:
    """On every page, so that nobody quotes a score that the Data page would have put in doubt."""
    if count := len(traps(work)):
        label = f":orange[**{counted(count, 'trap')}** may skew scores]"
        st.page_link(page_script("data"), label=label, icon=":material/warning:")


def _classes(work: Workspace) -> None:
    """How much each class counts: by its weight, or else by costs or a threshold."""
    settings = work.settings
    is_replaced = bool(settings.costs or settings.threshold)
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        controls.select(
            "class_weight",
            "Class weights",
            labels.CLASS_WEIGHTS,
            disabled=is_replaced,
            help="Costs and a threshold take their place." if is_replaced else None,
        )
        costs = st.popover("Costs", type="primary" if settings.costs else "secondary", key="costs")
        with costs, st.container(width=260):
            cost_controls(work, "sidebar")
            st.caption(f"{md(costs_text(work))} Costs make it predict the cheapest class.")
    if settings.threshold is not None:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.caption(md(capitalised(rule_text(work))))
            st.button("Drop", type="tertiary", on_click=update, kwargs={"threshold": None})


def _voting_and_scoring(work: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xxsmall"):
        kernel = controls.select("weights", "Weight of a neighbour", labels.WEIGHTS)
        alt = "How a neighbour's weight changes with its distance"
        st.image(kernel_svg(kernel, work.settings.k), width=WIDTH, alt=alt)
    with st.container():
        if work.is_classification:
            _classes(work)
    validation_controls(work)
    with st.container():
        if work.start.rare_class is not None:
            st.caption(_uneven_classes(work))


def _uneven_classes(work: Workspace) -> str:
    return (
        f"**Uneven classes:** {md(shortened(work.start.rare_class, 20))} is only "
        f"{work.start.rare_share:.1%} of the rows."
    )


def _more(work: Workspace) -> None:
    settings = work.settings
    if work.is_classification:
        controls.select("tie_break", "A tied vote goes to", labels.TIE_BREAKS)
    elif work.data.has_target:
        controls.segments("aggregate", "Predict with the", labels.AGGREGATES, width="stretch")
    if work.data.has_target and work.settings.splitting().scheme.setting == "folds":
        controls.slider("folds", "Folds", 2, 10)
    controls.select("algorithm", "Search", labels.ALGORITHMS)
    built_in = BUILT_IN.get(settings.data)
    if built_in is not None and built_in.generated:
        controls.steps("rows", "Rows to generate", _ROW_STEPS, built_in.default_rows)
        label = "Overlap" if work.is_classification else "Noise"
        controls.slider("overlap", label, 0.0, 1.0, built_in.default_overlap, step=0.05)
    controls.whole_number("seed", "Seed", 0, 2**31, help="For the splits and generated data.")
    st.button(
        "Reset the model",
        on_click=update,
        kwargs=DEFAULTS.group("model"),
        help="K, the metric, the scaling, all weights and the costs go back to their defaults.",
    )
