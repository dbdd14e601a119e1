"""When something fails, the visitor sees no traceback and the log gets no message."""

import logging
import secrets
from typing import Any

import streamlit as st

from knn_explorer.jobs.worker import without_message
from knn_explorer.ui.text import md
from knncore import KNNError

log = logging.getLogger("knn_explorer")


def show_error(error: Exception) -> bool:
    """A refusal as it is, and anything else as an ID that matches a log entry."""
    if isinstance(error, KNNError):
        st.error(md(error), icon=":material/block:")
        return True
    error_id = secrets.token_hex(4)
    log.error("Unexpected error %s: %s", error_id, without_message(error))
    st.error(
        f"Something went wrong here. Your data and settings are kept. Error ID: `{error_id}`",
        icon=":material/error:",
    )
    return True


def keep_messages_out_of_the_log() -> None:
    """Drop the message of every exception that is logged, since it may quote a user's cells.

    Streamlit itself logs those of dialogs, fragments, callbacks and downloads.
    """
    make_record = logging.getLogRecordFactory()

    def redacted(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if record.exc_info and (error := record.exc_info[1]) is not None:
            record.exc_info, record.exc_text = None, without_message(error)
        record.msg = _type_if_error(record.msg)
        if isinstance(record.args, tuple):
            record.args = tuple(map(_type_if_error, record.args))
        return record

    logging.setLogRecordFactory(redacted)


def _type_if_error(value: object) -> object:
    return type(value).__name__ if isinstance(value, BaseException) else value
