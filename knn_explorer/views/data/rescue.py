"""A way in for a file, a sheet or a target that was refused as first guessed."""

from functools import partial
from typing import Any

import streamlit as st

from knn_explorer.session.changes import after_change, label_of
from knn_explorer.session.session import Session
from knn_explorer.session.settings import READING, Settings
from knn_explorer.session.tab import session, update
from knn_explorer.ui.layout import lead, notes, page_script
from knn_explorer.ui.reading_controls import (
    Outcome,
    encoding_picker,
    reading_controls,
    sheet_picker,
)
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.target_picker import NOTHING, target_picker
from knn_explorer.ui.text import md
from knn_explorer.views.data.columns import natural_kind
from knn_explorer.views.data.overview import TASKS
from knncore import KNNError
from knncore.data import BUILT_IN, EncodingError, Table


def refused_settings(tab: Session) -> Settings | None:
    """What was refused, if it was another table, another reading of it, or another target."""
    if tab.refusal is None:
        return None
    asked, kept = tab.refusal.settings, tab.settings
    is_other = asked.group("table") != kept.group("table") and asked.data not in BUILT_IN
    return asked if is_other or asked.target != kept.target else None


def next_step(tab: Session, asked: Settings) -> None:
    """Beside a refusal on another page: the encoding picker if that is the cause, else a link."""
    if isinstance(_outcome(tab, asked), EncodingError):
        encoding_picker("rescue", asked.encoding, partial(_retry, asked))
    else:
        st.page_link(page_script("data"), label="Choose how to read it", icon=":material/edit:")


def _outcome(tab: Session, asked: Settings) -> Outcome:
    try:
        return tab.workspace_for(asked).source.table
    except KNNError as error:
        return error


def _retry(asked: Settings, **changes: Any) -> None:
    session().show(label_of(asked, changes), after_change(asked, changes))


def rescue(tab: Session, asked: Settings) -> None:
    outcome, retry = _outcome(tab, asked), partial(_retry, asked)
    table = outcome if isinstance(outcome, Table) else None
    upload = tab.workspace_for(asked).project.table
    name = f"“{md(upload.name)}”" if upload else "The table"
    if table is None:
        lead(f"**{name} could not be read.** Say how to read it, and it is tried again.")
    else:
        lead(f"**{name} reads, but not as data to learn from.** Change a choice to try again.")
    if asked.data not in BUILT_IN:
        sheet_picker("rescue", outcome, retry)
        reading_controls("rescue", {n: getattr(asked, n) for n in READING}, outcome, retry)
    if table is not None:
        _learning_controls(table, asked)
        show_table(table.frame, "The refused table's first rows", 20, height=220)
        notes(*table.notes[:30])
    st.button("Keep the earlier data", on_click=update)


def _learning_controls(table: Table, asked: Settings) -> None:
    columns, kinds, state = list(table.frame.columns), dict(asked.kinds), st.session_state
    has_target = asked.task != "similarity"
    target = (asked.target if asked.target in columns else None) if has_target else NOTHING
    state["rescue-task"] = asked.task if has_target else None
    state["rescue-out"] = [name for name in columns if kinds.get(name) == "left_out"]
    state["rescue-in"] = [name for name in columns if kinds.get(name, "left_out") != "left_out"]

    retry = partial(_retry, asked)

    def retype() -> None:
        # A column that was just put in one list leaves the other.
        used = {name: natural_kind(table.frame[name]) for name in state["rescue-in"]}
        out = {
            n: "left_out"
            for n in state["rescue-out"]
            if n not in used or kinds.get(n) != "left_out"
        }
        retry(kinds=tuple((used | out).items()))

    guessed: dict[str, Any] = {"index": None, "placeholder": "Guess"}
    with st.container(horizontal=True):
        target_picker("rescue-target", columns, target, retry, **guessed)
        st.selectbox(
            "Task",
            TASKS,
            format_func=TASKS.__getitem__,
            key="rescue-task",
            on_change=lambda: retry(task=state["rescue-task"]),
            disabled=not has_target,
            **guessed,
        )
        st.multiselect("Leave out", columns, key="rescue-out", on_change=retype)
        st.multiselect("Use anyway", columns, key="rescue-in", on_change=retype)
