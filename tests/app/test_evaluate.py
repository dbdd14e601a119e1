import re

import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.changes import after_change
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.stored import from_link
from knn_explorer.session.workspace import class_labels
from knn_explorer.sharing.script import script
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.views.evaluate import compute, tables
from knn_explorer.views.evaluate.rows import TEST_FILE
from knn_explorer.views.evaluate.thresholds import Effect, choices
from knncore import Dataset, Pick
from knncore.evaluation.diagnostics import calibration
from tests.app.running import (
    checked,
    component,
    run_page,
    send,
    tab_of,
    with_file,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD

RANDOM = np.random.default_rng(0)
LOANS = pd.DataFrame(RANDOM.normal(size=(400, 2)).round(3), columns=["debt", "age"])
LOANS["class"] = np.where(LOANS.debt + RANDOM.normal(size=400) > 1.1, "bad", "good")
FIVE_TO_ONE = ((0, 1, 5.0),)
WEIGHTS = (("age", 0.2),)


def turn_to(app, part, **options):
    options = {f"evaluate.{name}": value for name, value in options.items()}
    return words(with_settings(app, **{"evaluate.part": part}, **options))


def give_test_file(app, table):
    return turn_to(with_file(app, "test-file", table, "test.csv"), "scores", rows="file")


def file_test(app, table):
    give_test_file(app, table)
    work = tab_of(app).work
    return compute.file_test(compute.from_file(work, TEST_FILE.of(work)).file)


def with_tuning(app, bias=0.05):
    """As if a tuning that flatters by `bias` had chosen WEIGHTS."""
    start = tab_of(app).work.model
    work = tab_of(with_settings(app, feature_weights=WEIGHTS)).work
    pick, score = Pick.of("tuning", start, work.model, work.data), work.headline().score
    work.keep_pick(pick.scored(work.model, work.data, work.settings.splitting(), score, bias, 0.01))
    return checked(app.run())


def figures(text):
    return set(re.findall(r"\d[\d.]*%? ± [\d.]*\d%?", text))


def figure_of(found):
    return found.score.text(found.value, found.error)


def use_threshold(app, step):
    return send(app, "threshold", {"id": component(app, "threshold")[1]["id"], "step": step})


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_gets_every_tab_on_folds_and_on_a_file(kind):
    app = run_page("evaluate", AWKWARD[kind])
    assert expectation(tab_of(app).work) in words(app)
    assert file_test(app, AWKWARD[kind]).estimate is None
    views = [("mistakes", {"by": None}), ("mistakes", {"by": "column"})]
    if tab_of(app).work.is_classification:
        views.append(("decision", {"calibration": True}))
    for source in ("folds", "file"):
        for part, options in views:
            turn_to(app, part, rows=source, **options)
            assert not app.error and not app.info


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("file", {"part": "scores", "rows": "file"}),
        ("columns", {"part": "mistakes", "by": "column"}),
        ("calibration", {"part": "decision", "calibration": True}),
    ],
)
def test_a_link_to_a_merged_tab_opens_where_its_content_went(old, new):
    options = from_link({"v": "2", "evaluate.part": old}).trusted().options
    assert dict(options) == {f"evaluate.{name}": value for name, value in new.items()}


def test_the_best_k_by_the_slider_is_quoted_as_picking_it_is_and_its_own_counts_are_explained():
    app = run_page("evaluate")
    work = tab_of(app).work
    before, sweep = work.headline(), work.sweep()
    found = tab_of(with_settings(app, k=sweep.best_k)).work.headline()
    assert found.own.value > found.value == pytest.approx(sweep.expected_score)
    assert found.value >= before.value and found.explanation
    for part in ("scores", "mistakes", "decision", "runs"):
        said = turn_to(app, part)
        assert figures(said) == (set() if part == "mistakes" else {figure_of(found)})
        assert (found.explanation in said) == (part != "runs")
    assert figures(words(with_settings(app, validation="folds"))) == {figure_of(found)}


def test_a_tuned_headline_outlasts_a_threshold_a_cost_and_a_target_that_are_taken_back():
    app = with_tuning(run_page("evaluate", LOANS, costs=FIVE_TO_ONE, k=25))
    tab, said = tab_of(app), turn_to(app, "decision")
    found = tab.work.headline()
    assert found.reasons[-1] == "tuning" and figures(said) == {figure_of(found)}
    assert figures(words(use_threshold(use_threshold(app, 40), None))) == {figure_of(found)}
    for there, back in (({"costs": ((0, 1, 6.0),)}, {}), ({"target": "age"}, {"target": None})):
        tab.update(**there)
        tab.update(**back)
        tab.update(costs=FIVE_TO_ONE, feature_weights=WEIGHTS)
        assert figures(words(checked(app.run()))) == {figure_of(found)}


