"""The sidebar's list of tables, and the way to remove one's own."""

from collections import Counter

import streamlit as st

from knn_explorer.hosting import team
from knn_explorer.hosting.config import config
from knn_explorer.shell.canvas import canvas_dialog
from knn_explorer.state.painting import painted_points
from knn_explorer.state.settings import UPLOAD
from knn_explorer.state.tables import TableId
from knn_explorer.state.visitor import Visitor, show
from knn_explorer.ui.text import md
from knncore.data import BUILT_IN
from knncore.data.wording import shortened

_KEY = "setting-data"
_CANVAS = "blank-canvas"


def data_picker(person: Visitor) -> None:
    choices = {
        _option(UPLOAD, file): f"{name} (your file)" for file, name in _files(person).items()
    }
    choices[_CANVAS] = "Blank canvas…"
    choices |= {name: entry.title for name, entry in BUILT_IN.items()}
    in_folder = [team.PREFIX + name for name in team.tables(config().data_dir)]
    if person.settings.data.startswith(team.PREFIX):
        # The table stays open even if it has left the folder meanwhile.
        in_folder.append(person.settings.data)
    choices |= {name: f"{name.removeprefix(team.PREFIX)} (team)" for name in in_folder}

    def chosen() -> None:
        if st.session_state[_KEY] == _CANVAS:
            st.session_state[_CANVAS] = True
            return
        data, file = _table_id(st.session_state[_KEY])
        show(person.table_of(data, file).settings_after(person.settings))

    st.session_state[_KEY] = _option(person.settings.data, person.settings.file)
    st.selectbox("Data", choices, format_func=choices.__getitem__, key=_KEY, on_change=chosen)
    points = painted_points(person.work.source) if person.work else None
    with st.container():
        if st.session_state.pop(_CANVAS, False):
            canvas_dialog([], None)
        if points and st.button("Paint more", icon=":material/brush:", width="stretch"):
            canvas_dialog(points, person.settings.file)


def own_files(person: Visitor) -> None:
    """What the server keeps for this browser, if anything, with buttons that remove it."""
    if not person.browser.tables.held():
        return
    files = _files(person)
    with st.popover("My files", type="tertiary", icon=":material/folder:"), st.container(width=340):
        for file, name in files.items():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(md(shortened(name, 40)), width="stretch")
                st.button("Remove", key=f"remove-{file}", on_click=_remove, args=(person, file))
        st.caption(
            "Your files, added rows and results are in the server's memory, for this browser "
            f"alone. They are freed after {config().idle_seconds / 60:g} idle minutes, or sooner "
            "if you have left and others need the room."
        )
        st.button("Forget my files", icon=":material/delete:", on_click=_forget, args=(person,))


def _files(person: Visitor) -> dict[str, str]:
    """Names by fingerprint, newest first. A later file of the same name gets a number."""
    names, seen = {}, Counter[str]()
    for file, upload in person.browser.uploads().items():
        seen[upload.name] += 1
        names[file] = upload.name + f" #{seen[upload.name]}" * (seen[upload.name] > 1)
    return dict(reversed(names.items()))


def _option(data: str, file: str | None) -> str:
    return f"{UPLOAD}:{file}" if data == UPLOAD else data


def _table_id(option: str) -> TableId:
    data, _, file = option.partition(":")
    return (UPLOAD, file) if data == UPLOAD else (option, None)


def _remove(person: Visitor, file: str) -> None:
    person.browser.remove(person.table_of(UPLOAD, file))
    if person.settings.file == file:
        other = next(iter(_files(person)), None)
        settings = person.table_of(UPLOAD, other).settings if other else person.latest_settings()
        show(settings.changed(present=person.settings.present))


def _forget(person: Visitor) -> None:
    person.browser.forget()
    show(person.latest_settings().changed(present=person.settings.present))
    st.toast("Your files, added rows, results and settings are removed from the server.")
