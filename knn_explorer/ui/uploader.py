"""A file picker that hands each file over once, and leaves no copy of it with Streamlit."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from knn_explorer.hosting.config import MB, config
from knn_explorer.state.browsers import browsers
from knn_explorer.state.loading import FILE_GROWTH
from knn_explorer.state.opening import is_project
from knn_explorer.state.sources import Upload
from knn_explorer.state.visitor import visitor
from knn_explorer.ui.layout import ask_for_page
from knncore import KNNError


def file_picker(label: str, key: str, receive: Callable[[str, bytes], None], **more: Any) -> None:
    """Upload a file that a page reads, if there is room. `receive` gets its name and content."""

    def within_budget(name: str, content: bytes) -> None:
        browsers.require({id(content): FILE_GROWTH * len(content)})
        receive(name, content)

    picker(label, key, within_budget, **more)


def picker(label: str, key: str, receive: Callable[[str, bytes], None], **more: Any) -> None:
    turn = st.session_state.get(f"{key}-turn", 0)

    def picked() -> None:
        file, context = st.session_state[f"{key}-{turn}"], get_script_run_ctx()
        # If the run that took the file was cut short, the next one reports it again, as deleted.
        if not isinstance(file, UploadedFile) or context is None:
            return
        st.session_state[f"{key}-turn"] = turn + 1
        # Streamlit would keep every file of a session until that ends.
        files: Any = context.uploaded_file_mgr
        files.remove_file(context.session_id, file.file_id)
        try:
            receive(file.name, file.getvalue())
        except KNNError as error:
            visitor().notices = [str(error)]

    more.setdefault("max_upload_size", config().max_file_bytes // MB)
    st.file_uploader(label, key=f"{key}-{turn}", on_change=picked, **more)


def table_picker(label: str, key: str, **more: Any) -> None:
    """Upload a table or a project, to become the data on every page."""
    picker(label, key, _open_table, **more)


def _open_table(name: str, content: bytes) -> None:
    if is_project(name, content):
        visitor().awaited_project = Upload.of(name, content)
        return
    person, upload = visitor(), Upload.of(name, content)
    awaited = person.awaited.values.get("file") if person.awaited else None
    if awaited not in (None, upload.fingerprint):
        raise KNNError(
            f"“{name}” is not the file that this view was made from: its content differs. "
            "Choose the original, or go on without it."
        )
    is_asked_for = person.awaited is not None or person.tour_tables is not None
    person.receive(upload)
    if not is_asked_for:
        person.settings = person.settings.changed(**{"data.part": None})
        ask_for_page("data")
