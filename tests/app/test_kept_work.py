"""What a person brought or made stays, through other tables, other tabs and the tour."""

from knn_explorer.session.settings import AUTO_K, DEFAULTS
from knn_explorer.session.tab import store
from knn_explorer.store.history import entries
from knn_explorer.ui.layout import page_script
from knncore.studies.boundary import Edit
from tests.app.running import (
    add_row,
    asks_for_its_file,
    checked,
    new_tab,
    open_projects,
    press,
    receive,
    rows_scored,
    run_page,
    tab_of,
    with_added,
)
from tests.app.tables import AWKWARD

TABLE = AWKWARD["20 rows"]
CONTENT = TABLE.to_csv(index=False).encode()
OTHER = AWKWARD["one feature"].to_csv(index=False).encode()
POINTS = (Edit("add", value=1, spot=(0.5, 0.5)),)


def listed(app):
    return [name for name in app.selectbox("setting-data").options if "(your file)" in name]


def pick(app, label):
    key = next((each.key for each in tab_of(app).projects() if each.name == label), label)
    return checked(app.selectbox("setting-data").set_value(key).run())


def set_metric(app, metric):
    return checked(app.selectbox("setting-metric").set_value(metric).run())


def add(app, rows):
    return with_added(app, range(rows))


def added(app):
    return len(tab_of(app).work.data.y) - tab_of(app).work.own_rows


def remove(app, label):
    """From My projects, which asks first."""
    before = tab_of(open_projects(app)).projects()
    checked(next(b for b in app.button if b.label == label).click().run())
    assert tab_of(app).projects() == before
    return press(app, "Yes, remove")


def second_tab(app, page="choose-k", **query):
    tab = new_tab(app)
    del tab.session_state["address"]
    tab.switch_page(page_script(page))
    tab.query_params.update(query)
    return checked(tab.run())


def test_each_table_keeps_its_own_added_rows():
    app = add(run_page("choose-k", TABLE), 3)
    assert rows_scored(add(pick(app, "iris"), 1)) == 151
    assert rows_scored(pick(app, "table.csv")) == 23
    assert rows_scored(pick(app, "iris")) == 151


def test_the_same_file_uploaded_again_has_its_settings_and_is_listed_once():
    app = set_metric(run_page("choose-k", TABLE), "manhattan")
    assert tab_of(receive(app, OTHER, "other.csv")).work.settings.metric == "euclidean"
    assert tab_of(receive(app, CONTENT, "table.csv")).work.settings.metric == "manhattan"
    assert listed(app) == ["other.csv (your file)", "table.csv (your file)"]


def test_two_files_of_one_name_are_told_apart_and_a_refused_one_is_not_listed():
    app = receive(receive(run_page("choose-k", TABLE), OTHER, "table.csv"), b"", "empty.csv")
    assert listed(app) == ["table.csv #2 (your file)", "table.csv (your file)"]


def test_a_built_in_set_keeps_its_edits():
    app = run_page("choose-k", edits=POINTS)
    assert tab_of(pick(app, "moons")).settings.edits == ()
    assert tab_of(pick(app, "toy")).settings.edits == POINTS


def test_choices_follow_to_a_built_in_set_unless_it_was_given_its_own():
    app = press(run_page("choose-k", data="wine", metric="chebyshev", k=1), "Use K=")
    on_wine = tab_of(app).settings
    on_iris = tab_of(pick(app, "iris")).settings
    assert on_iris.metric == "chebyshev"
    set_metric(pick(app, "moons"), "manhattan")
    assert tab_of(pick(app, "iris")).settings.metric == "manhattan"
    assert tab_of(pick(app, "wine")).settings == on_wine


def test_the_tour_neither_shows_nor_changes_ones_work_and_leaves_nothing_behind():
    app = add(run_page("choose-k", edits=POINTS), 2)
    before, kept = tab_of(app).settings, entries(store(), tab_of(app).owner)
    press(app, "Tour")
    assert (tab_of(app).settings.edits, added(app)) == ((), 0)
    assert tab_of(second_tab(app)).settings == before
    tab_of(app).update(metric="manhattan")
    press(checked(app.run()), "Leave")
    assert (tab_of(app).settings, added(app)) == (before, 2)
    assert entries(store(), tab_of(app).owner) == kept


def test_every_tab_shows_the_last_change_and_a_link_is_a_step_to_undo():
    first = run_page("choose-k", TABLE)
    link = dict(first.query_params)
    set_metric(second_tab(first), "manhattan")
    assert tab_of(second_tab(first)).settings.metric == "manhattan"
    assert tab_of(checked(first.run())).settings.metric == "manhattan"

    by_link = second_tab(first, **link)
    assert tab_of(by_link).work.settings.metric == "euclidean"
    assert tab_of(press(by_link, "Undo")).settings.metric == "manhattan"
    assert tab_of(second_tab(first, v=link["v"])).settings == DEFAULTS


def test_each_tab_keeps_its_own_part_of_a_page_and_that_is_no_step():
    first = run_page("evaluate", TABLE, k=AUTO_K)
    second = second_tab(first, "evaluate")
    checked(second.segmented_control("setting-evaluate.part").set_value("mistakes").run())
    assert checked(first.run()).segmented_control("setting-evaluate.part").value == "scores"
    assert second.button("undo").disabled


def test_removing_a_file_leaves_the_others_and_another_tab_asks_for_it():
    app = receive(run_page("choose-k", TABLE), OTHER, "other.csv")
    other_tab = second_tab(app)
    remove(app, "Remove")
    assert listed(app) == ["table.csv (your file)"] and rows_scored(app) == 20
    assert asks_for_its_file(checked(other_tab.run()))


def test_removing_all_drops_files_added_rows_and_settings_in_every_tab():
    app = add(pick(set_metric(run_page("choose-k", TABLE), "manhattan"), "iris"), 1)
    other_tab = second_tab(app)
    remove(app, "Remove all")
    assert (listed(app), tab_of(app).settings) == ([], DEFAULTS)
    assert entries(store(), tab_of(app).owner) == []
    assert rows_scored(checked(other_tab.run())) == 150
    assert tab_of(receive(app, CONTENT)).work.settings.metric == "euclidean"


def test_two_tabs_never_lose_each_others_added_rows():
    first = run_page("predict", TABLE, **{"predict.part": "add"})
    second = second_tab(first, "predict")
    for tab in (first, second, first, second):
        add_row(tab)
    assert added(second) == 4
    assert added(press(first, "Remove the last")) == 3
