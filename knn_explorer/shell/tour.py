"""Moving through the scenes. Each is a scratch project, so the person's own stay untouched."""

import secrets

import streamlit as st

from knn_explorer.session.session import SCRATCH
from knn_explorer.session.stored import Stored
from knn_explorer.session.tab import session
from knn_explorer.shell.scenes import SCENES
from knn_explorer.ui.layout import ask_for_page

IN_ADDRESS = "tour"
_OWN = "before-the-tour"


def start(page: str) -> None:
    if step() is None:
        st.session_state[_OWN] = page, session().key, session().settings.options
    _go_to(0)


def step() -> int | None:
    """The scene that is on. Showing any other project ends the tour."""
    key = session().key
    return int(key.split(":")[1]) if key.startswith(SCRATCH) else None


def key_for(number: object) -> str | None:
    """Of a project for the scene that an address names, from 1, if it names one."""
    if not isinstance(number, int) or not 0 < number <= len(SCENES):
        return None
    return session().key if step() == number - 1 else _new_key(number - 1)


def to_address() -> dict[str, str]:
    """The address says which scene is on, so that a reload stays in the tour."""
    return {} if (at := step()) is None else {IN_ADDRESS: str(at + 1)}


def bar(page: str) -> None:
    if (at := step()) is None:
        return
    scene = SCENES[at]
    caption = scene.caption if page == scene.address else "Reset goes back to this scene's page."
    with st.container(key="tour", horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{at + 1}/{len(SCENES)} {scene.title}.** {caption}", width="stretch")
        st.button("Back", disabled=at == 0, on_click=_go_to, args=(at - 1,))
        is_last = at == len(SCENES) - 1
        st.button("Next", type="primary", disabled=is_last, on_click=_go_to, args=(at + 1,))
        st.button("Reset", on_click=_go_to, args=(at,))
        st.button("Leave", on_click=_leave)


def _new_key(at: int) -> str:
    return f"{SCRATCH}{at}:{secrets.token_hex(4)}"


def _go_to(at: int) -> None:
    tab, scene = session(), SCENES[at]
    view = Stored({**scene.view, "present": tab.settings.present})
    tab.show("opening the scene", view.trusted(), _new_key(at))
    ask_for_page(scene.address)


def _leave() -> None:
    tab = session()
    page, key, options = st.session_state.pop(_OWN, (None, tab.latest_key(), ()))
    tab.switch(tab.latest_key() if tab.stored(key).lacks_table else key, options=options)
    if page is not None:
        ask_for_page(page)
