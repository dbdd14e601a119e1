"""The choice between words and meaning, with the download and the embedding that meaning needs."""

from collections.abc import Hashable

import numpy as np
import streamlit as st

from knn_explorer.hosting.jobs import job
from knn_explorer.state.items import TabItem
from knn_explorer.state.visitor import Visitor, update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.text import md
from knncore import KNNError
from knncore.progress import part
from knncore.space.text import model_files
from knncore.space.text.column import strings
from knncore.space.text.model import text_model

# Held here, the vectors count in the memory budget, and no other visitor's work pushes them out.
_VECTORS = TabItem[tuple[Hashable, list[list[np.ndarray]]]]("text.vectors")


def text_picker(work: Workspace) -> None:
    with st.container():
        if work.start.has_text:
            about = (
                "Words finds texts that use the same words. Meaning also finds those that say the "
                "same in other words, by a language model that runs on this server."
            )
            controls.segments("text", "Compare texts by", labels.TEXTS, width="stretch", help=about)


def prepare_meaning(person: Visitor, work: Workspace) -> None:
    """Before any study: embed the table's texts, or say what is needed for that."""
    if work.settings.text == "meaning":
        _embed(work)
    elif person.settings.text == "meaning" and work.start.has_text:
        _offer_the_model()


def _embed(work: Workspace) -> None:
    if (held := _VECTORS.get()) is not None and held[0] == work.key:
        return
    names = [name for name, kind in work.data.kinds.items() if kind == "text"]
    place = st.empty()
    with place.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Embedding the texts of {len(work.data.X):,} rows. Each is done only once.")
        st.button("Stop", icon=":material/stop:", on_click=update, kwargs={"text": "words"})
    with job("Embedding the texts") as progress:
        vectors = [
            text_model().embed(strings(work.data.X[name]), part(progress, step, len(names)))
            for step, name in enumerate(names)
        ]
    _VECTORS.set((work.key, vectors))
    place.empty()


def _offer_the_model() -> None:
    is_installed, size = model_files.is_installed(), model_files.DEFAULT_BYTES
    # Another model's size isn't known without asking the Hub, so that download is the host's.
    can_download = is_installed and model_files.model_name() == model_files.DEFAULT_MODEL
    if can_download:
        needed = (
            f"a language model, {model_files.DEFAULT_MODEL}: one download of "
            f"**{model_files.megabytes(size)}** from Hugging Face. No text leaves this server"
        )
    else:
        steps = [model_files.INSTALL_COMMAND] * (not is_installed) + [model_files.DOWNLOAD_COMMAND]
        commands = " and then ".join(f"`{step}`" for step in steps)
        needed = f"a language model that this server lacks. Its host can get it with {commands}"
    st.info(f"Texts are still compared by words. Meaning needs {needed}.")
    with st.container(horizontal=True):
        label = f"Download {model_files.megabytes(size)}"
        is_asked = can_download and st.button(label, icon=":material/download:", type="primary")
        st.button("Keep to words", on_click=update, kwargs={"text": "words"})
    if is_asked:
        try:
            with st.spinner("Downloading the model", show_time=True):
                model_files.download()
        except KNNError as error:
            st.error(md(error))
        else:
            st.rerun()
