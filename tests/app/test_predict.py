import numpy as np
import pandas as pd
import pytest

from knn_explorer.jobs.cache import Cache
from knncore import load_dataset
from knncore.predict.estimators import KNNModel
from tests.app.running import (
    add_row,
    checked,
    clear_form,
    component,
    run_page,
    shown_cells,
    tab_of,
    type_cells,
    with_file,
    words,
)
from tests.app.tables import AWKWARD


def labelled(widgets, label):
    return next(each for each in widgets if each.label.replace("\\", "").startswith(label))


def part(app, name):
    return checked(app.segmented_control("setting-predict.part").set_value(name).run())


def predicting(app, text):
    return part(with_file(app, "new-rows", text), "file")


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_answers_a_row_a_file_and_an_added_row(kind):
    table = AWKWARD[kind]
    app = run_page("predict", table)
    assert "Row 1, left out, gets" in words(app)
    rows = table.iloc[1:9, :-1].to_csv(index=False)
    assert "Predicted 8 rows" in words(predicting(app, rows))
    part(app, "add")
    add_row(app, "-4.5" if "regression" in kind else None)
    assert "With 1 added row, now among the neighbours" in words(app)
    part(app, "row")
    clear_form(app)
    assert "Rests on nothing" in words(app)


def test_an_added_row_moves_the_answer_until_it_is_removed():
    app = run_page("predict", data="iris", k=1, **{"predict.part": "add"})
    add_row(app, "virginica")
    assert "moves from setosa to virginica" in words(app)
    checked(labelled(app.button, "Remove it").click().run())
    assert len(app.session_state.session.work.data.y) == 150


@pytest.mark.parametrize(
    ("remedy", "label", "cause"),
    [
        ({"drop_repeats": True}, "setosa", "repeated rows"),
        ({"min_class_rows": 5}, "new", "classes with fewer than 5 rows"),
    ],
)
def test_an_added_row_that_a_remedy_drops_is_said_not_to_be_learned(remedy, label, cause):
    app = run_page("predict", data="iris", **remedy, **{"predict.part": "add"})
    add_row(app, label)
    assert f"1 added row is not learned, since {cause} are dropped" in words(app)
    assert "With 1 added row" not in words(app)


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
    assert "Your row gets" in words(app)
    assert "Far from all training rows" in words(app)
    assert "Predicted 1 row" in words(predicting(app, "X2,X1\n0.5,0.25\n"))
    assert "900" not in str(app.query_params)
    assert owners == {tab_of(app).work.history.id}


def test_a_file_that_lacks_a_column_names_it():
    assert "lack the column 'x2'" in words(predicting(run_page("predict"), "x1,z\n1,2\n"))


def test_stepping_passes_over_a_dropped_row():
    table = AWKWARD["20 rows"].copy()
    table.loc[1, "class"] = None
    app = run_page("predict", table)
    assert "Row 3," in words(type_cells(app, {}, isNew=True, row=2))
    assert "Row 1," in words(type_cells(app, {}, isNew=True, row=2))


def test_the_form_rounds_the_data_s_long_numbers_and_keeps_typed_ones():
    app = run_page("predict")
    assert shown_cells(app)["x1"] == "0.7564863"
    assert "Row 1, left out" in words(app)
    type_cells(app, {"x1": "0.123456789012"})
    assert shown_cells(app)["x1"] == "0.123456789012"


def houses():
    random = np.random.default_rng(0)
    places = {"lat": 38 + random.random(120), "lon": -121 + random.random(120)}
    table = pd.DataFrame({"house_id": [f"H{row:03}" for row in range(120)], **places})
    return table.assign(price=100 + 50 * table.lat % 50 + random.normal(size=120))


def strip_label(app):
    return next(each.label for each in app.expander if "badge" in each.label)


def test_a_number_comes_with_its_interval_and_named_neighbours_on_a_map():
    app = run_page("predict", houses())
    assert "with a 90% interval of" in words(app)
    listed = app.dataframe[0].value
    assert list(listed)[:6] == ["On map", "Row", "house_id", "price", "km away", "Distance"]
    assert listed.house_id.tolist() == houses().house_id[listed.Row - 1].tolist()
    assert "Rings are" in app.get("plotly_chart")[0].proto.spec


def test_votes_are_listed_only_when_rows_tie_and_weights_when_they_differ():
    def extras(table=None, **settings):
        return {"Votes", "Weight"} & set(run_page("predict", table, **settings).dataframe[0].value)

    assert extras(data="toy") == set()
    assert extras(data="toy", weights="distance") == {"Weight"}
    assert extras(pd.DataFrame({"x": [0.5, 1.5] * 15, "class": list("abb") * 10})) == {"Votes"}


def test_a_row_far_from_everything_is_never_firm():
    app = run_page("predict", data="iris")
    assert "Firm" in strip_label(app)
    type_cells(app, {list(shown_cells(app))[1]: "9"})
    assert "Far from the data" in strip_label(app)


def test_weighted_shares_are_not_offered_as_probabilities():
    app = run_page("predict", data="toy", class_weight="balanced")
    assert "class-weighted vote" in words(app) and "not probabilities" in words(app)
    assert "not probabilities" in words(predicting(app, "x1,x2\n0.5,0.25\n"))


def test_a_file_with_the_target_is_scored_and_a_bad_target_costs_only_the_score():
    rows = houses().assign(lat=lambda table: table.lat + 0.001)[:40]
    app = predicting(run_page("predict", houses()), rows.to_csv(index=False))
    assert "On its 40 labelled rows, RMSE is" in words(app)
    assert "where the baseline gets" in words(app) and "intervals hold" in words(app)
    assert "house_id and the prediction" in labelled(app.selectbox, "Columns to download").options
    rows = load_dataset("iris").table.frame[:5].assign(species="rose")
    app = predicting(run_page("predict", data="iris"), rows.to_csv(index=False))
    assert "Predicted 5 rows" in words(app) and "The file has no score" in words(app)
