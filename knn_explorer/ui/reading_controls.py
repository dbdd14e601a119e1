"""The overrides for how a file is read."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from knncore.data import Table

_DETECT = "Detect"
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "mac_roman": "Mac Roman",
    "shift_jis": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB 18030)",
    "big5": "Chinese (Big5)",
    "cp949": "Korean (cp949)",
}
_SEPARATORS = {
    ",": "Comma",
    ";": "Semicolon",
    "\t": "Tab",
    "|": "Vertical bar",
    " ": "Any spaces",
    "  ": "Two or more spaces",
}


def reading_controls(
    key: str, options: Mapping[str, Any], table: Table | None, change: Callable[..., None]
) -> None:
    """`table` is None for a file that didn't read. `change` gets the option that was changed."""
    sheets = {name: name for name in table.sheets} if table else {}
    boxes: dict[str, tuple[str, Mapping[Any, str]]] = {
        "sheet": ("Sheet", sheets),
        "encoding": ("Encoding", _ENCODINGS),
        "separator": ("Separator", _SEPARATORS),
        "decimal": ("Decimal mark", {".": "Point: 1.5", ",": "Comma: 1,5"}),
        "header": ("Header row", {True: "Yes", False: "No"}),
    }
    hidden = () if table is None else ("encoding", "separator") if sheets else ("sheet",)
    with st.container(horizontal=True):
        for name, (label, choices) in boxes.items():
            if name not in hidden:
                is_open = name in ("encoding", "separator") or not choices
                _box(f"{key}-{name}", name, label, choices, options.get(name), is_open, change)


def _box(
    key: str,
    name: str,
    label: str,
    choices: Mapping[Any, str],
    value: Any,
    is_open: bool,
    change: Callable[..., None],
) -> None:
    shown = {_DETECT: None} | {text: stored for stored, text in choices.items()}
    if value not in shown.values():
        shown[str(value)] = value
    st.session_state[key] = next(text for text, stored in shown.items() if stored == value)

    def changed() -> None:
        picked = st.session_state[key]
        change(**{name: shown.get(picked, picked)})

    st.selectbox(label, list(shown), key=key, on_change=changed, accept_new_options=is_open)
