"""Moving through the scenes. The tour has a visitor of its own, so the person's stays untouched."""

from dataclasses import dataclass

import streamlit as st

from knn_explorer.shell.scenes import SCENES
from knn_explorer.state.stored import Stored
from knn_explorer.state.visitor import Visitor, visitor
from knn_explorer.ui.layout import page_script


@dataclass
class Tour:
    own_visitor: Visitor
    own_address: str
    step: int = 0


def start(address: str) -> None:
    if "tour" not in st.session_state:
        own = visitor()
        st.session_state.tour = Tour(own, address)
        st.session_state.visitor = Visitor()
        visitor().settings = visitor().settings.changed(present=own.settings.present)
    _go_to(0)


def follow() -> None:
    """Switch to the page that a button asked for, which a callback can't do itself."""
    if (address := st.session_state.pop("tour-address", None)) is not None:
        st.switch_page(page_script(address))


def bar() -> None:
    if (tour := st.session_state.get("tour")) is None:
        return
    step, scene = tour.step, SCENES[tour.step]
    with st.container(key="tour", horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{step + 1}/{len(SCENES)} {scene.title}.** {scene.caption}", width="stretch")
        st.button("Back", disabled=step == 0, on_click=_go_to, args=(step - 1,))
        is_last = step == len(SCENES) - 1
        st.button("Next", type="primary", disabled=is_last, on_click=_go_to, args=(step + 1,))
        st.button("Reset", on_click=_go_to, args=(step,))
        st.button("Leave", on_click=_leave)


def _go_to(step: int) -> None:
    person, scene = visitor(), SCENES[step]
    st.session_state.tour.step = step
    person.awaited = Stored({**scene.view, "present": person.settings.present})
    person.notices = []
    st.session_state["tour-address"] = scene.address


def _leave() -> None:
    tour = st.session_state.pop("tour")
    st.session_state.visitor = tour.own_visitor
    st.session_state["tour-address"] = tour.own_address
