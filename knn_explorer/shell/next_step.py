"""The link that ends each page. Data's summary picks its own, from the score."""

import streamlit as st

from knn_explorer.sharing.dialog import share_dialog
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.layout import next_page

_NEXT = {
    "explore": ("choose-k", "find the best K"),
    "choose-k": ("metrics", "see whether another distance does better"),
    "metrics": ("tune", "let Tune search for the whole model"),
    "tune": ("evaluate", "look at the mistakes, and decide"),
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
        if st.button(label, "next-step", type="tertiary", icon=":material/arrow_forward:"):
            share_dialog()
