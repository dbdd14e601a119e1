"""File pickers that hand each file over once, and leave no copy of it with Streamlit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from knn_explorer.config import MB, config
from knn_explorer.session.project import File
from knn_explorer.session.tab import session
from knn_explorer.ui.layout import ask_for_page
from knncore import KNNError
from knncore.predict.archive import is_knn_file


def file_picker(label: str, key: str, receive: Callable[[File], None], **more: Any) -> None:
    """`receive` gets the file, with the browser's locale to help detect its encoding."""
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
        reading = {"locale": session().locale}
        try:
            receive(replace(File.of(file.name, file.getvalue()), reading=reading))
        except KNNError as error:
            session().notices = [str(error)]

    more.setdefault("max_upload_size", config().max_file_bytes // MB)
    st.file_uploader(label, key=f"{key}-{turn}", on_change=picked, **more)


def table_picker(label: str, key: str, **more: Any) -> None:
    """Upload a table or a project, to become the data on every page."""
    project_picker(label, key, _open_table, **more)


def project_picker(label: str, key: str, receive: Callable[[File], None], **more: Any) -> None:
    """As `file_picker`, but a `.knn` file is opened instead.

    A project holds its rows more than once, so it may be larger than any table.
    """

    def sorted_out(file: File) -> None:
        # The name counts too, so that a file damaged at its start is refused as a project.
        if is_knn_file(file.content()) or file.name.lower().endswith(".knn"):
            session().awaited_project = file
        else:
            receive(file)

    with st.container(key=f"takes-projects-{key}"):
        file_picker(label, key, sorted_out, max_upload_size=None, **more)


def _open_table(file: File) -> None:
    tab = session()
    if tab.awaited is None:
        tab.receive(file)
        ask_for_page("data")
    elif tab.awaited.values.get("file") == file.fingerprint:
        tab.keep_table(file)
    else:
        raise KNNError(
            f"“{file.name}” is not the file that this view was made from: its content differs. "
            "Choose the original, or go on without it."
        )
