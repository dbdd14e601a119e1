"""What a visitor sees when something fails. It is never a traceback."""

import logging
import secrets
import traceback

import streamlit as st

from knn_explorer.ui.text import md
from knncore import KNNError

log = logging.getLogger("knn_explorer")


def show_error(error: Exception) -> bool:
    """A refusal as it is, and anything else as an ID that matches a log entry."""
    if isinstance(error, KNNError):
        st.error(md(error), icon=":material/block:")
        return True
    error_id = secrets.token_hex(4)
    # The message is left out, because a library's may quote cells of an upload.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("Unexpected error %s: %s\n%s", error_id, type(error).__name__, frames)
    st.error(
        f"Something went wrong here. Your data and settings are kept. Error ID: `{error_id}`",
        icon=":material/error:",
    )
    return True
