"""Failures in a small app that has the real one's configuration, start-up and error handler."""

import shutil

from playwright.sync_api import expect

from tests.browser.driving import ROOT, serving

APP = """
import pandas as pd
import streamlit as st

from knn_explorer.shell import startup
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.text import md

CELL = "a private cell"
startup.warm_kernels = lambda: None

def fail():
    raise ValueError(CELL) from KeyError(CELL)

@st.fragment
def fragment():
    if st.button("Fragment"):
        fail()

def main():
    st.markdown(md("age >= 65 -- a <- b -> c <-> d <= e ~= f"))
    st.dataframe(pd.DataFrame({"mixed": [1, CELL]}))
    st.download_button("Download", fail, on_click="ignore")
    st.button("Callback", on_click=fail)
    fragment()
    if st.button("Dialog"):
        st.dialog("Failing")(fail)()

app = st.App(main, lifespan=startup.lifespan, on_script_error=show_error)
"""


def test_a_users_text_is_shown_as_typed_and_never_logged(page, tmp_path):
    (tmp_path / "app.py").write_text(APP)
    shutil.copytree(ROOT / ".streamlit", tmp_path / ".streamlit")
    log, error_ids = tmp_path / "log", []
    with (
        log.open("w") as file,
        serving(cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, log=file) as (url, _),
    ):
        page.goto(url)
        shown = page.get_by_text("age").inner_text()
        assert shown.replace("\u2060", "") == "age >= 65 -- a <- b -> c <-> d <= e ~= f"
        page.get_by_role("button", name="Download", exact=True).click()
        expect(page.get_by_text("Failed to generate")).to_be_visible()
        for place in ("Callback", "Fragment", "Dialog"):
            page.goto(url)
            page.get_by_role("button", name=place).click()
            error_ids.append(page.get_by_role("alert").locator("code").inner_text())
    logged = log.read_text()
    assert all(error_id in logged for error_id in error_ids)
    assert "ValueError" in logged
    assert "private cell" not in logged
