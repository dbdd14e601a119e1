import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncore import Dataset, KNNError, Validation, load_model, save_model, sweep_k
from knncore.evaluation.validation import SCHEMES
from knncore.predict.archive import Archive, write_archive
from knncore.search import index_points
from knncore.space.geometry import Geometry
from knncore.space.learned import cache, forest, sample
from knncore.space.learned.cache import clear_learned_maps
from knncore.threads import set_thread_count, thread_count
from tests.evaluation.test_supervised import shuffled
from tests.predict import reference
from tests.predict.reference import tables_with_ties
from tests.space.learned.tables import learned, mixed, rules


def forested(classify=False, k=20, **params):
    return learned(classify, k, metric="forest", **params)


@pytest.fixture
def grown(monkeypatch):
    """The number of rows of each forest that is grown, starting from an empty cache."""
    sizes, grow = [], cache.with_forest
    monkeypatch.setattr(cache, "with_forest", lambda *a: sizes.append(len(a[1])) or grow(*a))
    clear_learned_maps()
    return sizes


def plain_distances(queries, points, axes):
    lengths = np.linalg.norm(queries[:, None, :axes] - points[:, :axes], axis=2)
    shared = queries[:, None, axes:] == points[:, axes:]
    return lengths + np.log((shared.shape[2] + 1) / (shared.sum(axis=2) + 1))


@parametrize_with_checks([forested(True, 8, tie_break="first")])
def test_it_keeps_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_it_beats_the_learned_metric_where_features_interact():
    (X, y), new = rules(1_500), rules(3_000, seed=1)
    ours, additive = (1 - make(True, 50).fit(X, y).score(*new) for make in (forested, learned))
    assert ours < 0.7 * additive


def test_its_leaves_are_those_of_scikit_learns_own_trees(monkeypatch):
    made = []

    def kept(*given, **options):
        made.append(RandomForestRegressor(*given, **options))
        return made[-1]

    monkeypatch.setattr(forest, "RandomForestRegressor", kept)
    rows, new = np.random.default_rng(0).integers(9, size=(2, 200, 4)).astype(np.float32) / 3
    ours = forest.grow_forest(rows, rows[:, 0] * rows[:, 1], False, lambda _: None)
    # Half a step lands on the thresholds themselves.
    for asked in (new, new + np.float32(1 / 6)):
        assert_array_equal(
            ours.leaves(asked) - ours.roots, np.hstack([f.apply(asked) for f in made])
        )


@pytest.mark.parametrize("algorithm", ["auto", "naive"])
@given(st.integers(0, 2**31), st.integers(1, 700), st.integers(1, 3), st.integers(0, 6))
def test_the_search_gives_every_row_up_to_the_kth_and_its_ties(algorithm, seed, size, axes, trees):
    random = np.random.default_rng(seed)
    coordinates = random.integers(6, size=(size + 9, axes)) * random.choice([0.1, 1])
    leaves = random.integers(random.integers(1, 60), size=(size + 9, trees)) + 60 * np.arange(trees)
    points, queries = np.split(np.hstack([coordinates, leaves]), [size])
    index = index_points(points, Geometry(pair="forest", axes=axes), algorithm)
    k, expected = random.integers(1, min(size, 200) + 1), plain_distances(queries, points, axes)
    for block in index.search(queries, k):
        for at, distances in enumerate(expected[block.queries]):
            own = slice(*block.starts[at : at + 2])
            within = distances <= np.sort(distances)[k - 1] * (1 + 1e-9)
            assert set(block.groups[own]) == set(index.groups.of_row[within])
            first_rows = index.groups.first_rows[block.groups[own]]
            assert_allclose(block.distances[own], distances[first_rows], atol=1e-12)


def test_a_search_reads_a_small_part_of_a_large_table():
    X, y = rules(4_000)
    model = forested(True).fit(X, y)
    assert model.trained_.index.share_looked_at(model.transform(rules(50, 1)[0]), 20) < 0.4


