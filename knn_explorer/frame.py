"""The frame around every page: the menu, the sidebar, the notices and the error guard."""

from collections.abc import Mapping
from importlib.resources import files

import streamlit as st

from knn_explorer.errors import show_error
from knn_explorer.layout import page_script
from knn_explorer.sharing import arrival
from knn_explorer.sidebar import sidebar
from knn_explorer.text import md, score_text
from knn_explorer.visitor import Visitor, visitor
from knn_explorer.workspace import Workspace
from knncore.studies.scores import SCORES

HOME = "explore"


def run(menu: Mapping[str, Mapping[str, str]]) -> None:
    """`menu` has groups of pages, each as its address and its title."""
    st.set_page_config(page_icon=":material/scatter_plot:", layout="wide")
    pages = {
        group: [
            st.Page(page_script(address), title=title, url_path=address, default=address == HOME)
            for address, title in titles.items()
        ]
        for group, titles in menu.items()
    }
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · KNN Explorer")
    try:
        _framed(page)
    except Exception as error:  # noqa: BLE001 - whatever it is, no traceback reaches the browser
        show_error(error)


def _framed(page: st.Page) -> None:
    person, address = visitor(), page.url_path or HOME
    _style("app")
    # All that comes and goes is in one container, so the page below it keeps its place and state.
    with st.container(key="notices"):
        arrival.read_address(person)
        if not arrival.open_awaited(person):
            arrival.ask_for_upload(person)
            return
        work = person.open()
        arrival.write_address(person, work)
        _notices(person, work, address)
    if work.settings.present:
        _style("present")
    with st.sidebar:
        sidebar(person, work, with_k=address != HOME)
    page.run()


def _style(name: str) -> None:
    st.html(
        f"<style>{(files('knn_explorer') / 'styles' / f'{name}.css').read_text('utf-8')}</style>"
    )


def _notices(person: Visitor, work: Workspace, address: str) -> None:
    if person.refusal is not None:
        kept = "The earlier data and settings are kept."
        st.error(f"{md(person.refusal.message)} {kept}", icon=":material/block:")
    if person.notices:
        st.warning("  \n".join(map(md, person.notices[:8])), icon=":material/warning:")
    if (tuned := work.settings.tuned) is not None and address != "speed":
        score, how = SCORES[tuned.scoring], "tuned" if tuned.by == "tune" else "picked"
        st.caption(
            f":orange-badge[Optimistic] These settings were {how} "
            f"on this data, so the scores here flatter them. On rows that had no part in that: "
            f"{score.label} **{score_text(score, tuned.held_out, tuned.error)}**."
        )
