import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import accuracy_score, root_mean_squared_error
from sklearn.metrics.pairwise import haversine_distances

from knncore import (
    Dataset,
    KNNClassifier,
    KNNError,
    KNNRegressor,
    Validation,
    evaluate,
    load_dataset,
    read_table,
)
from knncore.data import new_rows
from knncore.data.new_rows import (
    edited_row,
    identifying_columns,
    labelled_rows,
    table_of,
    written_row,
)
from knncore.evaluation.report import NoTargetsError, score_file
from knncore.predict import files
from knncore.predict.files import predict_table
from knncore.studies import one_row
from knncore.studies.one_row import find_places, offsets
from tests.app.tables import AWKWARD

PENGUINS = load_dataset("penguins")
FITTED = KNNClassifier().fit(PENGUINS.X, PENGUINS.y)


def fit(model, X, y):
    return clone(model).fit(X, y)


def read_new_rows(content, name, data):
    return new_rows.read_new_rows(content, data.schema, data.target, name)


def predicted(text, data=PENGUINS, fitted=FITTED):
    return predict_table(fitted, read_new_rows(text.encode(), "new.csv", data))


def typed(**cells):
    return edited_row(PENGUINS, 0, cells)


def awkward_data():
    """Decimal commas, a unit, a missing code, three ways to tell the time, and coded labels."""
    random = np.random.default_rng(0)
    days = pd.date_range("2021-03-01", periods=40)
    table = pd.DataFrame(
        {
            "mass": [f"{kg:.3f} kg".replace(".", ",") for kg in random.uniform(1, 9, 40)],
            "level": np.where(np.arange(40) % 9 == 8, -200, random.normal(size=40).round(2)),
            "day": days.strftime("%d/%m/%Y"),
            "clock": [f"{at % 24}:30" for at in range(40)],
            "created": 1_600_000_000 + random.integers(10**7, size=40),
            "shop": np.array(["007", "012"])[np.arange(40) // 3 % 2],
            "target": 2 + 2 * random.integers(2, size=40),
        }
    )
    text = table.to_csv(index=False, sep=";", decimal=",")
    kinds = dict.fromkeys(["day", "clock", "created"], "number")
    options = {"kinds": kinds, "missing_codes": {"level": -200}}
    return text, options, Dataset.from_table(read_table(text.encode()), **options)


def test_a_file_gets_the_estimators_answers_whatever_the_chunks(monkeypatch):
    monkeypatch.setattr(files, "_CELLS_AT_ONCE", 0)
    monkeypatch.setattr(files, "_FEWEST_ROWS_AT_ONCE", 100)
    rows = PENGUINS.X.sample(frac=1, random_state=0)
    found = predicted(rows.iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False)).table()
    model = KNNClassifier().fit(PENGUINS.X, PENGUINS.y)
    assert found["predicted species"].tolist() == model.predict(rows).tolist()
    assert found.filter(like="share ").to_numpy() == pytest.approx(
        model.predict_proba(rows), abs=1e-6
    )


def test_the_files_own_cells_and_names_survive():
    rows = PENGUINS.X[:2].assign(**{"Flags": ["007", "1.50"], "predicted species": ["NA", ""]})
    found = predicted(rows.to_csv(index=False)).table()
    assert found["Flags"].tolist() == ["007", "1.50"]
    assert found["predicted species"].tolist() == ["NA", ""]
    assert found["predicted species (2)"].tolist() == ["Adelie", "Adelie"]
    assert found.columns[-1] == "flags (2)"


@pytest.mark.parametrize("cell", ["heavy", "inf", "1e200"])
def test_a_bad_cell_is_flagged_on_its_row_and_answered_as_missing(cell):
    rows = PENGUINS.X.iloc[[0, 0, 0]].assign(body_mass_g=["3750", cell, ""])
    added = predicted(rows.to_csv(index=False)).added
    assert added["flags"].tolist() == [
        "",
        "no number could be read in 'body_mass_g'",
        "rests on a missing value in 'body_mass_g'",
    ]
    assert added.iloc[1, :-1].tolist() == added.iloc[2, :-1].tolist()


def test_a_missing_column_is_named():
    with pytest.raises(KNNError, match="lack the column 'sex'"):
        predicted(PENGUINS.X.drop(columns="sex").to_csv(index=False))


