"""Saving and opening projects, and the Predict page's download, without a browser."""

from knn_explorer.session.calls import result_of
from knn_explorer.session.corrections import corrected
from knn_explorer.session.project import File
from knn_explorer.sharing.project import saving
from knn_explorer.ui.downloads import csv_bytes
from knncore.data.new_rows import read_new_rows
from knncore.predict.files import predict_table
from tests.app.running import checked, new_tab, tab_of


def saved(app):
    return result_of(tab_of(app).pool.submit(saving(tab_of(app).work)))


def opened(content, app=None):
    """In a new browser, unless a tab is given."""
    app = app or new_tab()
    tab_of(app).awaited_project = File.of("saved.knn", content)
    return checked(app.switch_page("pages/predict.py").run())


def predict_download(app, rows):
    work = corrected(tab_of(app).work)
    fitted = work.drawn_validation.fit(work.model, work.data)
    table = read_new_rows(rows, work.data.schema, work.data.target)
    return csv_bytes(predict_table(fitted, table).table(), table)
