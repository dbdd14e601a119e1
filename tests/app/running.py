"""The whole app without a browser, on any page and any table."""

from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from knn_explorer.state.changes import for_other_data
from knn_explorer.state.settings import DEFAULTS, UPLOAD
from knn_explorer.state.sources import Upload
from knn_explorer.state.stored import Stored
from knn_explorer.state.visitor import Visitor
from knn_explorer.ui.layout import page_script
from tests.browser.driving import PATIENCE_SECONDS, ROOT

# As under `st.App`. Otherwise AppTest would run a script in pages/ alone, without the frame.
PagesManager.is_pages_directory_enabled = False


def run_page(address, table=None, **settings):
    """`table` is a DataFrame to upload. Pass a page's options as **{"metrics.p": 3}."""
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=PATIENCE_SECONDS)
    person, start = Visitor(), DEFAULTS
    app.session_state["visitor"] = person
    # The first run only makes the pages known, so it is given a view that has nothing to compute.
    person.awaited = Stored({"data": UPLOAD, "file": "absent"})
    app.run()
    person.awaited = None
    if table is not None:
        upload = Upload.of("table.csv", table.to_csv(index=False).encode())
        person.receive(upload)
        start = for_other_data(DEFAULTS, UPLOAD, upload.fingerprint)
    person.settings = start.changed(**settings)
    return checked(app.switch_page(page_script(address)).run())


def checked(app):
    """The app, once it is seen to have met no unexpected error."""
    assert not app.exception
    assert not [error.value for error in app.error if "Error ID" in error.value]
    return app


def words(app):
    """All the page's sentences, without Markdown's escapes."""
    kinds = (app.markdown, app.caption, app.info, app.success, app.warning, app.error)
    text = "\n".join(element.value for kind in kinds for element in kind)
    return text.replace("\\", "").replace("\u2060", "")
