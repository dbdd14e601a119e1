"""A file that isn't Unicode is read the same by every browser, and by a released link as it was."""

import pandas as pd

from knn_explorer.session.settings import DEFAULTS, UPLOAD, Tuned
from knn_explorer.session.stored import from_file, from_link, to_file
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
    released = DEFAULTS.changed(data=UPLOAD, file=csv_file(RUSSIAN).fingerprint, target=garbled)
    released = released.changed(tuned=Tuned("tune", "accuracy", 0.7, 0.1), scoring="accuracy")
    tab = opening(from_file(to_file(released.stamped()).encode()), RUSSIAN)
    assert (tab.notices, tab.work.data.target, tab.work.picked.held_out) == ([], garbled, 0.7)
    assert tab_of(receive(run_page("data"), RUSSIAN)).work.data.target == "класс"