@pytest.mark.parametrize("shape", ["whole", "no target", "title rows"])
def test_rows_in_other_shapes_line_up_with_the_data(shape):
    frame = PENGUINS.table.frame[:30]
    text = {
        "whole": frame.to_csv(index=False, header=False),
        "no target": frame.drop(columns="species").to_csv(index=False, header=False),
        "title rows": "Field notes\n\n" + frame.to_csv(index=False),
    }[shape]
    pd.testing.assert_frame_equal(predicted(text).added, predicted(frame.to_csv(index=False)).added)


def test_new_rows_are_read_as_the_training_rows_were():
    text, _, data = awkward_data()
    from_file = data.schema.read(read_new_rows(text.encode(), "new.csv", data), strict=False)
    from_form = data.schema.read(table_of([written_row(data, at) for at in range(40)], data), False)
    for rows in (from_file, from_form):
        pd.testing.assert_frame_equal(rows.frame(), data.X)
        assert not rows.unreadable


def test_added_rows_are_typed_as_the_tables_own():
    text, options, data = awkward_data()
    rows = labelled_rows(read_new_rows(text.encode(), "more.csv", data), data, data.table.frame)
    longer = Dataset.from_table(pd.concat([data.table.frame, rows]), **options)
    pd.testing.assert_frame_equal(longer.X[40:].reset_index(drop=True), data.X)
    assert longer.y[40:].tolist() == data.y.tolist()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"target": ""}, "'target' is empty"),
        ({"target": "four"}, "'target' holds no number"),
        ({"target": "4", "mass": "heavy"}, "'mass' holds no number"),
    ],
)
def test_a_bad_added_row_is_refused_by_name(cells, cause):
    _, _, data = awkward_data()
    with pytest.raises(KNNError, match=cause):
        labelled_rows(table_of([written_row(data, 0) | cells], data), data, data.table.frame)


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        ({"body_mass_g": "3800"}, []),
        ({"body_mass_g": "38000"}, ["far", "out_of_range"]),
        ({"flipper_length_mm": "231", "body_mass_g": "2700", "bill_depth_mm": "21.5"}, ["far"]),
        ({"island": "Atlantis"}, ["unseen"]),
        ({"bill_depth_mm": ""}, ["filled"]),
    ],
)
def test_a_row_raises_the_flags_it_deserves(cells, flags):
    assert list(one_row.explain_row(FITTED, typed(**cells), 5).flags) == flags


def test_a_label_outside_an_order_is_flagged_as_unseen_and_only_a_gap_as_missing():
    rows = [f"{('low', 'medium', 'high')[at % 3]},{at % 7},{'ab'[at % 2]}" for at in range(42)]
    table = read_table("\n".join(["size,mass,label", *rows]).encode(), name="sizes.csv")
    data = Dataset.from_table(table, "label")
    assert data.kinds["size"] == "ordered"
    fitted = fit(KNNClassifier(), data.X, data.y)
    for cell, flags in {"huge": ["unseen"], "": ["filled"], "High": []}.items():
        assert (
            list(one_row.explain_row(fitted, edited_row(data, 0, {"size": cell}), 5).flags) == flags
        )


def test_an_empty_row_rests_on_nothing():
    assert "nothing" in one_row.explain_row(FITTED, typed(**dict.fromkeys(PENGUINS.X, "")), 5).flags


@pytest.mark.parametrize("copies", [1, 3])
def test_ordinary_new_rows_are_seldom_far_even_among_copies(copies):
    data = load_dataset("toy")
    fitted = fit(KNNClassifier(), pd.concat([data.X] * copies), pd.concat([data.y] * copies))
    fresh, _ = data.truth.draw(2_000, 1)
    assert predicted(fresh.to_csv(index=False), data, fitted).is_flagged.mean() < 0.02


def test_an_existing_row_is_not_its_own_neighbour():
    table = one_row.neighbours_table(one_row.explain_row(FITTED, 9, 7).explanation, PENGUINS)
    assert 10 not in table["Row"].tolist()
    assert table["Votes"].sum() == pytest.approx(7)
    assert table["body_mass_g"].tolist() == PENGUINS.X.body_mass_g[table["Row"] - 1].tolist()
    assert FITTED.n_neighbors == 5


