"""Moving through the scenes. They use tables of their own, so the person's stay untouched."""

from dataclasses import dataclass

import streamlit as st

from knn_explorer.shell.scenes import SCENES
from knn_explorer.state.settings import Settings
from knn_explorer.state.stored import Stored
from knn_explorer.state.tables import Tables
from knn_explorer.state.visitor import visitor
from knn_explorer.ui.layout import ask_for_page

_IN_ADDRESS = "tour"


@dataclass
class Tour:
    own_settings: Settings
    own_page: str
    step: int = 0


def start(page: str) -> None:
    _enter(page)
    _go_to(0)


def is_on() -> bool:
    return "tour" in st.session_state


def to_address() -> dict[str, str]:
    """The address says which scene is on, so that a reload stays in the tour."""
    tour = st.session_state.get("tour")
    return {} if tour is None else {_IN_ADDRESS: str(tour.step + 1)}


def from_address(query: dict[str, str], page: str) -> None:
    """Enter or leave the tour as the address says, and take that out of `query`."""
    steps = {str(step + 1): step for step in range(len(SCENES))}
    if (step := steps.get(query.pop(_IN_ADDRESS, ""))) is not None:
        _enter(page).step = step
    elif is_on():
        _exit()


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


def _enter(page: str) -> Tour:
    if not is_on():
        person = visitor()
        st.session_state.tour = Tour(person.settings, page)
        person.tour_tables = Tables()
    return st.session_state.tour


def _exit() -> Tour:
    tour, person = st.session_state.pop("tour"), visitor()
    person.tour_tables, person.awaited = None, None
    own = person.latest_settings() if person.lacks_file(tour.own_settings) else tour.own_settings
    person.show(own.changed(present=person.settings.present))
    return tour


def _go_to(step: int) -> None:
    person, scene = visitor(), SCENES[step]
    st.session_state.tour.step = step
    person.awaited = Stored({**scene.view, "present": person.settings.present})
    person.notices = []
    ask_for_page(scene.address)


def _leave() -> None:
    if is_on():
        ask_for_page(_exit().own_page)
