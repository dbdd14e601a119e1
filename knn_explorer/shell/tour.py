"""Moving through the scenes. Each is a scratch project, so the person's own stay untouched."""

import secrets
from dataclasses import replace

import streamlit as st

from knn_explorer.session.session import SCRATCH
from knn_explorer.session.stored import Stored
from knn_explorer.session.tab import session
from knn_explorer.shell.scenes import SCENES
from knn_explorer.ui.layout import ask_for_page, go_to_asked_page

IN_ADDRESS = "tour"
_OWN = "before-the-tour"
_NAMES = [scene.name for scene in SCENES]


def start(page: str) -> None:
    st.session_state[_OWN] = page, session().key, session().settings.options
    go_to(0)


def go_to(at: int) -> None:
    scene = SCENES[at]
    view = Stored({**scene.view, "present": True})
    session().show("opening the scene", view.trusted(), _new_key(at))
    ask_for_page(scene.address)


def leave() -> None:
    tab = session()
    page, key, options = st.session_state.pop(_OWN, (None, tab.latest_key(), ()))
    key = tab.latest_key() if tab.stored(key).lacks_table else key
    tab.switch(key, options=options, present=False)
    if page is not None:
        ask_for_page(page)


def step() -> int | None:
    """The scene that is on. Showing any other project ends the tour."""
    key = session().key
    return int(key.split(":")[1]) if key.startswith(SCRATCH) else None


def keep_to_its_page(address: str) -> None:
    """A message that crosses with a change of page brings the browser's old page back."""
    if (at := step()) is not None:
        ask_for_page(SCENES[at].address)
        go_to_asked_page(address)


def key_for(name: object) -> str | None:
    """Of a project for the scene that an address names, if it names one."""
    if name not in _NAMES:
        return None
    at = _NAMES.index(str(name))
    return session().key if step() == at else _new_key(at)


def with_scene(link: Stored) -> Stored:
    """A link that names a scene opens on the stage, and needs to say no more than that name."""
    if (name := link.values.get(IN_ADDRESS)) not in _NAMES:
        return link
    view = {} if "data" in link.values else SCENES[_NAMES.index(name)].view
    return replace(link, values=view | link.values | {"present": True})


def to_address() -> dict[str, str]:
    """The address says which scene is on, so that a reload stays in the tour."""
    return {} if (at := step()) is None else {IN_ADDRESS: _NAMES[at]}


def _new_key(at: int) -> str:
    return f"{SCRATCH}{at}:{secrets.token_hex(4)}"