def test_each_window_s_answer_is_that_of_a_model_with_that_window():
    data, windows = load_dataset("cbf", rows=40), [0, 0.03, 0.4]
    fitted = fit(KNNClassifier(3, metric="dtw"), data.X, data.y)
    typed_row = edited_row(data, 5, {data.X.columns[9]: "9"})
    for query, asked in ((5, {"row": 5}), (typed_row, {"X": typed_row.X})):
        for frame in one_row.across_windows(fitted, query, windows, 2):
            model = fit(KNNClassifier(3, metric="dtw", window=frame.window), data.X, data.y)
            expected = model.explain(**asked)
            assert frame.explanation.prediction == expected.prediction
            assert frame.explanation.rows.tolist() == expected.rows.tolist()
            distances = [each.distance for each in frame.warpings]
            assert distances == pytest.approx(expected.distances[:2])


def test_under_warping_a_late_peak_is_not_outside_the_range_of_its_step():
    steps = np.arange(40)
    X = pd.DataFrame([np.exp(-((steps - at) ** 2)) for at in [*np.linspace(8, 12, 30), 15]])
    X = X.add_prefix("t") + np.random.default_rng(0).normal(0, 0.01, X.shape)
    table, y = read_table(X[30:].to_csv(index=False).encode()), ["a", "b"] * 15
    for metric, is_outside in (("euclidean", True), ("dtw", False)):
        found = predict_table(KNNClassifier(metric=metric).fit(X[:30], y), table)
        assert ("out_of_range" in found.flag_counts) == is_outside


def test_a_download_of_neighbours_gives_cells_as_they_came():
    lines = [f"{row}.50,00{row % 3},{row}.10" for row in range(30)]
    data = Dataset.from_table(read_table("\n".join(["a,b,y", *lines]).encode()), "y")
    found = fit(KNNRegressor(2), data.X, data.y).explain(row=9)
    table = one_row.neighbours_table(found, data, as_written=True)
    written = [",".join(row) for row in table[["a", "b", "y"]].to_numpy()]
    assert written == [lines[row] for row in found.rows]


@pytest.mark.parametrize(
    ("header", "line"), [("", "{}"), ("Review\n", "{}"), ("", '"{}",no'), ("", "{}\tno")]
)
def test_texts_keep_their_commas_with_or_without_other_columns(header, line):
    texts = ["Dull, slow and weak", "A fine film, warm and rich", "Bold music", "Flat, flat, flat"]
    data, content = Dataset.from_table(AWKWARD["text"]), header + "\n".join(map(line.format, texts))
    table = read_new_rows(content.encode(), "new.txt", data)
    assert data.schema.read(table).frame()["review"].tolist() == texts


def test_a_missing_value_in_the_first_row_of_a_file_with_no_header_does_not_cost_that_row():
    frame = load_dataset("iris").table.frame
    data = Dataset.from_table(read_table(frame.to_csv(index=False, header=False).encode()))
    table = read_new_rows(b",3.5,1.4,0.2\n4.9,3,1.4,0.2\n5,3,1.5,0.1\n", "new.csv", data)
    assert table.frame["column 2"].tolist() == ["3.5", "3", "3"]


def test_a_text_that_shares_only_common_words_is_remote_though_cosine_cannot_flag_it():
    random, words = np.random.default_rng(0), [f"word{n}" for n in range(60)]
    texts = ["the " + " ".join(random.choice(words, 8)) for _ in range(150)]
    data = Dataset.from_table(pd.DataFrame({"text": texts, "label": ["a", "b"] * 75}))
    fitted = fit(KNNClassifier(metric="cosine"), data.X, data.y)
    far, near = (
        one_row.explain_row(fitted, edited_row(data, 0, {"text": text}), 5)
        for text in ("the zebra", texts[1] + " zebra")
    )
    assert far.is_remote and not far.flags and not near.is_remote


def test_a_left_out_row_s_own_error_does_not_widen_its_interval():
    data = load_dataset("diabetes")
    fitted = fit(KNNRegressor(), data.X, data.y)
    vast = fit(KNNRegressor(), data.X, data.y.mask(data.y.index == 7, 1e4))
    before, after = (one_row.explain_row(each, 7, 100) for each in (fitted, vast))
    assert after.explanation.prediction == pytest.approx(before.explanation.prediction)
    assert after.interval[1] < 2 * before.interval[1]


def test_the_learned_metric_answers_for_a_row_from_a_fit_without_it():
    model = KNNClassifier(metric="learned")
    found = one_row.explain_row(fit(model, PENGUINS.X, PENGUINS.y), 9, 5).explanation
    model.fit(PENGUINS.X.drop(index=9), PENGUINS.y.drop(index=9))
    expected = model.explain(PENGUINS.X.loc[[9]])
    assert found.distances == pytest.approx(expected.distances, rel=1e-9)
    assert found.rows.tolist() == (expected.rows + (expected.rows >= 9)).tolist()


