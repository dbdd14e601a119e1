"""A file picker that hands each file over once, and leaves no copy of it with Streamlit."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from knn_explorer.changes import for_other_data
from knn_explorer.settings import UPLOAD
from knn_explorer.sources import Upload
from knn_explorer.visitor import show, visitor


def file_picker(label: str, key: str, receive: Callable[[str, bytes], None], **more: Any) -> None:
    """`receive` is called back with the file's name and content, and the picker then empties."""
    turn = st.session_state.get(f"{key}-turn", 0)

    def picked() -> None:
        file, context = st.session_state[f"{key}-{turn}"], get_script_run_ctx()
        if file is None or context is None:
            return
        st.session_state[f"{key}-turn"] = turn + 1
        # Streamlit would keep every file of a session until that ends.
        files: Any = context.uploaded_file_mgr
        files.remove_file(context.session_id, file.file_id)
        receive(file.name, file.getvalue())

    st.file_uploader(label, key=f"{key}-{turn}", on_change=picked, **more)


def table_picker(label: str, key: str, **more: Any) -> None:
    """Upload a table, to become the data on every page."""
    file_picker(label, key, _open_table, **more)


def _open_table(name: str, content: bytes) -> None:
    person, upload = visitor(), Upload.of(name, content)
    awaited = person.awaited.values.get("file") if person.awaited else None
    if awaited not in (None, upload.fingerprint):
        person.notices = [
            f"“{name}” is not the file that this view was made from: its content differs. "
            "Choose the original, or go on without it."
        ]
        return
    person.receive(upload)
    show(for_other_data(person.settings, UPLOAD, upload.fingerprint))
