"""Moving through the scenes. Each is a scratch project, so the person's own stay untouched."""

import secrets
from dataclasses import replace

import streamlit as st

from knn_explorer.session.migrations import NUMBERED_SCENES
from knn_explorer.session.session import SCRATCH
from knn_explorer.session.settings import UPLOAD
from knn_explorer.session.stored import Stored
from knn_explorer.session.tab import session
from knn_explorer.shell.scenes import SCENES
from knn_explorer.ui.layout import ask_for_page, go_to_asked_page

IN_ADDRESS = "tour"
_OWN = "before-the-tour"
_NAMES = [scene.name for scene in SCENES]
_STEPS = {name: at for names in (_NAMES, NUMBERED_SCENES) for at, name in enumerate(names)}


def start(page: str) -> None:
    st.session_state[_OWN] = page, session().key, session().settings.options
    go_to(0)


def go_to(at: int) -> None:
    scene = SCENES[at]
    view = Stored({**scene.view, "present": True})
    session().show("opening the scene", view.trusted(), _new_key(scene.name))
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
    return _STEPS.get(_name())


def captions() -> list[tuple[str, str]]:
    """Each scene's title and caption, or none outside the tour."""
    if (at := step()) is None:
        return []
    said = [(scene.title, scene.caption) for scene in SCENES]
    said[at] = NUMBERED_SCENES.get(_name(), said[at])
    return said


def keep_to_its_page(address: str) -> None:
    """A message that crosses with a change of page brings the browser's old page back."""
    if (name := _name()) in _NAMES:
        ask_for_page(SCENES[_STEPS[name]].address)
        go_to_asked_page(address)


def key_for(name: object) -> str | None:
    """Of a project for the scene that an address names, if it names one."""
    if str(name) not in _STEPS:
        return None
    return session().key if _name() == str(name) else _new_key(str(name))


def with_scene(link: Stored) -> Stored:
    """A link that names a scene opens on the stage, and needs to say no more than that name."""
    name = str(link.values.get(IN_ADDRESS))
    if name not in _STEPS or link.values.get("data") == UPLOAD:
        return link
    view = {} if "data" in link.values or name in NUMBERED_SCENES else SCENES[_STEPS[name]].view
    return replace(link, values=view | link.values | {"present": True})


def to_address() -> dict[str, str]:
    """The address says which scene is on, so that a reload stays in the tour."""
    return {IN_ADDRESS: name} if (name := _name()) else {}


def _name() -> str:
    """Of the scene that is on, or empty."""
    key = session().key
    return key.split(":")[1] if key.startswith(SCRATCH) else ""


def _new_key(name: str) -> str:
    return f"{SCRATCH}{name}:{secrets.token_hex(4)}"
