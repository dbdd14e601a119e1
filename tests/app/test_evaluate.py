import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.changes import after_change
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.workspace import class_labels
from knn_explorer.sharing.script import script
from knncore import Dataset
from tests.app.running import (
    checked,
    run_page,
    with_file,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD

RANDOM = np.random.default_rng(0)
LOANS = pd.DataFrame(RANDOM.normal(size=(400, 2)).round(3), columns=["debt", "age"])
LOANS["class"] = np.where(LOANS.debt + RANDOM.normal(size=400) > 1.1, "bad", "good")
FIVE_TO_ONE = ((0, 1, 5.0),)


def turn_to(app, part):
    return words(with_settings(app, **{"evaluate.part": part}))


def give_test_file(app, table):
    return turn_to(with_file(app, "test-file", table, "test.csv"), "file")


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_gets_every_tab_on_folds_and_on_a_file(kind):
    app = run_page("evaluate", AWKWARD[kind])
    assert "on new rows" in words(app)
    assert "This is no test" in give_test_file(app, AWKWARD[kind])
    tab = app.session_state.session
    for source in ("folds", "file"):
        with_settings(app, **{"evaluate.rows": source})
        for part in ["mistakes", "columns"] + [
            "decision",
            "calibration",
        ] * tab.work.is_classification:
            turn_to(app, part)
            assert not app.error and not app.info


def test_the_headline_is_the_sweeps_figure_and_then_the_picks():
    app = run_page("evaluate", LOANS, costs=FIVE_TO_ONE, validation="repeated", k=1)
    work = app.session_state.session.work
    assert f"cost per row {work.score.text(work.sweep().score_at(1))} ±" in words(app)
    checked(app.switch_page("pages/choose_k.py").run())
    checked(next(b for b in app.button if b.label.startswith("Use K=")).click().run())
    figure = work.score.text(work.sweep().expected_score, work.sweep().expected_error)
    assert f"expect cost per row {figure}" in words(app.switch_page("pages/evaluate.py").run())
    assert f"costs {figure} a row" in turn_to(app, "decision")


def test_a_typed_cost_replaces_the_class_weights_and_reaches_the_script():
    app = run_page("evaluate", LOANS, **{"evaluate.part": "decision"})
    assert app.session_state.session.work.model.class_weight == "balanced"
    checked(app.main.number_input[0].set_value(5).run())
    work = app.session_state.session.work
    assert (work.model.costs, work.model.class_weight) == ({("bad", "good"): 5}, None)
    assert "costs={('bad', 'good'): 5.0}" in script(work) and "scoring='cost'" in script(work)
    assert app.sidebar.number_input[0].value == 5
    assert "clearly better than always predicting 'bad'" in words(app)


@pytest.mark.parametrize(
    "page", ["explore", "data", "metrics", "tune", "predict", "bias-variance", "dimensions"]
)
def test_costs_a_threshold_and_a_chosen_class_suit_the_other_pages(page):
    chosen = {"scoring": "f1", "positive_class": 1, "threshold": (0, 0.3)}
    app = run_page(page, LOANS[:120], costs=FIVE_TO_ONE, probe=(0.5, 0), **chosen)
    assert not app.error and app.session_state.session.work.scoring == ("f1", "good")


def test_a_test_files_copies_and_far_rows_are_told_apart():
    new = LOANS[280:].assign(age=lambda rows: rows.age.mask(rows.index >= 390, 50))
    said = give_test_file(
        run_page("evaluate", LOANS[:300]), new.assign(**{"class": new["class"].str.upper()})
    )
    assert "On the 100 new rows" in said and "Another 20 also occur in training" in said
    assert "of its rows (8%) lie far" in said


def test_a_test_file_without_the_target_is_refused_by_name():
    assert "lack the column 'class'" in give_test_file(
        run_page("evaluate", LOANS), LOANS[["debt", "age"]]
    )


def test_positions_of_classes_outlast_added_rows_but_not_a_new_target():
    added = pd.concat([LOANS, LOANS[:1].assign(**{"class": "awful"})], ignore_index=True)
    assert class_labels(Dataset.from_table(added, "class"), 400) == ("bad", "good", "awful")
    priced = DEFAULTS.changed(costs=FIVE_TO_ONE, threshold=(0, 0.2), positive_class=1)
    assert after_change(priced, {"target": "age"}) == DEFAULTS.changed(target="age")
    assert after_change(priced, {"costs": ()}).threshold is None


def test_costs_for_classes_that_the_table_lacks_are_dropped():
    app = run_page("evaluate", data="iris", costs=((0, 7, 2.0), (1, 2, 3.0)), threshold=(0, 0.5))
    settings = app.session_state.session.work.settings
    assert (settings.costs, settings.threshold) == (((1, 2, 3.0),), None)
