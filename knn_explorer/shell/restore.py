"""Opening a link or a settings file, and keeping the address up to date."""

from typing import Any

import streamlit as st

from knn_explorer.state.settings import DEFAULTS, GROUPS, UPLOAD, Settings
from knn_explorer.state.stored import Stored, bad_value_notice, from_link, to_link
from knn_explorer.state.visitor import Visitor, show
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.text import md
from knn_explorer.ui.uploader import table_picker
from knncore import KNNError


def read_address(person: Visitor) -> None:
    """Only as a visit starts. Later the address may lag behind a quick hand."""
    if person.work is None and person.awaited is None and st.query_params:
        try:
            person.awaited = from_link(st.query_params.to_dict())
        except KNNError as error:
            person.notices.append(str(error))


def write_address(person: Visitor, work: Workspace) -> None:
    query = to_link(person.settings, work.source.columns)
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)


def open_awaited(person: Visitor) -> bool:
    """Open the stored view, if there is one. False while it waits for its upload."""
    if (stored := person.awaited) is None:
        return True
    table, _ = stored.settings(None)
    if table.data == UPLOAD and table.file is not None and table.file not in person.uploads:
        return False
    notices = list(person.notices)
    try:
        columns = person.source_for(table).columns
    except KNNError as error:
        notices.append(f"{error} The default data is shown.")
        stored, columns = Stored(_without_table(stored)), person.source_for(DEFAULTS).columns
    settings, bad_values = stored.settings(columns)
    show(_workable(person, settings, notices))
    person.awaited, person.notices = None, notices + bad_values
    return True


def ask_for_upload(person: Visitor) -> None:
    st.title("This view needs its file")
    st.markdown(
        "It was made from an uploaded table. Links and settings files never carry data, and the "
        "server forgets an upload when its tab closes or reloads. Choose "
        "the same file. Its fingerprint is checked, and the view then opens as it was saved."
    )
    for notice in person.notices:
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
