import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from knncore import Dataset, KNNError, KNNRegressor, Validation, load_dataset
from knncore.data.new_rows import read_new_rows
from knncore.predict import intervals
from knncore.predict.files import predict_table
from knncore.predict.intervals import calibrate


def draw(rows, seed, noise=lambda x: 0.1 + x**2):
    random = np.random.default_rng(seed)
    X = random.random((rows, 2))
    return X, np.sin(4 * X[:, 1]) + noise(X[:, 0]) * random.normal(size=rows)


def people(count, seed, visits=6):
    """A person's rows lie together, and share an effect that no feature tells."""
    random, person = np.random.default_rng(seed), np.repeat(np.arange(count), visits)
    X = random.random((count, 3))[person] + random.normal(0, 0.003, (len(person), 3))
    y = X[:, 0] + random.normal(size=count)[person] + random.normal(0, 0.05, len(person))
    return X, y, person


def covered(model, X, y, level=0.9):
    low, high = model.predict_interval(X, level).T
    return (low <= y) & (y <= high)


@pytest.mark.parametrize(
    "parameters", [{}, {"n_neighbors": 1}, {"weights": "distance"}, {"aggregate": "median"}]
)
@pytest.mark.parametrize("noise", [lambda x: 0.1 + x**2, lambda x: 0.3])
def test_90_percent_are_covered_and_so_are_those_of_the_hardest_quarter(parameters, noise):
    overall, hardest = [], []
    for seed in range(6):
        model = KNNRegressor(**parameters).fit(*draw(1_500, seed, noise))
        X, y = draw(3_000, 100 + seed, noise)
        inside, widths = covered(model, X, y), np.diff(model.predict_interval(X)).ravel()
        overall.append(inside.mean())
        hardest.append(inside[widths >= np.quantile(widths, 0.75)].mean())
    assert 0.88 <= np.mean(overall) <= 0.92
    assert 0.88 <= np.mean(hardest) <= 0.93


def test_intervals_widen_with_the_noise_and_nest_by_level():
    model, (X, y) = KNNRegressor(15).fit(*draw(3_000, 0)), draw(5_000, 1)
    widths = [np.diff(model.predict_interval(X, level)).ravel() for level in (0.5, 0.9, 0.99)]
    assert (np.diff(widths, axis=0) > 0).all()
    assert widths[1][X[:, 0] > 0.75].mean() > 4 * widths[1][X[:, 0] < 0.25].mean()
    assert covered(model, X, y)[X[:, 0] > 0.75].mean() == pytest.approx(0.9, abs=0.03)
    assert covered(model, X, y, 0.5).mean() == pytest.approx(0.5, abs=0.03)


def test_errors_and_difficulties_are_those_of_a_plain_leave_one_out():
    X, y = draw(80, 0)
    found = calibrate(KNNRegressor(scaling="none").fit(X, y).trained_, 5)
    others = np.argsort(np.linalg.norm(X[:, None] - X, axis=2), axis=1)[:, 1:]
    errors = np.abs(y - y[others[:, :5]].mean(axis=1))
    assert found.errors == pytest.approx(errors[found.rows])
    assert found.difficulties == pytest.approx(errors[others[:, :30]].mean(axis=1)[found.rows])


def test_copies_do_not_shrink_the_intervals():
    X, y = draw(800, 0)
    model = KNNRegressor(2).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert covered(model, *draw(4_000, 1)).mean() == pytest.approx(0.9, abs=0.03)


def test_rows_that_agree_by_necessity_are_not_copies():
    def table(rows, seed):
        random = np.random.default_rng(seed)
        X = random.integers(0, 3, (rows, 2))
        return X, 10 * X.sum(axis=1) + random.normal(size=rows)

    model = KNNRegressor().fit(*table(1_500, 0))
    assert covered(model, *table(4_000, 1)).mean() == pytest.approx(0.9, abs=0.03)


def test_a_person_s_rows_do_not_shrink_the_intervals():
    (X, y, person), new = people(400, 0), people(3_000, 1, visits=1)[:2]
    model = KNNRegressor().fit(X, y)
    assert covered(model, *new).mean() < 0.5
    model.calibrate(GroupKFold().split(X, y, person))
    assert covered(model, *new).mean() == pytest.approx(0.9, abs=0.04)

    frame = pd.DataFrame(X, columns=list("abc"))
    frame = frame.assign(patient_id=[f"P{each:04}" for each in person], y=y)
    found = []
    for rows in (frame, frame.sample(frac=1, random_state=0).reset_index(drop=True)):
        data = Dataset.from_table(rows, target="y")
        model = Validation().fit(KNNRegressor(), data)
        assert covered(model, *new).mean() == pytest.approx(0.9, abs=0.04)
        found.append(model.predict_interval(new[0]))
    assert found[0] == pytest.approx(found[1])


