import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from knn_explorer.jobs.cache import Cache
from knn_explorer.views.predict import compute, sentences
from knn_explorer.views.predict.map_figure import rank_labels
from knn_explorer.views.predict.single import answer_sentence
from knncore import KNNClassifier, load_dataset
from knncore.predict.estimators import KNNModel
from tests.app.running import (
    add_row,
    checked,
    clear_form,
    component,
    lead,
    numbers,
    press,
    run_page,
    send,
    shown_cells,
    tab_of,
    told,
    type_cells,
    with_file,
    words,
)
from tests.app.tables import AWKWARD
from tests.predict.test_ranked_files import customers


def labelled(widgets, label):
    return next(each for each in widgets if each.label.replace("\\", "").startswith(label))


def part(app, name):
    return checked(app.segmented_control("setting-predict.part").set_value(name).run())


def predicting(app, text):
    return part(with_file(app, "new-rows", text), "file")


def row_left_out(app):
    """The number of the data's row that is answered, or None for a typed row."""
    answer = told(app, answer_sentence)
    if answer.asked.is_typed:
        return None
    assert answer.asked.position not in answer.found.explanation.rows
    assert answer.asked.number in numbers(answer.said)
    return answer.asked.number


def rows_predicted(app):
    file = told(app, sentences.file_sentence)
    assert len(file.found.own) in numbers(file.said)
    return len(file.found.own)


def flags(app):
    warning = told(app, sentences.flags_sentence)
    assert all(each.lower() in warning.said.lower() for each in warning.explained.flags.values())
    return warning.explained.flags


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_answers_a_row_a_file_and_an_added_row(kind):
    table = AWKWARD[kind]
    app = run_page("predict", table)
    assert row_left_out(app) == 1
    rows = table.iloc[1:9, :-1].to_csv(index=False)
    assert rows_predicted(predicting(app, rows)) == 8
    part(app, "add")
    add_row(app, "-4.5" if "regression" in kind else None)
    change = told(app, sentences.change_sentence)
    assert compute.added_neighbours(change.work, change.after) == 1 and 1 in numbers(change.said)
    part(app, "row")
    clear_form(app)
    assert "nothing" in flags(app)


def test_an_added_row_moves_the_answer_until_it_is_removed():
    app = run_page("predict", data="iris", k=1, **{"predict.part": "add"})
    add_row(app, "virginica")
    change = told(app, sentences.change_sentence)
    answers = [each.explanation.prediction for each in (change.before, change.after)]
    assert answers == ["setosa", "virginica"] and all(each in change.said for each in answers)
    checked(labelled(app.button, "Remove it").click().run())
    assert len(app.session_state.session.work.data.y) == 150


@pytest.mark.parametrize(
    ("remedy", "label"), [({"drop_repeats": True}, "setosa"), ({"min_class_rows": 5}, "new")]
)
def test_an_added_row_that_a_remedy_drops_is_said_not_to_be_learned(remedy, label):
    app = run_page("predict", data="iris", **remedy, **{"predict.part": "add"})
    add_row(app, label)
    unlearned = told(app, sentences.unlearned_sentence)
    assert unlearned.rows == compute.Unlearned(without_target=0, dropped=1, remedies=tuple(remedy))
    assert set(numbers(unlearned.said)) == {1, *remedy.values()} and lead(app) == unlearned.said


def test_the_form_folds_away_features_of_weight_0_and_those_that_do_not_fit():
    names = list(load_dataset("wine").X)

    def groups(**settings):
        data = component(run_page("predict", data="wine", **settings), "form")[1]
        return {each["title"]: [cell["name"] for cell in each["cells"]] for each in data["groups"]}

    assert groups()["1 more feature"] == names[-1:]
    folded = groups(feature_weights=((names[0], 0), (names[2], 0)))["2 features of weight 0"]
    assert folded == [names[0], names[2]]


def test_a_refused_added_row_leaves_the_data_as_it_was():
    app = run_page("predict", data="wave", **{"predict.part": "add"})
    add_row(app)
    assert "is empty" in words(app)
    assert tab_of(app).work.project.added == ()


def test_k_typed_rows_and_files_neither_refit_nor_enter_the_shared_cache(monkeypatch):
    app, owners, put = run_page("predict", data="toy"), set(), Cache.put
    monkeypatch.setattr(KNNModel, "fit", None)
    checked(app.select_slider("setting-k").set_value(9).run())
    monkeypatch.setattr(Cache, "put", lambda *given: owners.add(given[1]) or put(*given))
    type_cells(app, {"x1": "900"})
    assert row_left_out(app) is None and "far" in flags(app)
    assert rows_predicted(predicting(app, "X2,X1\n0.5,0.25\n")) == 1
    assert "900" not in str(app.query_params)
    assert owners == {tab_of(app).work.history.id}


