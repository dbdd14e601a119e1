"""The overrides for how a file is read."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from knn_explorer.ui.text import md
from knncore import KNNError
from knncore.data import EncodingError, SheetError, Table

_DETECT = "Detect"
_WIDTH = 240
# All that the engine can detect, under the names that Python gives them, and a few more.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (cp1252)",
    "mac-roman": "Western (Mac Roman)",
    "cp1256": "Arabic (cp1256)",
    "iso8859-6": "Arabic (ISO 8859-6)",
    "cp1257": "Baltic (cp1257)",
    "iso8859-4": "Baltic (ISO 8859-4)",
    "iso8859-13": "Baltic (ISO 8859-13)",
    "cp1250": "Central European (cp1250)",
    "iso8859-2": "Central European (ISO 8859-2)",
    "gbk": "Chinese (GBK)",
    "gb18030": "Chinese (GB 18030)",
    "cp950": "Chinese (Big5, cp950)",
    "cp1251": "Cyrillic (cp1251)",
    "koi8-u": "Cyrillic (KOI8)",
    "cp866": "Cyrillic (DOS, cp866)",
    "iso8859-5": "Cyrillic (ISO 8859-5)",
    "cp1253": "Greek (cp1253)",
    "iso8859-7": "Greek (ISO 8859-7)",
    "cp1255": "Hebrew (cp1255)",
    "iso8859-8": "Hebrew (ISO 8859-8)",
    "cp932": "Japanese (Shift JIS, cp932)",
    "euc_jp": "Japanese (EUC-JP)",
    "iso2022_jp": "Japanese (ISO-2022-JP)",
    "cp949": "Korean (cp949)",
    "cp874": "Thai (cp874)",
    "cp1254": "Turkish (cp1254)",
    "cp1258": "Vietnamese (cp1258)",
}
_SEPARATORS = {
    ",": "Comma",
    ";": "Semicolon",
    "\t": "Tab",
    "|": "Vertical bar",
    " ": "Any spaces",
    "  ": "Two or more spaces",
}
_BOXES: dict[str, tuple[str, Mapping[Any, str]]] = {
    "encoding": ("Encoding", ENCODINGS),
    "separator": ("Separator", _SEPARATORS),
    "decimal": ("Decimal mark", {".": "Point: 1.5", ",": "Comma: 1,5"}),
    "header": ("Header row", {True: "Yes", False: "No"}),
    "keep_case": ("Letter case", {True: "Keep: Aa is not aa", False: "Merge: Aa is aa"}),
}
_OF_TEXT = ("encoding", "separator")

Outcome = Table | KNNError
"""What came of reading a file."""
_USUAL_READING = re.compile(
    r"Read the text as .*|Columns are separated by (commas|semicolons|tabs)\.|Unpacked the file .*"
    r"|The column names are on \w+ 1\."
)


def unusual_reading(table: Table) -> list[str]:
    """The notes on how a file was read, but for what most files need. An encoding other than
    Unicode has a picker of its own."""
    return [note for note in table.notes if not _USUAL_READING.fullmatch(note)]


def reading_controls(
    key: str, options: Mapping[str, Any], outcome: Outcome, change: Callable[..., None]
) -> None:
    """A box for each of `options` that could help. `change` gets the one that was changed."""
    names = [name for name in _BOXES if name in options]
    if isinstance(outcome, EncodingError):
        names = ["encoding"]
    elif isinstance(outcome, Table | SheetError) and outcome.sheets:
        names = [name for name in names if name not in _OF_TEXT]
    with st.container(horizontal=True):
        for name in names:
            _box(f"{key}-{name}", name, options[name], change)


def encoding_picker(
    key: str, encoding: str | None, change: Callable[..., None], sample: Sequence[str] = ()
) -> None:
    """That one box, beside a few words as they were read, by which a person can judge it."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _box(f"{key}-encoding", "encoding", encoding, change)
        if sample:
            said = f"It reads **{md(' '.join(sample))}**. If that is garbled, choose another."
            st.markdown(said, width="stretch")


def sheet_picker(key: str, outcome: Outcome, change: Callable[..., None]) -> None:
    """Names the sheet that was read or refused, where there is another to choose."""
    if not isinstance(outcome, Table | SheetError):
        return
    sheets, key = outcome.sheets, f"{key}-sheet"
    if set(sheets) <= {outcome.sheet}:
        return
    st.session_state[key] = outcome.sheet if outcome.sheet in sheets else None
    place = (
        f" {sheets.index(outcome.sheet) + 1} of {len(sheets)}" if outcome.sheet in sheets else ""
    )
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        st.markdown(f"Sheet{place}", width="content")
        st.selectbox(
            "Sheet",
            sheets,
            key=key,
            on_change=lambda: change(sheet=st.session_state[key]),
            label_visibility="collapsed",
            width=220,
        )


def _box(key: str, name: str, value: Any, change: Callable[..., None]) -> None:
    label, choices = _BOXES[name]
    shown = {_DETECT: None} | {text: stored for stored, text in choices.items()}
    if value not in shown.values():
        shown[str(value)] = value
    st.session_state[key] = next(text for text, stored in shown.items() if stored == value)

    def changed() -> None:
        picked = st.session_state[key]
        change(**{name: shown.get(picked, picked)})

    is_open = name in _OF_TEXT
    st.selectbox(
        label, list(shown), key=key, on_change=changed, accept_new_options=is_open, width=_WIDTH
    )
