"""The choice between words and meaning, with the download and the embedding that meaning needs."""

import streamlit as st

from knn_explorer.config import config
from knn_explorer.session.calls import Unfinished, result_of
from knn_explorer.session.tab import update
from knn_explorer.session.texts import embed
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.jobs import PATIENCE_SECONDS, follow, wait
from knn_explorer.ui.shared_words import compared_by
from knn_explorer.ui.text import md
from knncore import KNNError
from knncore.space.text import model_files


def text_picker(work: Workspace) -> None:
    # Names go by their spelling whatever is chosen, so a table with no other text has no choice.
    has_choice = work.settings.text != "words" or "words" in compared_by(work)
    with st.container():
        if work.start.has_text and has_choice:
            about = (
                "Words finds texts that use the same words. Meaning also finds those that say the "
                "same in other words, by a language model that runs on this server. Spelling "
                "finds names and codes that differ by a few letters."
            )
            controls.segments("text", "Compare texts by", labels.TEXTS, width="stretch", help=about)


def prepare_meaning(work: Workspace) -> None:
    """Before any study: embed the table's texts, or say what is needed for that."""
    if work.settings_any_k.text == "meaning":
        _embed(work)
    elif work.project.settings.text == "meaning" and work.start.has_text:
        _offer_the_model()


def _embed(work: Workspace) -> None:
    job = work.submit("Embedding the texts", embed, work.data)
    if wait(job, PATIENCE_SECONDS / 2):
        result_of(job)
        return

    def stop() -> None:
        job.discard()
        update(text="words")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Embedding the texts of {len(work.data.X):,} rows. Each is done only once.")
        st.button("Stop", icon=":material/stop:", on_click=stop)
    follow(job, can_stop=False)
    raise Unfinished(job, is_followed=True)


def _offer_the_model() -> None:
    is_installed, size = model_files.is_installed(), model_files.DEFAULT_BYTES
    # Another model's size isn't known without asking the Hub, so that download is the host's.
    can_download = is_installed and model_files.model_name() == model_files.DEFAULT_MODEL
    if config().is_in_image:
        can_download = False
        needed = (
            "a language model that this server lacks. Its host can add it by building the image "
            "again, with `KNN_WITH_TEXT=yes` in `.env`, or `--build-arg WITH_TEXT=yes`"
        )
    elif can_download:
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