def test_a_file_that_lacks_a_column_names_it():
    assert "lack the column 'x2'" in words(predicting(run_page("predict"), "x1,z\n1,2\n"))


def test_stepping_passes_over_a_dropped_row():
    table = AWKWARD["20 rows"].copy()
    table.loc[1, "class"] = None
    app = run_page("predict", table)
    assert row_left_out(type_cells(app, {}, isNew=True, row=2)) == 3
    assert row_left_out(type_cells(app, {}, isNew=True, row=2)) == 1


def test_the_form_rounds_the_data_s_long_numbers_and_keeps_typed_ones():
    app = run_page("predict")
    assert shown_cells(app)["x1"] == "0.7564863"
    assert row_left_out(app) == 1
    type_cells(app, {"x1": "0.123456789012"})
    assert shown_cells(app)["x1"] == "0.123456789012"


def houses():
    random = np.random.default_rng(0)
    places = {"lat": 38 + random.random(120), "lon": -121 + random.random(120)}
    table = pd.DataFrame({"house_id": [f"H{row:03}" for row in range(120)], **places})
    return table.assign(price=100 + 50 * table.lat % 50 + random.normal(size=120))


def grid_lines(app, *kinds):
    lines = component(app, "grid")[1]["lines"]
    return [line for line in lines if line["kind"] in kinds]


def figure(cell):
    return float(re.sub(r"[$,%]", "", cell[0]).replace("−", "-"))


def answer(app):
    return grid_lines(app, "total")[0]["cells"][-1]


def test_a_number_comes_with_its_interval_and_named_neighbours_on_a_map():
    app = run_page("predict", houses())
    support = told(app, sentences.support_text)
    assert sorted(numbers(support.said)) == pytest.approx(
        sorted([90, *support.explained.interval]), abs=0.5
    )
    for line in grid_lines(app, "listed"):
        name, away = line["cells"][0]
        assert name.endswith(houses().house_id[line["row"] - 1]) and "km" in away
    layout = json.loads(app.get("plotly_chart")[-1].proto.spec)["layout"]
    assert layout["shapes"] and any("km" in note["text"] for note in layout["annotations"])


def test_the_grid_offers_adjustments_and_adds_up_to_the_answer_as_it_is_written():
    app = run_page("predict", houses(), k=20)
    assert "Adjusted" not in component(app, "grid")[1]["head"]
    press(app, "Adjust for")
    lines = [list(map(figure, line["cells"][1:])) for line in grid_lines(app, "listed", "rest")]
    price, by_lat, by_lon, adjusted, weight, adds = np.transpose(lines)
    assert len(lines) == 6 and by_lat.all() and weight.sum() == pytest.approx(100)
    assert price + by_lat + by_lon == pytest.approx(adjusted, abs=1e-9)
    assert adds == pytest.approx(adjusted * weight / 100, abs=0.02)
    assert adds.sum() == pytest.approx(figure(answer(app)), abs=1e-9)
    assert figure(answer(app)) in numbers(lead(app))


@pytest.mark.parametrize("settings", [{}, {"aggregate": "median"}])
def test_a_struck_comparable_moves_the_answer_until_it_is_put_back(settings):
    app = run_page("predict", houses(), k=2, **settings)
    before, rows = answer(app), [line["row"] for line in grid_lines(app, "listed")]
    send(app, "grid", {"strike": rows[0]}, {"strike": rows[0]})
    lines = grid_lines(app, "listed", "struck")
    assert [line["kind"] for line in lines] == ["struck", "listed", "listed"]
    assert [line["row"] for line in lines[:2]] == rows
    mean = houses().price[[line["row"] - 1 for line in lines[1:]]].mean()
    assert figure(answer(app)) == pytest.approx(mean, abs=0.01) and answer(app) != before
    by_hand = told(app, sentences.by_hand_sentence)
    assert set(numbers(by_hand.said)) == {1, figure(answer(app)), figure(before)}
    assert answer(send(app, "grid", {"restore": rows[0]})) == before
    send(app, "grid", {"strike": rows[0]})
    assert not grid_lines(type_cells(app, {}, isNew=True, row=2), "struck")


@pytest.mark.parametrize("struck", ["x", (1, 10**30, -4, 999, 2.5), tuple(range(1, 30))])
def test_a_link_s_impossible_strikes_are_passed_over(struck):
    app = run_page("predict", houses()[:12], **{"predict.struck": struck})
    assert grid_lines(app, "listed")


def test_labels_on_the_map_cover_neither_each_other_nor_a_mark():
    pixels = np.array([[40.0, 40], [40, 40], [42, 41], [41, 38], [-60, 5], [np.nan, np.nan]])
    labels = rank_labels(pixels)
    assert {text for text, _ in labels.values()} == {"1, 2", "3", "4", "5"}
    assert len({labels[row][1] for row in (0, 2, 3)}) == 3