def test_a_threshold_promises_the_headline_that_it_then_gets_and_one_rule_has_one_figure():
    app = with_tuning(run_page("evaluate", LOANS, costs=FIVE_TO_ONE, k=25))
    turn_to(app, "decision")
    offered, verdicts = choices(tab_of(app).work), component(app, "threshold")[1]["verdicts"]
    assert offered.steps[offered.nearest].effect is Effect.SAME_ROWS
    assert not any(figures(verdicts[str(offered.nearest + by)]) for by in (-1, 0, 1))
    assert offered.steps[90].effect is Effect.CLEARLY_WORSE
    assert figures(words(use_threshold(app, 90))) == figures(verdicts["90"]) != set()


def test_a_threshold_on_a_tuned_model_with_class_weights_needs_no_new_tuning():
    app = with_tuning(run_page("evaluate", LOANS, k=25, class_weight="balanced"))
    turn_to(app, "decision")
    promised = choices(tab_of(app).work).steps[90].headline
    work = tab_of(use_threshold(app, 90)).work
    assert work.headline().value == promised.value and len(work.picks) == 1


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "f1", "roc_auc"])
def test_an_advised_threshold_raises_the_headline(scoring):
    app = run_page("evaluate", LOANS, k=25, scoring=scoring, class_weight="none")
    turn_to(app, "decision")
    before, advised = tab_of(app).work.headline(), choices(tab_of(app).work).advised
    # The plain vote is the rule for accuracy, and no threshold moves ROC AUC.
    assert (advised is None) == (scoring in ("accuracy", "roc_auc"))
    if advised is not None:
        after = tab_of(use_threshold(app, advised)).work
        assert after.headline().value > before.value and choices(after).advised is None


def test_a_small_k_is_overconfident_and_a_large_one_is_not():
    def verdict(k):
        report = tab_of(run_page("evaluate", LOANS, k=k)).work.held_out()
        return compute.reliability(calibration(report, 0)).verdict

    assert verdict(1) is compute.Calibrated.OVERCONFIDENT
    assert verdict(30) is compute.Calibrated.WITHIN_CHANCE


def test_the_download_has_cells_as_they_came_and_probabilities_without_class_weights():
    text = LOANS.assign(debt=LOANS.debt.map("{:.4f}".format)).to_csv(index=False)
    work = tab_of(run_page("evaluate", text, k=25, class_weight="balanced")).work
    table = tables.all_predictions(compute.from_folds(work))
    assert table.debt.tolist() == [line.split(",")[0] for line in text.splitlines()[1:]]
    assert table["share bad"].mean() == pytest.approx((LOANS["class"] == "bad").mean(), abs=0.03)


def test_a_typed_cost_replaces_the_class_weights_and_reaches_the_script():
    app = run_page("evaluate", LOANS, **{"evaluate.part": "decision"})
    assert app.session_state.session.work.model.class_weight == "balanced"
    checked(app.main.number_input[0].set_value(5).run())
    work = app.session_state.session.work
    assert (work.model.costs, work.model.class_weight) == ({("bad", "good"): 5}, None)
    assert "costs={('bad', 'good'): 5.0}" in script(work) and "scoring = 'cost'" in script(work)
    assert app.sidebar.number_input[0].value == 5
    assert work.headline().verdict == "better" and expectation(work) in words(app)


@pytest.mark.parametrize(
    "page", ["explore", "data", "metrics", "tune", "predict", "bias-variance", "dimensions"]
)
def test_costs_a_threshold_and_a_chosen_class_suit_the_other_pages(page):
    chosen = {"scoring": "f1", "positive_class": 1, "threshold": (0, 0.3)}
    app = run_page(page, LOANS[:120], costs=FIVE_TO_ONE, probe=(0.5, 0), **chosen)
    assert not app.error and app.session_state.session.work.scoring == ("f1", "good")


def test_a_test_files_copies_and_far_rows_are_told_apart():
    new = LOANS[280:].assign(age=lambda rows: rows.age.mask(rows.index >= 390, 50))
    new["class"] = new["class"].str.upper()
    new.loc[280:284, "class"] = new["class"].map({"BAD": "GOOD", "GOOD": "BAD"})
    test = file_test(run_page("evaluate", LOANS[:300]), new)
    assert (test.new_rows, test.copies, test.relabelled, test.far) == (100, 15, 5, 10)
    fresh = file_test(run_page("evaluate", LOANS[:300]), new[20:])
    assert test.estimate.value == fresh.estimate.value
    assert test.lead is None and fresh.lead is not None


def test_a_test_file_of_one_class_is_not_set_against_a_baseline():
    app = run_page("evaluate", LOANS[:300])
    test = file_test(app, LOANS[300:][lambda rows: rows["class"] == "bad"])
    assert test.estimate is not None and test.lead is None
    assert "baseline" not in words(app)
    assert "Baseline" not in app.table[0].value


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
