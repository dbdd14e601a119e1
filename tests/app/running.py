"""The whole app without a browser, on any page and any table."""

from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from knn_explorer.state.settings import UPLOAD
from knn_explorer.state.sources import Upload
from knn_explorer.state.stored import Stored
from knn_explorer.state.visitor import Visitor
from knn_explorer.ui.layout import page_script
from tests.browser.driving import PATIENCE_SECONDS, ROOT

# As under `st.App`. Otherwise AppTest would run a script in pages/ alone, without the frame.
PagesManager.is_pages_directory_enabled = False


def run_page(address, table=None, **settings):
    """`table` is a DataFrame to upload. Pass a page's options as **{"metrics.p": 3}."""
    app = new_tab()
    person = app.session_state.visitor
    if table is not None:
        person.receive(Upload.of("table.csv", table.to_csv(index=False).encode()))
    person.settings = person.settings.changed(**settings)
    return checked(app.switch_page(page_script(address)).run())


def new_tab(browser=None):
    """A tab that has yet to open a page, in a browser of its own unless one is given."""
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=PATIENCE_SECONDS)
    app.session_state["visitor"] = person = Visitor(browser)
    # The first run only makes the pages known, so it is given a view that has nothing to compute.
    person.awaited = Stored({"data": UPLOAD, "file": "absent"})
    app.run()
    person.awaited = None
    return app


def receive(app, content, name="next.csv"):
    """Upload a table."""
    app.session_state.visitor.receive(Upload.of(name, content))
    return checked(app.run())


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
