"""The frame around every page: the menu, the sidebar, the notices and the error guard."""

from collections.abc import Mapping
from importlib.resources import files

import streamlit as st

from knn_explorer.sharing.dialog import share_dialog
from knn_explorer.shell import history, restore, tour
from knn_explorer.shell.next_step import link_onward
from knn_explorer.shell.no_target import run_or_offer_target, similar_rows_instead
from knn_explorer.shell.score_notices import score_notices
from knn_explorer.shell.sidebar import health_warning, sidebar
from knn_explorer.shell.text_picker import prepare_meaning
from knn_explorer.state.reaper import watch_for_release
from knn_explorer.state.visitor import Visitor, update, visitor
from knn_explorer.ui import controls
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.layout import go_to_asked_page, page_script
from knn_explorer.ui.text import md
from knn_explorer.views.data.rescue import next_step, refused_settings

HOME = "explore"
_STYLES = files("knn_explorer.ui") / "styles"


def run(menu: Mapping[str, Mapping[str, str]]) -> None:
    """`menu` has groups of pages, each as its address and its title."""
    # Our own icon, since the browser would fetch a Material one from another host.
    st.set_page_config(page_icon=(_STYLES / "icon.svg").read_text("utf-8"), layout="wide")
    pages = {
        group: [
            st.Page(page_script(address), title=title, url_path=address, default=address == HOME)
            for address, title in titles.items()
        ]
        for group, titles in menu.items()
    }
    history.keep_address()
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · KNN Explorer")
    go_to_asked_page(page.url_path or HOME)
    try:
        _framed(page)
    except Exception as error:  # noqa: BLE001 - whatever it is, no traceback reaches the browser
        show_error(error)


def _framed(page: st.Page) -> None:
    person, address = visitor(), page.url_path or HOME
    person.turn_to(address)
    _style("app")
    # All that comes and goes is in one container, so the page below it keeps its place and state.
    with st.container(key="notices"):
        history.read_address(person, address)
        if not restore.open_awaited(person):
            restore.ask_for_upload(person)
            return
        work = person.open()
        history.write_address(person, work)
        tour.bar()
        _notices(person, address)
        prepare_meaning(person, work)
        has_scores = work.data.has_target and address not in ("speed", "similar")
        add_figures = score_notices(work) if has_scores else None
    if work.settings.present:
        _style("present")
    if work.start.has_text:
        _style("marked_text")
    with st.sidebar:
        _share_and_tour(address)
        about_data = sidebar(person, work, with_k=address != HOME)
        controls.toggle("present", "Presentation size")
        watch_for_release(person)
    if run_or_offer_target(page, work) and not tour.is_on():
        link_onward(address, work)
    if add_figures is not None:
        add_figures()
    with about_data:
        health_warning(work)
    person.turn_to(address)


def _share_and_tour(address: str) -> None:
    with st.container(key="share-and-tour", horizontal=True):
        if st.button("Share", icon=":material/share:", width="stretch"):
            share_dialog()
        st.button(
            "Tour", icon=":material/tour:", width="stretch", on_click=tour.start, args=(address,)
        )


def _style(name: str) -> None:
    st.html(f"<style>{(_STYLES / f'{name}.css').read_text('utf-8')}</style>")


def _notices(person: Visitor, address: str) -> None:
    if person.refusal is not None:
        kept = "The earlier data and settings are kept."
        st.error(f"{md(person.refusal.message)} {kept}", icon=":material/block:")
        if address != "data":
            with st.container(horizontal=True, vertical_alignment="bottom"):
                st.button("Dismiss", on_click=update)
                if (asked := refused_settings(person)) is not None:
                    similar_rows_instead(person, asked)
                    next_step(person, asked)
    if notices := person.all_notices():
        st.warning("  \n".join(map(md, notices[:8])), icon=":material/warning:")