@settings(max_examples=8)
@given(tables_with_ties(mixed=True))
def test_one_search_gives_the_plain_vote_at_every_k(table):
    rows, labels, _, queries = table
    model, ks = forested(True, 5).fit(rows, labels), range(1, 11)
    space = model.trained_.space
    found = model.trained_.predict(model.features(queries), ks, probabilities=True)
    every = plain_distances(model.transform(queries), space.points, space.geometry.axes)
    for distances, by_k in zip(every, found.probabilities, strict=True):
        for k, shares in zip(ks, by_k, strict=True):
            _, expected = reference.vote(list(distances), list(labels), k, "exponential")
            assert_allclose(shares, [expected[label] for label in model.classes_], atol=1e-12)


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("most_rows", [100, 1000])
def test_row_and_column_order_change_no_bit(classify, most_rows, monkeypatch, grown):
    monkeypatch.setattr(sample, "MOST_FITTED_ROWS", most_rows)
    (X, y), order = mixed(150), np.random.default_rng(0).permutation(150)
    y = y > 2 if classify else y
    plain, other = (
        forested(classify).fit(X, y),
        forested(classify).fit(X.iloc[order, ::-1], y[order]),
    )
    assert len(grown) == 2
    assert_array_equal(other.trained_.space.points, plain.trained_.space.points[order])
    clear_learned_maps()


def test_the_thread_count_changes_no_bit(monkeypatch, grown):
    monkeypatch.setattr(forest, "_FEWEST_CELLS_FOR_THREADS", 0)
    (X, y), before, found = mixed(), thread_count(), []
    try:
        for count in (1, 3):
            set_thread_count(count)
            clear_learned_maps()
            found.append(forested().fit(X, y).trained_.space.points)
    finally:
        set_thread_count(before)
    assert len(grown) == 2
    assert_array_equal(*found)


def test_it_shares_the_learned_metrics_map_and_leaves_that_as_it_was(grown):
    X, y = mixed()
    before = learned().fit(X, y).transform(X)
    ours = forested().fit(X, y).transform(X)
    forested(k=3, weights="uniform", aggregate="adjusted").fit(X, y)
    assert len(grown) == 1
    assert_allclose(ours[:, : before.shape[1]], 0.8 * before)
    assert_array_equal(learned().fit(X, y).transform(X), before)


