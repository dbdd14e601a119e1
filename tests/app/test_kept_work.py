"""What a person brought or made stays, through other tables, other tabs and the tour."""

from knn_explorer.state.settings import DEFAULTS, UPLOAD
from knn_explorer.ui.layout import page_script
from knncore.studies.boundary import Edit
from tests.app.running import checked, new_tab, receive, run_page, words
from tests.app.tables import AWKWARD

TABLE = AWKWARD["20 rows"]
CONTENT = TABLE.to_csv(index=False).encode()
OTHER = AWKWARD["one feature"].to_csv(index=False).encode()
POINTS = (Edit("add", value=1, spot=(0.5, 0.5)),)


def person(app):
    return app.session_state.visitor


def listed(app):
    return [name for name in app.selectbox("setting-data").options if "(your file)" in name]


def pick(app, label):
    box = app.selectbox("setting-data")
    files = {f"{UPLOAD}:{f}": each.name for f, each in person(app).browser.uploads().items()}
    value = next((option for option, name in files.items() if name == label), label)
    return checked(box.set_value(value).run())


def press(app, label):
    return checked(next(each for each in app.button if each.label.startswith(label)).click().run())


def set_metric(app, metric):
    return checked(app.selectbox("setting-metric").set_value(metric).run())


def add(app, rows):
    person(app).add_rows(person(app).work.source.table.frame[:rows])
    return checked(app.run())


def second_tab(app, page="choose-k", **query):
    tab = new_tab(person(app).browser)
    del tab.session_state["address"]
    tab.switch_page(page_script(page))
    tab.query_params.update(query)
    return checked(tab.run())


def test_each_table_keeps_its_own_added_rows():
    app = add(run_page("choose-k", TABLE), 3)
    assert "on 151 rows" in words(add(pick(app, "iris"), 1))
    assert "on 23 rows" in words(pick(app, "table.csv"))
    assert "on 151 rows" in words(pick(app, "iris"))


def test_the_same_file_uploaded_again_has_its_settings_and_is_listed_once():
    app = set_metric(run_page("choose-k", TABLE), "manhattan")
    assert person(receive(app, OTHER, "other.csv")).work.settings.metric == "euclidean"
    assert person(receive(app, CONTENT, "table.csv")).work.settings.metric == "manhattan"
    assert listed(app) == ["other.csv (your file)", "table.csv (your file)"]


def test_two_files_of_one_name_are_told_apart_and_a_refused_one_is_not_listed():
    app = receive(receive(run_page("choose-k", TABLE), OTHER, "table.csv"), b"", "empty.csv")
    assert listed(app) == ["table.csv #2 (your file)", "table.csv (your file)"]


def test_a_built_in_set_keeps_its_edits():
    app = run_page("choose-k", edits=POINTS)
    assert person(pick(app, "moons")).settings.edits == ()
    assert person(pick(app, "toy")).settings.edits == POINTS


def test_choices_follow_to_a_built_in_set_unless_it_was_given_its_own():
    app = press(run_page("choose-k", data="wine", metric="chebyshev", k=1), "Use K=")
    on_wine = person(app).settings
    on_iris = person(pick(app, "iris")).settings
    assert (on_iris.metric, on_iris.tuned) == ("chebyshev", None)
    set_metric(pick(app, "moons"), "manhattan")
    assert person(pick(app, "iris")).settings.metric == "manhattan"
    assert person(pick(app, "wine")).settings == on_wine


def test_the_tour_neither_shows_nor_changes_ones_work_and_an_upload_made_in_it_stays():
    app = add(run_page("choose-k", edits=POINTS), 2)
    before = person(app).settings
    press(app, "Tour")
    assert (person(app).settings.edits, person(app).added) == ((), None)
    assert person(second_tab(app)).settings == before
    press(receive(app, CONTENT), "Leave")
    assert (person(app).settings, len(person(app).added.rows)) == (before, 2)
    assert listed(app) == ["next.csv (your file)"]


def test_a_new_tab_starts_on_the_last_change_unless_it_comes_by_a_link():
    first = run_page("choose-k", TABLE)
    set_metric(second_tab(first), "manhattan")
    assert person(checked(first.run())).work.settings.metric == "euclidean"
    assert person(second_tab(first)).settings.metric == "manhattan"

    link = dict(first.query_params)
    assert person(second_tab(first, **link)).settings == person(first).settings
    assert person(second_tab(first, v=link["v"])).settings == DEFAULTS


def test_removing_a_file_leaves_the_others_and_another_tab_asks_for_it():
    app = receive(run_page("choose-k", TABLE), OTHER, "other.csv")
    other_tab = second_tab(app)
    press(app, "Remove")
    assert listed(app) == ["table.csv (your file)"] and "on 20 rows" in words(app)
    assert checked(other_tab.run()).title[0].value == "This view needs its file"


def test_forgetting_drops_files_added_rows_and_settings_in_every_tab():
    app = add(pick(set_metric(run_page("choose-k", TABLE), "manhattan"), "iris"), 1)
    other_tab = second_tab(app)
    press(app, "Forget my files")
    assert (listed(app), person(app).settings, person(app).browser.held()) == ([], DEFAULTS, {})
    assert "on 150 rows" in words(checked(other_tab.run()))
    assert person(receive(app, CONTENT)).work.settings.metric == "euclidean"


def test_two_tabs_never_lose_each_others_added_rows():
    first = run_page("predict", TABLE, **{"predict.part": "add"})
    second = second_tab(first, "predict")
    for tab in (first, second, first, second):
        press(tab, "Add row")
    assert len(person(second).added.rows) == 4
    assert len(person(press(first, "Remove the last")).added.rows) == 3
