import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import impute
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncore import Dataset, KNNClassifier, KNNImputer, load_dataset, read_table
from knncore.studies.filling import fill_table

PENGUINS = load_dataset("penguins").table.frame


def with_gaps(frame, share=0.1):
    is_hidden = np.random.default_rng(0).random(frame.shape) < share
    return frame.mask(is_hidden), is_hidden


@parametrize_with_checks([KNNImputer()])
def test_it_keeps_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["california", "diabetes", "breast_cancer"])
def test_it_is_at_least_as_accurate_as_scikit_learns(name):
    X = load_dataset(name).X.sample(frac=1, random_state=0)[:1_500]
    X = (X - X.mean()) / X.std()
    gappy, is_hidden = with_gaps(X)
    ours, theirs = (each.fit_transform(gappy) for each in (KNNImputer(), impute.KNNImputer()))
    errors = [np.abs(each - X).to_numpy()[is_hidden].mean() for each in (ours, theirs)]
    assert errors[0] < errors[1]


def test_with_one_other_column_it_is_scikit_learns():
    X = np.random.default_rng(0).normal(size=(80, 2))
    X[:15, 1] = np.nan
    expected = impute.KNNImputer(n_neighbors=4).fit_transform(X)
    np.testing.assert_allclose(KNNImputer(4, weights="uniform").fit_transform(X), expected)


def test_categories_and_dates_are_filled_and_other_cells_stay():
    days = pd.to_timedelta(PENGUINS["body_mass_g"].fillna(4_000) // 10, unit="D")
    frame = PENGUINS.assign(
        weighed=pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + days,
        size=pd.cut(PENGUINS["flipper_length_mm"], 3, labels=["S", "M", "L"]),
        eggs=pd.array(PENGUINS["flipper_length_mm"] // 10, "Int64"),
    ).set_axis(np.arange(len(PENGUINS))[::-1])
    gappy, is_hidden = with_gaps(frame)
    filled = KNNImputer().fit_transform(gappy)
    assert filled.notna().all().all()
    pd.testing.assert_frame_equal(filled.where(gappy.notna()), gappy)
    assert (filled["species"] == frame["species"])[is_hidden[:, 0]].mean() > 0.9
    assert (filled["weighed"] - frame["weighed"]).abs().max() < pd.Timedelta(days=150)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_the_same_kind_of_frame_comes_back(convert):
    frame = PENGUINS.astype(dict.fromkeys(["species", "island", "sex"], "str"))
    given, expected = convert(frame), KNNImputer().fit_transform(frame)
    filled = KNNImputer().fit_transform(given)
    assert type(filled) is type(given) and filled.schema == given.schema
    pd.testing.assert_frame_equal(filled.to_pandas(), expected)


def test_row_order_never_changes_a_filled_value():
    gappy = with_gaps(PENGUINS)[0]
    shuffled = KNNImputer().fit_transform(gappy.sample(frac=1, random_state=0)).sort_index()
    pd.testing.assert_frame_equal(shuffled, KNNImputer().fit_transform(gappy), rtol=1e-9)


def test_new_rows_are_filled_from_the_training_rows_alone():
    rows = PENGUINS.sample(frac=1, random_state=0)
    gappy = with_gaps(rows)[0]
    imputer = KNNImputer().fit(gappy[::2])
    together = imputer.transform(gappy[1::2])
    alone = pd.concat(imputer.transform(gappy.iloc[[row]]) for row in range(1, 40, 2))
    pd.testing.assert_frame_equal(alone, together[:20])
    pipeline = make_pipeline(KNNImputer(), KNNClassifier())
    X, y = gappy.drop(columns="species"), rows["species"]
    assert pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_a_column_by_itself_gets_its_mean_and_an_empty_one_stays():
    frame = pd.DataFrame({"a": [1, 2, 6, np.nan], "b": np.nan})
    assert KNNImputer().fit_transform(frame[["a"]])["a"].tolist() == [1, 2, 6, 3]
    assert KNNImputer().fit_transform(frame)["b"].isna().all()


def test_the_filled_table_keeps_every_other_cell_and_scores_itself_on_hidden_ones():
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    frame = pd.DataFrame(
        {
            "id": [f"{n:05}" for n in range(300)],
            "x": [f"{value:.2f}0" for value in x],
            "twice": (2 * x).round(1),
            "noise": random.normal(size=300).round(3),
            "side": np.where(x > 0, "right", "left"),
            "y": random.choice(["a", "b"], 300),
        }
    )
    for name in ("twice", "noise", "side", "y"):
        frame[name] = frame[name].mask(random.random(300) < 0.1)
    # Copies would give a hidden cell away, and make noise look easy to fill.
    frame = pd.concat([frame] * 2, ignore_index=True)
    table = read_table(frame.to_csv(index=False, sep=";").encode())
    found = fill_table(Dataset.from_table(table, "y", kinds={"id": "left_out"}))
    pd.testing.assert_frame_equal(found.is_filled, frame[["twice", "noise", "side"]].isna())
    assert ((found.table != table.written) == frame.isna().assign(y=False)).all().all()
    assert found.table["twice"].str.fullmatch(r"-?\d+(\.\d)?").all()
    verdicts = {column.name: column.beats_baseline for column in found.columns}
    assert verdicts == {"twice": True, "noise": False, "side": True}


def test_models_that_are_too_large_to_keep_fill_the_same(monkeypatch):
    X = load_dataset("penguins").X
    kept = KNNImputer().fit_transform(X)
    monkeypatch.setattr("knncore.predict.imputer._MOST_CELLS_KEPT", 0)
    imputer = KNNImputer().fit(X)
    assert imputer.transform(X).equals(kept) and not imputer.filler_._models