def test_contributions_add_up_and_go_only_to_features_that_differ():
    X, y = mixed()
    X["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(300) * 7 % 300, "D")
    model, first = forested().fit(X, y), X.iloc[:100]
    space, second = model.trained_.space, X.iloc[100:200].assign(letter=first.letter.to_numpy())
    shares = space.contributions(model.features(first), model.features(second))
    assert_allclose(shares.sum(axis=1), 1)
    assert not shares[:, 1].any() and shares.mean(axis=0).argmax() == 0
    for at, name in ((0, "x"), (5, "when")):
        one = first.assign(**{name: second[name].to_numpy()})
        shares = space.contributions(model.features(first), model.features(one))
        assert not np.delete(shares, at, axis=1).any() and shares[:, at].max() == 1
    assert not space.contributions(model.features(first), model.features(first)).any()


def test_contributions_are_the_maps_and_those_of_each_trees_first_parting():
    X, y = mixed()
    model, additive = forested().fit(X, y), learned().fit(X, y).trained_.space
    space, pair = model.trained_.space, (model.features(X[:1]), model.features(X[1:2]))
    trees, (a, b) = space.map.forest, (space.map.knots.places(row)[0] for row in pair)
    parted = np.zeros(X.shape[1])
    for node in trees.roots:
        while (feature := trees.features[node]) >= 0:
            if (a[feature] > trees.thresholds[node]) != (b[feature] > trees.thresholds[node]):
                parted[space.map.knots.positions[feature]] += 1
                break
            node = trees.children[node, int(a[feature] > trees.thresholds[node])]
    distance = plain_distances(*map(space.transform, pair), space.geometry.axes).item()
    length = 0.8 * np.linalg.norm(np.subtract(*map(additive.transform, pair)))
    expected = length * additive.contributions(*pair) + (distance - length) * parted / parted.sum()
    assert_allclose(space.contributions(*pair) * distance, expected)


@pytest.mark.parametrize("method", SCHEMES)
def test_on_shuffled_labels_it_scores_as_the_baseline_under_every_validation(method, grown):
    data = shuffled()
    cv = Validation(method, column="unit" if SCHEMES[method].column_label else None).cv(data)
    found = sweep_k(forested(True), data.X, data.y, [1, 30], cv)
    assert not found.beats_baseline
    assert abs(found.best_score - 0.5) < 3 * 0.5 / np.sqrt(found.rows_scored)
    assert grown and max(grown) < len(data.y)


@pytest.mark.parametrize("aggregate", ["mean", "adjusted"])
def test_its_intervals_cover(aggregate):
    (X, y), (X_new, y_new) = mixed(1_000), mixed(3_000, seed=1)
    low, high = forested(k=50, aggregate=aggregate).fit(X, y).predict_interval(X_new).T
    assert np.mean((low <= y_new) & (y_new <= high)) == pytest.approx(0.9, abs=0.025)


def test_a_weight_of_0_hides_a_column_from_the_trees_and_no_other_weight_moves_them():
    X, y = mixed()
    dropped = forested(feature_weights={"x": 0}).fit(X, y).transform(X)
    assert_array_equal(dropped, forested().fit(X.drop(columns="x"), y).trained_.space.points)
    plain, tripled = (forested(feature_weights=w).fit(X, y) for w in (None, {"x": 3}))
    axes = plain.trained_.space.geometry.axes
    assert_array_equal(plain.transform(X)[:, axes:], tripled.transform(X)[:, axes:])
    with pytest.raises(KNNError, match="too large"):
        forested(feature_weights={"x": 1e200}).fit(X, y)


@pytest.mark.parametrize("unit", [1e-200, 1e140])
def test_extreme_units_are_split_on_as_well(unit):
    X, y = mixed()
    model = forested().fit(X[:200].assign(x=X.x * unit), y[:200] * unit)
    assert len(model.trained_.space.map.forest.features) > 32 * 20
    predicted = model.predict(X[200:].assign(x=X.x * unit)) / unit
    assert np.corrcoef(predicted, y[200:])[0, 1] > 0.9


def test_with_nothing_that_varies_every_row_ties():
    model = forested(k=2).fit(np.ones((4, 2)), [1.0, 2, 3, 6])
    assert_allclose(model.predict([[0, 5]]), 3)
    assert model.explain(row=0).feature_shares.empty


def test_an_index_that_cannot_search_it_is_refused():
    with pytest.raises(KNNError, match="kd_tree index doesn't suit the forest"):
        forested(algorithm="kd_tree").fit(*mixed(30))


def test_growing_reports_progress_and_can_be_stopped(grown):
    def stop(done):
        if done > 0.6:
            raise InterruptedError

    (X, y), model, seen = mixed(60), forested(), []
    with pytest.raises(InterruptedError):
        model.fit(X, y, progress=stop)
    model.fit(X, y, progress=seen.append)
    assert len(grown) == 2 and seen == sorted(seen) and seen[-1] == 1


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, y = mixed(100)
    data = Dataset.from_table(X.assign(y=y), "y")
    model = forested(aggregate="adjusted", feature_weights={"x": 2}).fit(data.X, data.y)
    save_model(model, path := tmp_path_factory.mktemp("forest") / "model.knn")
    return model, path


def test_a_loaded_model_answers_as_the_saved_one_and_grows_nothing(saved, grown):
    (model, path), new = saved, mixed(50, seed=1)[0]
    loaded = load_model(path)
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    assert loaded.explain(new[:1]).corrections.equals(model.explain(new[:1]).corrections)
    assert not grown


@pytest.mark.parametrize(
    "changes",
    [
        {"roots": None},
        dict.fromkeys(("roots", "features", "thresholds", "children")),
        {"roots": lambda a: a[:0]},
        {"roots": lambda a: a - 1},
        {"roots": lambda a: a + 10**6},
        {"roots": lambda a: a.repeat(100)},
        {"features": lambda a: a + 5},
        {"features": lambda a: a - 1},
        {"features": lambda a: a.astype(float)},
        {"thresholds": lambda a: a[:-1]},
        {"thresholds": lambda a: a * np.nan},
        {"children": np.zeros_like},
        {"children": lambda a: a + 10**6},
        {"children": np.ravel},
    ],
)
def test_a_stored_forest_whose_nodes_are_not_trees_is_refused(saved, changes):
    document = Archive(saved[1]).read("model")
    for name, change in changes.items():
        array = document["learned"].pop(f"forest_{name}")
        if change is not None:
            document["learned"][f"forest_{name}"] = change(array)
    write_archive(file := io.BytesIO(), {"model": document})
    with pytest.raises(KNNError, match="damaged"):
        load_model(file.getvalue())
