"""The frame around every page: the menu and sidebar, or the stage; notices; the error guard."""

from collections.abc import Callable, Mapping
from importlib.resources import files

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.config import MB, config
from knn_explorer.session.session import Session
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.dialog import share_dialog
from knn_explorer.shell import history, restore, stage, tour
from knn_explorer.shell.canvas import canvas_dialog
from knn_explorer.shell.next_step import link_onward
from knn_explorer.shell.no_target import run_or_offer_target, similar_rows_instead
from knn_explorer.shell.projects import projects_dialog, undo_and_redo
from knn_explorer.shell.sidebar import health_warning, sidebar
from knn_explorer.shell.text_picker import prepare_meaning
from knn_explorer.ui import best_model
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.jobs import follow_rescoring, unblocked, waiting_for_jobs
from knn_explorer.ui.layout import go_to_asked_page, page_script, shown_dialog
from knn_explorer.ui.text import md
from knn_explorer.views.data.rescue import next_step, refused_settings

HOME = "explore"
_STYLES = files("knn_explorer.ui") / "styles"
_SHORTCUTS = (files("knn_explorer.shell") / "web" / "shortcuts.js").read_text("utf-8")
_DIALOGS: dict[str | None, Callable[[], None]] = {
    "share": share_dialog,
    "projects": projects_dialog,
    "canvas": lambda: canvas_dialog(is_continued=False),
    "paint-more": lambda: canvas_dialog(is_continued=True),
}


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
        _style("app", more=f":root {{ --table-limit: '{config().max_file_bytes // MB} MB'; }}")
        progress = st.empty()
        with waiting_for_jobs(progress):
            if (work := _opened(session())) is not None:
                tour.keep_to_its_page(page.url_path or HOME)
                _framed(page, work, progress)
    except Exception as error:  # noqa: BLE001 - whatever it is, no traceback reaches the browser
        show_error(error)


def _opened(tab: Session) -> Workspace | None:
    """Carry out what was asked for. None while a view waits for its upload."""
    history.read_address(tab)
    if not restore.open_awaited(tab):
        restore.ask_for_upload(tab)
        return None
    history.write_address(work := tab.open())
    return work


def _framed(page: st.Page, work: Workspace, progress: DeltaGenerator) -> None:
    tab, address = session(), page.url_path or HOME
    is_staged, sheets = work.project.settings.present, []
    if is_staged:
        sheets.append("stage")
    if work.start.has_text:
        sheets.append("marked_text")
    # Always drawn, since an element that is left out lingers until the run's end.
    _style(*sheets)
    # All that comes and goes is in one container, so the page below it keeps its place and state.
    with st.container(key="notices"):
        with st.container():
            if is_staged:
                stage.bar(work, page.title)
        _notices(tab, address)
        with unblocked(progress) as unfinished:
            prepare_meaning(work)
            work.settings  # noqa: B018 - this finds the best K, if K follows it
            if work.data.has_target and address not in ("data", "tune"):
                best_model.attend(work)
    work.go_on_without_best_k()
    with st.sidebar:
        with st.container():
            about_data = None if is_staged else sidebar(tab, work, address, not unfinished)
        undo_and_redo(tab)
        with st.container(key="unseen"):
            _watch(tab)
            st.html(f"<script>{_SHORTCUTS}</script>", unsafe_allow_javascript=True)
        if (dialog := _DIALOGS.get(shown_dialog())) is not None:
            dialog()
    if not unfinished:
        with unblocked(progress):
            with stage.showing(work):
                has_ended = run_or_offer_target(page, work)
            if has_ended and not is_staged:
                link_onward(address, work)
            if about_data is not None and address != "data":
                with about_data:
                    health_warning(work)
            follow_rescoring(work)
    work.loader.release()


def _style(*names: str, more: str = "") -> None:
    rules = "".join((_STYLES / f"{name}.css").read_text("utf-8") for name in names)
    st.html(f"<style>{rules}{more}</style>")


def _notices(tab: Session, address: str) -> None:
    if tab.refusal is not None:
        kept = "The earlier data and settings are kept."
        st.error(f"{md(tab.refusal.message)} {kept}", icon=":material/block:")
        if address != "data":
            with st.container(horizontal=True, vertical_alignment="bottom"):
                st.button("Dismiss", on_click=update)
                if (asked := refused_settings(tab)) is not None:
                    similar_rows_instead(tab, asked)
                    next_step(tab, asked)
    if notices := tab.all_notices():
        st.warning("  \n".join(map(md, notices[:8])), icon=":material/warning:")


def _watch(tab: Session) -> None:
    """An open page says so when the time limit removes its data.

    A page with a fragment on a timer is also drawn again once its connection is back. Without
    that, the first click after a restart would go to a session that has no controls yet.
    """
    said, limit = tab.all_notices(), config().idle_seconds

    @st.fragment(run_every=3600 if limit is None else min(30, limit))
    def watch() -> None:
        if tab.all_notices() != said:
            st.rerun()

    watch()
