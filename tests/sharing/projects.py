"""Saving and opening projects, and the Predict page's download, without a browser."""

from streamlit.testing.v1 import AppTest

from knn_explorer.sharing.project import project_writer
from knn_explorer.state.sources import Upload
from knn_explorer.ui.downloads import csv_bytes
from knncore.data.new_rows import read_new_rows
from knncore.predict.files import predict_table
from tests.app.running import checked, new_tab


def person_of(app: AppTest):
    return app.session_state.visitor


def saved(app):
    return project_writer(person_of(app), person_of(app).work)()


def opened(content, app=None):
    """In a new browser, unless a tab is given."""
    app = app or new_tab()
    person_of(app).awaited_project = Upload.of("saved.knn", content)
    return checked(app.switch_page("pages/predict.py").run())


def predict_download(app, rows):
    work = person_of(app).work
    fitted = work.drawn_validation.fit(work.model, work.data)
    table = read_new_rows(rows, work.data.schema, work.data.target)
    return csv_bytes(predict_table(fitted, table).table(), table)
