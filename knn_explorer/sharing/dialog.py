"""The Share dialog: the team, the project, the link, the settings, the script and the report."""

from pathlib import PurePath
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.calls import result_of
from knn_explorer.session.project import File
from knn_explorer.session.session import Session
from knn_explorer.session.stored import from_file, to_file, to_link
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.project import project_name, saving
from knn_explorer.sharing.report import report
from knn_explorer.sharing.script import script
from knn_explorer.sharing.team import team_section
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.jobs import unblocked
from knn_explorer.ui.layout import close_dialog
from knn_explorer.ui.text import joined
from knn_explorer.ui.uploader import project_picker
from knncore import KNNError
from knncore.data.wording import counted

_LONGEST_SAFE_LINK = 8_000
_BYTES = "application/octet-stream"
_SAVING, _REPORT = "share.saving", "share.report"
# The button's code may reach the browser later than this script.
_PRESS_DOWNLOAD = """<script>(function press(tries) {
  const button = document.querySelector(".st-key-download-project button");
  if (button) button.click(); else if (tries) setTimeout(press, 100, tries - 1);
})(100)</script>"""


@st.dialog("Save or share", width="medium", on_dismiss=close_dialog)
def share_dialog() -> None:
    tab, progress = session(), st.empty()
    if tab.awaited or tab.awaited_project or (tab.notices and st.session_state.pop("loaded", 0)):
        # The page behind the dialog shows the outcome, a refusal too.
        close_dialog()
        st.rerun()
    work = tab.work
    with st.container(), unblocked(progress):
        team_section(tab, work)
    project = st.container()

    link = to_link(work.project.settings, work.source.columns, work.own_picks)
    query = urlencode(link, safe=":,")
    st.code(f"{st.context.url}?{query}", language=None)
    about_link = "This view's link, which is also in the address bar."
    if (table := work.project.table) is not None:
        about_link += " It holds none of your data."
    if work.loader.batches:
        about_link += " Rows that you added are not in it."
    if len(query) > _LONGEST_SAFE_LINK:
        about_link += " It is so long that it may not open, so save the settings instead."
    st.caption(about_link)

    with st.container(horizontal=True):
        if table is not None:
            name = PurePath(table.name).name
            st.download_button("Download the table", table.content, name, _BYTES, on_click="ignore")
        settings = to_file(work.project.settings, work.own_picks)
        st.download_button("Save settings", settings, "knn-settings.json", "application/json")
        with unblocked(progress):
            st.download_button("Python script", script(work), "knn_model.py", "text/x-python")
    project_picker("Open a project or saved settings", "settings-file", _load, type=["knn", "json"])

    st.markdown("**Report:** one HTML file that opens offline.")
    with_rows = st.toggle("Include rows: a preview, and charts that draw a point for each row")
    with project:
        _project(tab, work, progress)
    with unblocked(progress):
        _report(tab, work, with_rows)


def _project(tab: Session, work: Workspace, progress: DeltaGenerator) -> None:
    command = ", or give it to `knn-explorer predict`" if work.data.has_target else ""
    parts = ["the settings", "the fitted model"]
    for things, noun in ((work.project.files, "other file"), (work.project.runs, "saved run")):
        parts += [counted(len(things), noun)] if things else []
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        button = st.container(width="content").empty()
        st.caption(
            f"**It holds all {len(work.data.table.frame):,} rows of the table**, with "
            f"{joined(parts)}. Upload it to go on{command}.",
            width="stretch",
        )
    request = saving(work)

    def start() -> None:
        if (earlier := tab.pool.find(request)) is not None and earlier.status.state != "finished":
            earlier.discard()
        tab.drafts[_SAVING] = request.key

    is_asked = tab.drafts.get(_SAVING) == request.key
    job = tab.pool.submit(request) if is_asked else tab.pool.find(request)
    if job is None or job.status.state != "finished":
        is_under_way = job is not None and not job.has_ended
        button.button("Save project", type="primary", on_click=start, disabled=is_under_way)
    if job is not None:
        with unblocked(progress):
            try:
                content = result_of(job)
            except KNNError as error:
                show_error(error)
                return
            look: dict[str, Any] = {
                "key": "download-project",
                "on_click": "ignore",
                "type": "primary",
            }
            button.download_button(
                "Save project", lambda: content, project_name(work), _BYTES, **look
            )
            if tab.drafts.pop(_SAVING, None):
                st.html(_PRESS_DOWNLOAD, unsafe_allow_javascript=True)


def _report(tab: Session, work: Workspace, with_rows: bool) -> None:
    label = "Build the report, revealing rows" if with_rows else "Build the report, without rows"
    key = work.key, work.settings, work.picks, work.project.corrections, with_rows
    with st.container(horizontal=True):
        if st.button(label):
            tab.drafts[_REPORT] = key, None
        beside = st.container(width="content")
    asked, html = tab.drafts.get(_REPORT, (None, None))
    if asked == key:
        tab.drafts[_REPORT] = _, html = key, html or report(work, with_rows)
        name = "knn-report.html"
        beside.download_button("Download the report", html, name, "text/html", on_click="ignore")


def _load(file: File) -> None:
    st.session_state["loaded"] = True
    session().awaited, session().notices = from_file(file.content()), []