def test_a_fit_without_the_row_serves_again_for_a_struck_neighbour():
    model = fit(KNNClassifier(metric="learned"), PENGUINS.X, PENGUINS.y)
    rows = one_row.explain_row(model, 9, 5).explanation.rows.tolist()
    struck = one_row.explain_row(model, 9, 4, rows[:1], one_row.fit_without(model, 9))
    assert struck.explanation.rows.tolist() == rows[1:]


def test_places_keep_great_circle_distances_and_bearings():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (50, 2))
    expected = 6371.0088 * haversine_distances(np.radians(places))[0]
    assert np.hypot(*offsets(places[0], places).T) == pytest.approx(expected, abs=1e-6)
    across_the_date_line = offsets(np.array([0, 179.5]), np.array([[0, -179.5], [1, 179.5]]))
    assert across_the_date_line == pytest.approx(111.195 * np.eye(2), abs=1e-3)


def test_there_is_no_map_without_a_place():
    frame = pd.DataFrame({"lat": np.linspace(50, 51, 30), "lng": np.sin(np.arange(30.0))})
    data, rows = Dataset.from_table(frame.assign(label=["a", "b"] * 15)), np.arange(1, 4)
    assert find_places(data, 0, rows).neighbours.shape == (3, 2)
    assert find_places(data, edited_row(data, 0, {"lat": ""}), rows) is None
    assert find_places(data, edited_row(data, 0, {"lat": "500"}), rows) is None
    assert find_places(PENGUINS, 0, rows) is None


@pytest.mark.parametrize(
    ("name", "model", "score"),
    [
        ("iris", KNNClassifier(), accuracy_score),
        ("diabetes", KNNRegressor(), root_mean_squared_error),
    ],
)
def test_a_file_s_score_is_scikit_learn_s_on_its_labelled_rows(name, model, score):
    whole = load_dataset(name)
    frame, target = whole.table.frame, whole.y.name
    data = Dataset.from_table(frame[::2].reset_index(drop=True), target=target)
    test = frame[1::2].astype({target: object})
    expected = score(frame[target][3::2], model.fit(data.X, data.y).predict(test[1:]))

    def scored(rows):
        content = rows.rename(columns=str.upper).to_csv(index=False).encode()
        return score_file(model, read_new_rows(content, "new.csv", data)).report

    test.loc[1, target] = None
    assert scored(test).estimate.value == pytest.approx(expected)
    for unlabelled in (test.drop(columns=target), test.assign(**{target: None})):
        with pytest.raises(NoTargetsError):
            scored(unlabelled)


def test_the_short_download_is_an_id_and_the_prediction_row_for_row():
    rows = PENGUINS.X[:3].assign(batch="a", tag=["007", "008", "009"]).to_csv(index=False)
    table = read_new_rows(rows.encode(), "new.csv", PENGUINS)
    found = predict_table(FITTED, table)
    assert identifying_columns(table, PENGUINS) == ["tag"]
    assert found.brief("tag", "species").to_dict("list") == {
        "tag": ["007", "008", "009"],
        "species": ["Adelie"] * 3,
    }
    assert found.brief(None, "species")["row"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("method", ["groups", "time"])
def test_a_file_s_score_is_that_of_its_predictions_under_a_learned_metric(method):
    random, shop = np.random.default_rng(0), np.arange(400) // 10
    cells = random.normal(size=(40, 4))[shop] + 0.2 * random.normal(size=(400, 4))
    frame = pd.DataFrame(cells, columns=list("abcd"))
    frame = frame.assign(shop=shop, y=frame.a + random.normal(size=40)[shop])
    data = Dataset.from_table(frame[:300], target="y", kinds={"shop": "left_out"})
    table = read_new_rows(frame[300:].to_csv(index=False).encode(), "new.csv", data)
    model, validation = KNNRegressor(metric="learned"), Validation(method, column="shop")
    fitted, test = validation.fit(clone(model), data), (frame[300:], frame.y[300:])
    expected = fitted.predict(frame[300:])
    assert score_file(fitted, table).report.predicted == pytest.approx(expected)
    scored = evaluate(model, data.X, data.y, validation.cv(data), test=test)
    assert scored.predicted == pytest.approx(expected)
    assert evaluate(model, data.X, data.y, test=test).predicted != pytest.approx(expected)
