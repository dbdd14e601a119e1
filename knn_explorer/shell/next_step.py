"""The link that ends each page. Data's summary picks its own, from the score."""

from functools import partial

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import next_page, open_dialog

_NEXT = {
    "explore": ("data", "see what to expect, and find the best model"),
    "choose-k": ("metrics", "see whether another distance does better"),
    "metrics": ("predict", "predict new rows"),
    "tune": ("predict", "predict new rows"),
    "evaluate": ("predict", "predict new rows"),
    "similar": ("data", "choose which columns count"),
    "bias-variance": ("dimensions", "see what many columns do to distance"),
    "dimensions": ("speed", "see what they do to the search"),
    "speed": ("explore", "go back to the model"),
}


def link_onward(address: str, work: Workspace) -> None:
    if work.data.has_target:
        steps = _NEXT
    else:
        steps = {page: _NEXT[page] for page in ("similar", "dimensions")}
        steps |= dict.fromkeys(("metrics", "speed"), ("similar", "find similar rows"))
    if address in steps:
        next_page(*steps[address])
    elif address == "predict":
        label = "**Next: hand the model over**"
        share = partial(open_dialog, "share")
        st.button(
            label, "next-step", on_click=share, type="tertiary", icon=":material/arrow_forward:"
        )
