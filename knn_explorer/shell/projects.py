"""The sidebar's list of tables, Undo and Redo, and the list of one's projects."""

from collections import Counter
from functools import partial

import streamlit as st

from knn_explorer.config import config
from knn_explorer.session import painting
from knn_explorer.session.project import key_of
from knn_explorer.session.session import Session
from knn_explorer.session.settings import UPLOAD
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.team import local_time, team_list
from knn_explorer.store import team
from knn_explorer.store.history import Entry
from knn_explorer.ui.layout import close_dialog, open_dialog
from knn_explorer.ui.text import md
from knncore.data import BUILT_IN
from knncore.data.wording import counted, shortened

_KEY = "setting-data"
# The entries of the list that open a dialog, by its name.
_PROJECTS, _CANVAS = "projects", "canvas"
_REMOVING = "removing"
_ALL = ""


def data_picker(tab: Session, work: Workspace) -> None:
    entries = [each for each in tab.projects() if each.target is not None]
    names, shown = _names(entries), key_of(work.settings)
    choices = {_PROJECTS: "My projects…"}
    choices |= {key: f"{name} (your file)" for key, name in names.items() if _is_upload(key)}
    choices[_CANVAS] = "Blank canvas…"
    choices |= {name: entry.title for name, entry in BUILT_IN.items()}
    choices |= {team.PREFIX + name: f"{name} (team)" for name in team.tables(config().data_dir)}

    def chosen() -> None:
        if st.session_state[_KEY] in (_PROJECTS, _CANVAS):
            open_dialog(st.session_state[_KEY])
        else:
            tab.switch(st.session_state[_KEY])

    choices.setdefault(shown, work.source.title)
    st.session_state[_KEY] = shown
    st.selectbox("Data", choices, format_func=choices.__getitem__, key=_KEY, on_change=chosen)
    with st.container():
        if painting.painted_points(work.source):
            paint = partial(open_dialog, "paint-more")
            st.button("Paint more", on_click=paint, icon=":material/brush:", width="stretch")


def undo_and_redo(tab: Session) -> None:
    """The style sheet hides one that has nothing to do."""

    def take(verb: str, label: str) -> None:
        (tab.undo if verb == "Undo" else tab.redo)()
        # What changes may be out of sight.
        st.toast(f"{verb[:2]}did {md(label)}.", duration=2)

    with st.container(key="undo-and-redo", horizontal=True, gap="small", wrap=False):
        for verb, label in zip(("Undo", "Redo"), tab.steps(), strict=True):
            st.button(
                verb,
                verb.lower(),
                f"{verb} {md(label)}" if label else f"Nothing to {verb.lower()}",
                on_click=take,
                args=(verb, label or ""),
                type="tertiary",
                icon=f":material/{verb.lower()}:",
                disabled=label is None,
            )


def keeping_sentence() -> str:
    if (seconds := config().idle_seconds) is None:
        return "A table stays on this server's disk, for this browser alone, until you remove it."
    return (
        "A table is kept on this server's disk, for this browser alone. Files, added rows and "
        f"results are removed after {seconds / 60:g} idle minutes."
    )


@st.dialog("My projects", width="medium", on_dismiss=close_dialog)
def projects_dialog() -> None:
    if (tab := session()).has_actions or tab.awaited_project:
        close_dialog()
        st.rerun()
    entries, removing = tab.projects(), st.session_state.pop(_REMOVING, None)
    names = _names(entries)
    if removing == _ALL or removing in names:
        _confirm(tab, removing, names)
        return
    st.caption(f"A project is a table and all that you made from it. {keeping_sentence()}")
    for entry in entries:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            name = md(shortened(names[entry.key], 48))
            st.markdown(f"**{name}**  \n:small[:gray[{md(_about(entry))}]]", width="stretch")
            key, is_open = entry.key, entry.key == tab.key
            st.button("Open", f"open-{key}", on_click=tab.switch, args=(key,), disabled=is_open)
            st.button("Remove", f"remove-{key}", on_click=_ask, args=(key,))
    if not entries:
        st.markdown("You have none yet. Upload a table, or change a setting of a built-in one.")
    st.button("Remove all", icon=":material/delete:", on_click=_ask, args=(_ALL,))
    team_list(tab)


def _ask(key: str) -> None:
    st.session_state[_REMOVING] = key


def _confirm(tab: Session, key: str, names: dict[str, str]) -> None:
    # A painting exists nowhere else, so it can be brought back.
    is_painting = names.get(key, "").startswith(painting.NAME)
    subject = f"“{md(names[key])}”" if key else f"all {counted(len(names), 'project')}"
    then = (
        "Undo brings it back, until your next change." if is_painting else "This can't be undone."
    )
    st.markdown(
        f"**Remove {subject}?** The table, added rows, other files, settings, saved runs and "
        f"results are erased from the server, and it is no longer shared. {then}"
    )
    with st.container(horizontal=True):
        remove = (lambda: tab.remove(key, is_painting)) if key else tab.remove_all
        st.button("Yes, remove", type="primary", on_click=remove)
        st.button("Keep")


def _about(entry: Entry) -> str:
    if entry.target is None:
        target = "Not read yet"
    else:
        target = f"Predicts {shortened(entry.target, 30)}" if entry.target else "No target"
    return f"{target} · changed {local_time(entry.changed)}"


def _names(entries: list[Entry]) -> dict[str, str]:
    """By key, the newest first. A later file of the same name gets a number."""
    names, seen = {}, Counter[str]()
    for entry in sorted(entries, key=lambda each: each.made):
        seen[entry.name] += 1
        is_first = seen[entry.name] == 1
        names[entry.key] = entry.name if is_first else f"{entry.name} #{seen[entry.name]}"
    return dict(reversed(names.items()))


def _is_upload(key: str) -> bool:
    return key.startswith(f"{UPLOAD}:")