def test_a_series_has_its_steps_folded_and_a_dial_that_sets_the_model_s_window():
    app = run_page("predict", data="cbf", rows=40)
    assert [group["title"] for group in component(app, "form")[1]["groups"]] == ["As numbers"]
    steps = component(press(app, "Compare by shape"), "warping")[1]["steps"]
    send(app, "warping", {"window": steps[1]["window"]})
    work, scene = tab_of(app).work, component(app, "warping")[1]
    assert (scene["at"], scene["steps"], work.model.window) == (1, steps, steps[1]["window"])
    assert [each["row"] for each in steps[1]["neighbours"]] == list(
        work.fitted().explain(row=0).rows
    )
    assert part(app, "add").dataframe[0].value.shape[1] < 6
    assert part(app, "file").dataframe[0].value.shape[1] == 1
    assert predicting(app, work.data.X[:4]).dataframe[0].value.shape == (4, 5)


def test_by_spelling_the_letters_that_differ_are_marked():
    app = run_page("predict", AWKWARD["text"], text="characters")
    assert any('<mark class="differs">' in each.proto.body for each in app.get("html"))


def test_a_file_opens_ranked_by_true_probabilities_with_names_reasons_and_its_catch():
    (X, y), (new, truth) = customers(600, 0), customers(250, 1)
    app = run_page("predict", X.assign(churn=y), k=15, class_weight="balanced")
    ids = [f"C{row}" for row in range(250)]
    listed = predicting(app, new.assign(id=ids, churn=truth)).dataframe[0].value
    chances = KNNClassifier(15).fit(X, y).predict_proba(new)[:, 0].round(6)
    order = np.argsort(-chances, kind="stable")[:100]
    assert list(listed)[:5] == ["Rank", "id", "Probability", "Actual", "Counts most"]
    assert listed["id"].tolist() == [ids[row] for row in order]
    assert listed["Probability"].tolist() == pytest.approx(100 * chances[order])
    assert listed["Counts most"][:10].str.contains("calls is high").all()
    flagged = KNNClassifier(15, class_weight="balanced").fit(X, y).predict(new) == "left"
    assert set(numbers(told(app, sentences.file_sentence).said)) == {250, flagged.sum()}
    checked(app.select_slider("setting-predict.top").set_value(20).run())
    assert len(app.dataframe[0].value) == 20
    catch = told(app, sentences.catch_sentence)
    promise = sentences.catch_sentence(catch.gains, replace(catch.ranking, caught=None), 20, "")
    caught = Counter(numbers(catch.said)) - Counter(numbers(promise))
    is_left = truth == "left"
    assert sorted(caught.elements()) == [is_left[order[:20]].sum(), is_left.sum()]
    assert len(predicting(app, new[:6]).dataframe[0].value) == 3 and not app.toast


def test_votes_are_listed_only_when_rows_tie_and_weights_when_they_differ():
    def extras(table=None, **settings):
        return {"Votes", "Weight"} & set(run_page("predict", table, **settings).dataframe[0].value)

    assert extras(data="toy") == set()
    assert extras(data="toy", weights="distance") == {"Weight"}
    assert extras(pd.DataFrame({"x": [0.5, 1.5] * 15, "class": list("abb") * 10})) == {"Votes"}


def test_a_row_far_from_everything_gets_a_warning():
    app = run_page("predict", data="iris")
    assert not app.warning
    assert type_cells(app, {list(shown_cells(app))[1]: "9"}).warning


def test_one_row_s_probability_is_free_of_class_weights():
    table = pd.DataFrame({"x": np.arange(40.0) ** 1.5, "class": list("aabaaaaa") * 5})
    app = run_page("predict", table, k=4, class_weight="balanced")
    answer = told(app, answer_sentence)
    assert answer.found.explanation.prediction == "b" and re.search(r"\bb\b", answer.said)
    assert re.findall(r"\d+%", answer.said) == ["25%"]


def test_a_file_with_the_target_is_scored_and_a_bad_target_costs_only_the_score():
    rows = houses().assign(lat=lambda table: table.lat + 0.001)[:40]
    app = predicting(run_page("predict", houses()), rows.to_csv(index=False))
    score = told(app, sentences.score_sentence)
    assert 40 in numbers(score.said) and score.report.against_baseline.is_better
    assert score.report.score.text(score.report.baseline.value) in score.said
    assert 90 in numbers(told(app, sentences.coverage_note).said)
    assert "house_id and the prediction" in labelled(app.selectbox, "Columns to download").options
    rows = load_dataset("iris").table.frame[:5].assign(species="rose")
    app = predicting(run_page("predict", data="iris"), rows.to_csv(index=False))
    assert rows_predicted(app) == 5 and told(app, sentences.score_sentence) is None
    assert "'rose'" in words(app)
