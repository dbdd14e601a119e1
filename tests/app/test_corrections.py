"""Corrections reach the model that predicts, last, and flatter no score."""

import sys
from functools import partial
from runpy import run_path

import pytest

from knn_explorer.session.corrections import (
    corrected,
    corrected_cells,
    corrections,
    with_corrections,
)
from knn_explorer.session.tables import without_last_row
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.score_sentences import expectation
from knncore import Dataset, headline, load_model
from tests.app.running import (
    checked,
    new_tab,
    press,
    run_page,
    tab_of,
    with_added,
    with_settings,
    words,
)
from tests.app.test_evaluate import LOANS, figures
from tests.sharing.projects import opened, predict_download, saved
from tests.sharing.test_script import run_script

TABLE = LOANS[:120]
MISTAKES = {"evaluate.part": "mistakes"}


def correct(app, targets):
    tab = tab_of(app)
    tab.act("correcting", partial(with_corrections, tab.work, targets))
    return checked(app.run())


def mistakes_of(app):
    rows = tab_of(app).work.held_out().rows
    return rows.predicted[rows.actual != rows.predicted].to_dict()


@pytest.mark.parametrize("page", ["data", "choose-k", "metrics", "tune", "evaluate"])
def test_no_page_promises_more_once_every_mistake_is_relabelled_or_dropped(page):
    app = run_page(
        page, TABLE.assign(**{"class": ["bad", "good", "good"] * 40}), scoring="accuracy"
    )
    work, before, wrong = tab_of(app).work, figures(words(app)), mistakes_of(app)
    assert before
    for targets in (wrong, dict.fromkeys(wrong)):
        assert figures(words(correct(app, targets))) == before
        assert expectation(tab_of(app).work) != expectation(work)
        mended = corrected(tab_of(app).work)
        assert mended.headline().value == work.headline().value
        afresh = Dataset.from_table(mended.data.X.assign(y=mended.data.y), "y")
        assert headline(work.model, afresh, None, work.scoring).value > work.headline().value + 0.05


def test_a_row_is_corrected_dropped_and_restored_from_mistakes_and_each_step_undoes():
    app = run_page("evaluate", TABLE, **MISTAKES)
    first = app.dataframe[0].value.iloc[0]
    row, work = first.Row - 1, tab_of(app).work
    checked(app.main.selectbox[0].set_value(work.classes.index(first.Predicted)).run())
    assert corrections(tab_of(app).work) == {row: first.Predicted}
    checked(app.main.selectbox[0].set_value(len(work.classes)).run())
    assert corrections(tab_of(app).work) == {row: None}
    checked(app.main.selectbox[0].set_value(work.classes.index(first.Actual)).run())
    assert tab_of(app).work.project.corrections == ()
    assert corrections(tab_of(press(press(app, "Undo"), "Undo")).work) == {row: first.Predicted}
    assert app.main.selectbox[0].value == work.classes.index(first.Predicted)

    again = checked(new_tab(app).switch_page("pages/evaluate.py").run())
    assert corrections(tab_of(again).work) == {row: first.Predicted}
    assert corrections(tab_of(with_settings(app, target="age")).work) == {}
    with_settings(app, target=None)
    assert corrections(tab_of(press(app, "Remove all")).work) == {}


def test_a_value_is_typed_over_dropped_and_restored():
    app = run_page("evaluate", TABLE, target="age", **MISTAKES)
    row = app.dataframe[0].value.Row[0] - 1
    checked(app.main.number_input[0].set_value(0.25).run())
    assert corrected(tab_of(app).work).data.y[row] == 0.25
    assert row not in corrected(tab_of(press(app, "Drop the row")).work).data.y
    assert tab_of(press(app, "As it came")).work.project.corrections == ()
    assert app.main.number_input[0].value == TABLE.age[row]


def test_corrections_reach_predict_the_project_file_and_the_script(tmp_path, monkeypatch):
    app = run_page("evaluate", TABLE, k=1, class_weight="none")
    other = {"bad": "good", "good": "bad"}[TABLE["class"][2]]
    targets, rows = {0: None, 2: other}, TABLE[:5].to_csv(index=False).encode()
    work = tab_of(correct(app, targets)).work
    content = saved(app)
    assert load_model(content).predict(TABLE[2:3][["debt", "age"]]) == [other]

    elsewhere = opened(content)
    assert corrections(tab_of(elsewhere).work) == targets and not tab_of(elsewhere).notices
    run_script(work, tmp_path, monkeypatch)
    (tmp_path / "new.csv").write_bytes(rows)
    sys.argv += ["table.csv", "new.csv"]
    assert len(run_path("score.py")["model"].trained_.training) == 119
    assert (tmp_path / "predictions.csv").read_bytes() == predict_download(app, rows)


def test_predict_shows_the_corrected_neighbours():
    app = run_page("predict", TABLE)

    def neighbours():
        return next(each.value for each in app.dataframe if "class" in each.value).set_index("Row")

    before = neighbours()["class"]
    (first, second), other = before.index[:2], {"bad": "good", "good": "bad"}[before.iloc[1]]
    correct(app, {first - 1: None, second - 1: other})
    assert first not in neighbours().index and neighbours()["class"][second] == other


@pytest.mark.parametrize(
    ("target", "targets", "lines"),
    [
        ("sold", {0: False, 1: None}, {1: "007;1,50;19,90;FALSE", 2: None}),
        ("price", {0: 21.5, 1: None}, {1: "007;1,50;21,5;TRUE", 2: None}),
    ],
)
def test_the_corrected_table_has_every_other_cell_as_it_came(target, targets, lines):
    came = ["code;size;price;sold"] + [
        f"{7 + at:03};{1 + at},50;{19 + at},90;{'FALSE' if at % 2 else 'TRUE'}" for at in range(30)
    ]
    app = run_page("evaluate", "\n".join(came), target=target)
    if target == "sold":
        targets = targets | {0: tab_of(app).work.data.y[1]}
    data = corrected(tab_of(correct(app, targets)).work).data
    written = csv_bytes(corrected_cells(data), data.table).decode("utf-8-sig").splitlines()
    assert written == list(filter(None, (dict(enumerate(came)) | lines).values()))


def test_a_row_added_later_does_not_inherit_the_correction_of_one_that_was_removed():
    app = correct(with_added(run_page("evaluate", TABLE), [0, 1]), {120: None, 121: None})
    tab_of(app).act("removing a row", without_last_row)
    assert corrections(tab_of(with_added(checked(app.run()), [2])).work) == {120: None}


def test_corrections_that_leave_nothing_to_learn_are_refused():
    app = correct(run_page("evaluate", TABLE), dict.fromkeys(TABLE.index, "good"))
    assert "only one class" in tab_of(app).refusal.message
    assert tab_of(app).work.project.corrections == ()
