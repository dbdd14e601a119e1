"""A file that isn't Unicode is read the same by every browser, and by a released link as it was."""

import pandas as pd

from knn_explorer.session.settings import UPLOAD
from knn_explorer.session.stored import Stored, from_link
from tests.app.running import checked, csv_file, new_tab, receive, run_page, tab_of, words
from tests.app.tables import AWKWARD

TABLE = AWKWARD["20 rows"]
RUSSIAN = TABLE.set_axis(["высота", "ширина", "класс"], axis=1).to_csv(index=False).encode("cp1251")
POLISH = pd.DataFrame({"wysokość": TABLE.a, "miasto": ["Łódź", "Gdańsk"] * 10})


def opening(stored, content):
    tab = tab_of(app := new_tab())
    tab.keep_table(csv_file(content))
    tab.awaited = stored
    return tab_of(checked(app.switch_page("pages/data.py").run()))


def test_the_encoding_that_the_locale_helped_to_find_is_shown_and_travels_with_the_link():
    content, app = POLISH.to_csv(index=False).encode("cp1250"), run_page("data")
    tab_of(app).locale = "pl-PL"
    assert "Łódź" in words(receive(app, content)) and tab_of(app).settings.encoding == "cp1250"
    assert opening(from_link(dict(app.query_params)), content).work.classes == ("Gdańsk", "Łódź")


def test_released_settings_that_name_garbled_columns_open_whole():
    garbled = "класс".encode("cp1251").decode("cp1252")
    released = {"data": UPLOAD, "file": csv_file(RUSSIAN).fingerprint, "target": garbled}
    tab = opening(Stored.of(released, False, 2), RUSSIAN)
    assert (tab.notices, tab.work.data.target) == ([], garbled)
    assert tab_of(receive(run_page("data"), RUSSIAN)).work.data.target == "класс"
