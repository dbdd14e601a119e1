"""Opening a link, a settings file or a project, and asking for its upload if need be."""

from typing import Any

import streamlit as st

from knn_explorer.state.migrations import with_guesses_of
from knn_explorer.state.opening import open_project
from knn_explorer.state.settings import DEFAULTS, GROUPS, Settings
from knn_explorer.state.stored import Stored, bad_value_notice, from_file, to_file
from knn_explorer.state.visitor import Visitor
from knn_explorer.ui.text import md
from knn_explorer.ui.uploader import table_picker
from knncore import KNNError


def open_awaited(person: Visitor) -> bool:
    """Open the stored view, if there is one. False while it waits for its upload."""
    _open_awaited_project(person)
    if person.awaited is None and person.lacks_file(person.settings):
        # Its file was freed, or removed in another tab.
        person.awaited = from_file(to_file(person.settings).encode())
        person.settings = person.latest_settings()
    if (stored := person.awaited) is None:
        return True
    table, _ = stored.settings(None)
    if person.lacks_file(table):
        return False
    notices = list(person.notices)
    try:
        source = person.source_for(table)
    except KNNError as error:
        notices.append(f"{error} The default data is shown.")
        stored, source = Stored(_without_table(stored)), person.source_for(DEFAULTS)
    settings, bad_values = stored.settings(source.columns)
    settings = with_guesses_of(stored.version, settings, source.table.frame)
    person.show(_workable(person, settings, notices))
    person.awaited, person.notices = None, notices + bad_values
    return True


def _open_awaited_project(person: Visitor) -> None:
    """A rerun that interrupts this is no `Exception`, so the next run takes it up again."""
    if (file := person.awaited_project) is None:
        return
    try:
        open_project(person, file.name, file.content)
    except Exception as error:
        person.awaited_project = None
        if not isinstance(error, KNNError):
            raise
        person.notices = [str(error)]
    person.awaited_project = None


def ask_for_upload(person: Visitor) -> None:
    st.title("This view needs its file")
    st.markdown(
        "It was made from an uploaded table that the server doesn't hold for this browser. Links "
        "and settings files never carry data. Choose the same file. Its fingerprint is checked, "
        "and the view then opens as it was saved. Or choose a saved project, which holds its table."
    )
    for notice in person.all_notices():
        st.warning(md(notice))
    table_picker("The table", "awaited-table")

    def give_up() -> None:
        person.awaited, person.notices = None, []

    def apply_here(stored: Stored) -> None:
        table = {
            n: value for n, value in person.settings.group("table").items() if value is not None
        }
        person.awaited, person.notices = Stored(_without_table(stored) | table), []

    with st.container(horizontal=True):
        st.button("Go on without it", on_click=give_up)
        if person.work is not None and person.awaited is not None:
            st.button(
                "Apply the settings to the data now open",
                on_click=apply_here,
                args=(person.awaited,),
            )


def _without_table(stored: Stored) -> dict[str, Any]:
    """The values that mean something on another table. Edits and a held-out score don't."""
    bound = ("edits", "tuned")
    return {n: v for n, v in stored.values.items() if GROUPS.get(n) != "table" and n not in bound}


def _workable(person: Visitor, settings: Settings, notices: list[str]) -> Settings:
    """The settings, less any one value that the data refuses, or else the table's alone."""
    try:
        work = person.workspace_for(settings)
    except KNNError as error:
        notices.append(f"{error} The default is used.")
    else:
        if work.settings.k != settings.k != DEFAULTS.k:
            notices.append(f"K is {settings.k}, too many for these rows, so it is lowered.")
        if settings.scoring not in (work.settings.scoring, DEFAULTS.scoring):
            notices.append(bad_value_notice("scoring", settings.scoring))
        return settings
    for name, value in reversed(settings.group("dataset", "model").items()):
        without = settings.changed(**{name: getattr(DEFAULTS, name)})
        if value != getattr(DEFAULTS, name) and _opens(person, without):
            return without
    return DEFAULTS.changed(**settings.group("table"))


def _opens(person: Visitor, settings: Settings) -> bool:
    try:
        person.workspace_for(settings)
    except KNNError:
        return False
    return True
