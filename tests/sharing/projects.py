"""Saving and opening projects, and the Predict page's download, without a browser."""

from streamlit.testing.v1 import AppTest

from knn_explorer.sharing.project import project_writer
from knn_explorer.state.sources import Upload
from knn_explorer.ui.downloads import csv_bytes
from knncore.studies.prediction.fitted import fit_dataset
from knncore.studies.prediction.many_rows import predict_table
from knncore.studies.prediction.new_files import read_new_rows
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
    fitted = fit_dataset(work.model_any_k, work.data, work.drawn_validation)
    table = read_new_rows(rows, "new.csv", work.data)
    return csv_bytes(predict_table(fitted, table, work.data, work.settings.k).table(), table)
