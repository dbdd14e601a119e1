"""The choice of a column to predict, or of none."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

NO_TARGET: dict[str, Any] = {"target": None, "task": "similarity"}
"""The change of settings that leaves the data with no target."""
NOTHING = ""
"""Stands for no target among the columns' names, none of which is empty."""


def target_picker(
    key: str, columns: Sequence[str], chosen: str | None, change: Callable[..., None], **more: Any
) -> None:
    """`chosen` is a column, `NOTHING`, or None for an empty box. `change` gets the settings."""

    def changed() -> None:
        name = st.session_state[key]
        change(**(NO_TARGET if name == NOTHING else {"target": name, "task": None}))

    st.session_state[key] = chosen
    st.selectbox(
        "Target",
        [NOTHING, *columns],
        format_func=lambda name: name or "Nothing: find similar rows",
        key=key,
        on_change=changed,
        **more,
    )
