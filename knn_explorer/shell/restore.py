"""Opening a link, a settings file or a project, and asking for its upload if need be."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from knn_explorer.session.calls import Unfinished
from knn_explorer.session.project import key_of
from knn_explorer.session.session import Session
from knn_explorer.session.settings import DEFAULTS, GROUPS, UPLOAD, USUAL_K, Settings
from knn_explorer.session.stored import Stored, bad_value_notice, from_document, to_document
from knn_explorer.session.tab import RECONNECTED
from knn_explorer.sharing.opening import open_project, picks_of
from knn_explorer.sharing.team import team_list
from knn_explorer.shell import tour
from knn_explorer.ui.text import md
from knn_explorer.ui.uploader import table_picker
from knncore import KNNError


def open_awaited(tab: Session) -> bool:
    """Open the stored view, if there is one. False while it waits for its upload."""
    tab.settle()
    _open_awaited_project(tab)
    if tab.stored(tab.key).lacks_table:
        # Its file was removed, in another tab or by the time limit.
        tab.awaited = tab.awaited or from_document(to_document(tab.settings))
        tab.leave()
    if (stored := tab.awaited) is None:
        return True
    if tab.workspace_for(stored.table()).project.lacks_table:
        return False
    try:
        _show(tab, stored)
    except Unfinished as error:
        tab.refuse(error)
    tab.awaited = None
    return True


def _show(tab: Session, stored: Stored) -> None:
    values, notices = dict(stored.values), list(tab.notices)
    scene, stored = values.pop(tour.IN_ADDRESS, None), replace(stored, values=values)
    try:
        settings, bad_values = stored.opened(lambda table: tab.workspace_for(table).source.table)
    except KNNError as error:
        notices.append(f"{error} The default data is shown.")
        table = tab.workspace_for(DEFAULTS).source.table
        stored = Stored(_without_table(stored))
        settings, bad_values = stored.opened(lambda _: table)
    is_reconnected = st.session_state.pop(RECONNECTED, False) and scene is None
    if is_reconnected and tab.history(key_of(settings)).head() is not None:
        # Its address is no link that anyone opened, and may be older than another tab's work.
        view = {"options": settings.options, "present": settings.present}
        settings = tab.stored(key_of(settings)).settings.changed(**view)
    label = "opening the link" if stored.is_link else "opening the settings"
    key = None if settings.data == UPLOAD else tour.key_for(scene)
    tab.show(label, settings := _workable(tab, settings, notices), key)
    try:
        picks = picks_of(stored, tab.workspace_for(settings))
    except ValueError:
        picks, bad_values = [], [*bad_values, bad_value_notice("picks", stored.picked)]
    tab.keep_picks(picks)
    tab.notices = notices + bad_values


def _open_awaited_project(tab: Session) -> None:
    """A rerun that interrupts this is no `Exception`, so the next run takes it up again."""
    if (file := tab.awaited_project) is None:
        return
    try:
        open_project(tab, file)
    except Exception as error:
        tab.awaited_project = None
        if not isinstance(error, KNNError | Unfinished):
            raise
        tab.refuse(error)
    tab.awaited_project = None


def ask_for_upload(tab: Session) -> None:
    st.title("This view needs its file")
    st.markdown(
        "It was made from a table that the server doesn't hold for this browser. Links and "
        "settings files never carry data. Choose the same file, or a saved project that holds it: "
        "whoever sent this can download both, or share it with the team, under **Share**."
    )
    for notice in [*tab.all_notices(), *([tab.refusal.message] if tab.refusal else [])]:
        st.warning(md(notice))
    table_picker("The table", "awaited-table")
    if tab.awaited is not None:
        team_list(tab, key_of(tab.awaited.table()))

    def give_up() -> None:
        tab.awaited, tab.notices, tab.refusal = None, [], None

    def apply_here(stored: Stored) -> None:
        table = {n: value for n, value in tab.settings.group("table").items() if value is not None}
        tab.awaited, tab.notices = Stored(_without_table(stored) | table), []

    with st.container(horizontal=True):
        st.button("Go on without it", on_click=give_up)
        if tab.awaited is not None and tab.work.history.head() is not None:
            name = next((each.name for each in tab.projects() if each.key == tab.key), "")
            label = f"Apply the settings to {md(name) or 'the data last open'}"
            st.button(label, on_click=apply_here, args=(tab.awaited,))


def _without_table(stored: Stored) -> dict[str, Any]:
    """The values that mean something on another table. Edits don't."""
    return {n: v for n, v in stored.values.items() if GROUPS.get(n) != "table" and n != "edits"}


def _workable(tab: Session, settings: Settings, notices: list[str]) -> Settings:
    """The settings, less any one value that the data refuses, or else the table's alone."""
    try:
        work = tab.workspace_for(settings).checked()
    except KNNError as error:
        notices.append(f"{error} The default is used.")
    else:
        if settings.k > max(work.settings_any_k.k, USUAL_K):
            notices.append(f"K is {settings.k}, too many for these rows, so it is lowered.")
        if settings.scoring not in (work.settings_any_k.scoring, DEFAULTS.scoring):
            notices.append(bad_value_notice("scoring", settings.scoring))
        return settings
    for name, value in reversed(settings.group("dataset", "model").items()):
        if value != getattr(DEFAULTS, name):
            with suppress(KNNError):
                without = settings.changed(**{name: getattr(DEFAULTS, name)})
                return tab.workspace_for(without).checked().project.settings
    return DEFAULTS.changed(**settings.group("table"))
