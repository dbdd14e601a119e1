"""The Share dialog: the project, the link, the settings file, the script and the report."""

from collections.abc import Hashable
from urllib.parse import urlencode

import streamlit as st

from knn_explorer.sharing.project import project_name, project_writer
from knn_explorer.sharing.report import report
from knn_explorer.sharing.script import script
from knn_explorer.state.items import TabItem
from knn_explorer.state.opening import is_project
from knn_explorer.state.settings import UPLOAD
from knn_explorer.state.sources import Upload
from knn_explorer.state.stored import from_file, to_file, to_link
from knn_explorer.state.visitor import Visitor, visitor, workspace
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.text import joined
from knn_explorer.ui.uploader import picker
from knncore import KNNError
from knncore.data.wording import counted

_LONGEST_SAFE_LINK = 8_000
_REPORT = TabItem[tuple[Hashable, str]]("share.report")
"""The last one built, after all that it depends on."""


@st.dialog("Save or share", width="medium")
def share_dialog() -> None:
    person = visitor()
    if person.work is None or st.session_state.pop("loaded", False):
        st.rerun()
    work = workspace()

    _project(person, work)

    query = urlencode(to_link(person.settings, work.source.columns), safe=":,")
    st.code(f"{st.context.url}?{query}", language=None)
    about_link = "The link is also in the address bar."
    if work.settings.data == UPLOAD:
        about_link += " It holds none of your data: whoever opens it is asked for the same file."
    if person.added is not None:
        about_link += " Rows that you added are in the project and the report only."
    if len(query) > _LONGEST_SAFE_LINK:
        about_link += " It is so long that it may not open, so save the settings instead."
    st.caption(about_link)

    with st.container(horizontal=True):
        settings = to_file(person.settings)
        st.download_button("Save settings", settings, "knn-settings.json", "application/json")
        st.download_button("Python script", script(work), "knn_model.py", "text/x-python")
    picker("Open a project or saved settings", "settings-file", _load, type=["knn", "json"])

    st.markdown("**Report:** one HTML file that opens offline.")
    with_rows = st.toggle("Include rows: a preview, and charts that draw a point for each row")
    label = "Build the report, revealing rows" if with_rows else "Build the report, without rows"
    key = work.key, work.settings, with_rows
    with st.container(horizontal=True):
        is_asked = st.button(label)
        beside = st.container(width="content")
    if is_asked:
        _REPORT.set((key, report(work, with_rows)))
    if (built := _REPORT.get()) is not None and built[0] == key:
        beside.download_button(
            "Download the report", built[1], "knn-report.html", "text/html", on_click="ignore"
        )


def _project(person: Visitor, work: Workspace) -> None:
    try:
        write = project_writer(person, work)
    except KNNError as error:
        show_error(error)
        return
    command = ", or give it to `knn-explorer predict`" if work.data.has_target else ""
    parts = ["the settings", "the fitted model"]
    if runs := person.table.runs.all:
        parts.append(counted(len(runs), "saved run"))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        name, kind = project_name(work), "application/octet-stream"
        st.download_button("Save project", write, name, kind, type="primary", on_click="ignore")
        st.caption(
            f"**It holds all {len(work.data.table.frame):,} rows of the table**, with "
            f"{joined(parts)}. Upload it to go on{command}.",
            width="stretch",
        )


def _load(name: str, content: bytes) -> None:
    # The page behind the dialog shows the outcome, a refusal too.
    st.session_state["loaded"] = True
    person = visitor()
    if is_project(name, content):
        person.awaited_project = Upload.of(name, content)
    else:
        person.awaited, person.notices = from_file(content), []