def test_the_future_does_not_shrink_the_intervals():
    steps = np.random.default_rng(0).normal(size=(2, 600))
    X, y = np.arange(600.0)[:, None], steps[0].cumsum()
    model = KNNRegressor().fit(X, y)
    with_future = np.diff(model.predict_interval([[650.0]])).item()
    model.calibrate(TimeSeriesSplit().split(X))
    assert np.diff(model.predict_interval([[650.0]])).item() > 4 * with_future

    data = Dataset.from_table(pd.DataFrame({"x": X[:, 0] + steps[1] / 9, "y": y}), target="y")
    model = Validation("time").fit(KNNRegressor(), data)
    assert np.diff(model.predict_interval([[650.0]])).item() > 4 * with_future


def test_the_learned_metric_is_fitted_without_the_rows_that_it_is_scored_on(monkeypatch):
    model, fits, real = KNNRegressor(metric="learned").fit(*draw(400, 0)), [], intervals.FittedState

    def recording(params, rows, progress):
        fits.append(rows.rows)
        return real(params, rows, progress)

    monkeypatch.setattr(intervals, "FittedState", recording)
    assert covered(model, *draw(3_000, 1)).mean() == pytest.approx(0.9, abs=0.04)
    assert np.bincount(np.concatenate(fits)).tolist() == [4] * 400


def test_a_function_as_the_metric_gets_the_intervals_of_its_named_twin():
    X, y = draw(60, 0)
    models = [KNNRegressor(metric=m) for m in ("manhattan", lambda a, b: np.abs(a - b).sum())]
    named, function = (model.fit(X, y).predict_interval(X[:5] + 0.01) for model in models)
    assert function == pytest.approx(named)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("most_rows", [100, 10_000])
def test_row_order_never_changes_an_interval(copies, most_rows, monkeypatch):
    monkeypatch.setattr(intervals, "MOST_SCORED_ROWS", most_rows)
    data = load_dataset("penguins")
    rows = pd.concat([data.X.astype({"island": object})] * copies).dropna(subset="body_mass_g")
    found = []
    for seed in (0, 1):
        X = rows.sample(frac=1, random_state=seed)
        model = KNNRegressor().fit(X.drop(columns="body_mass_g"), X.body_mass_g)
        found.append(model.predict_interval(rows[:50]))
        assert len(calibrate(model.trained_, 5).rows) == min(most_rows, len(rows))
    assert found[0] == pytest.approx(found[1])


def test_intervals_follow_k_added_rows_and_a_pickle():
    (X, y), new = draw(300, 0), draw(20, 1)[0]
    model = KNNRegressor().fit(X[:200], y[:200])
    model.predict_interval(new)
    model.partial_fit(X[200:], y[200:]).predict_interval(new)
    expected = KNNRegressor(9).fit(X, y).predict_interval(new)
    assert model.set_params(n_neighbors=9).predict_interval(new) == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(model)).predict_interval(new) == pytest.approx(expected)


def test_a_constant_target_has_no_width_and_a_positive_one_no_negative_bound():
    X, y = draw(200, 0)
    assert KNNRegressor().fit(X, np.full(200, 3.0)).predict_interval(X[:1]).tolist() == [[3, 3]]
    assert KNNRegressor().fit(X, y**4).predict_interval(X).min() == 0


@pytest.mark.parametrize(
    ("rows", "level", "message"),
    [
        (8, 0.9, "90% needs the errors of 9 held-out rows, and this data gives 8"),
        (98, 0.99, "errors of 99 held-out"),
        (1, 0.5, "gives 0"),
        (50, 90, "between 0 and 1"),
        (50, "high", "between 0 and 1"),
    ],
)
def test_a_level_that_the_rows_cannot_support_is_refused(rows, level, message):
    X, y = draw(rows, 0)
    with pytest.raises(KNNError, match=message):
        KNNRegressor(1).fit(X, y).predict_interval(X, level)


@pytest.mark.parametrize("rows", [8, 9, 200])
def test_a_file_gets_the_estimator_s_intervals_or_a_note(rows):
    X, y = draw(rows, 0)
    data = Dataset.from_table(pd.DataFrame(X, columns=["a", "b"]).assign(y=y), task="regression")
    fitted = Validation().fit(KNNRegressor(3), data)
    found = predict_table(fitted, read_new_rows(b"a,b\n0.2,0.9\n", data.schema, "y"))
    if rows == 8:
        assert found.level is None and "errors of 9" in found.notes[0]
    else:
        expected = fitted.predict_interval([[0.2, 0.9]])
        assert found.added[["low 90%", "high 90%"]].to_numpy() == pytest.approx(expected)
