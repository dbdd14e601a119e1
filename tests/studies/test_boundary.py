from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from knncore import Dataset, KNNClassifier, KNNError, Validation, load_dataset
from knncore.evaluation.report import evaluate
from knncore.evaluation.scores import SCORES
from knncore.studies.boundary import Edit, boundary, k_steps, sketch, voronoi_edges
from knncore.studies.plane import first_axes, make_plane
from knncore.studies.probe import probe
from knncore.studies.starting_point import starting_point

TOY, IRIS = load_dataset("toy"), load_dataset("iris")


def sketched(data=TOY, axes=("x1", "x2"), as_slice=False, edits=(), **parameters):
    model = KNNClassifier(**parameters)
    train, test = Validation().one_split(data)
    return sketch(model, make_plane(model, data, axes, as_slice, train), data.y, train, test, edits)


def test_steps_of_k_are_whole_to_fifty_and_end_at_the_training_size():
    assert k_steps(280)[:51] == (*range(1, 51), 60)
    assert (k_steps(7)[-1], k_steps(275)[-1], k_steps(10_000)[-1]) == (7, 275, 500)
    assert 77 in k_steps(280, also=77)


@pytest.mark.parametrize("as_slice", [False, True])
def test_each_frame_and_score_equals_scikit_learn_fitted_for_that_k(as_slice):
    data = replace(IRIS, X=IRIS.X + np.random.default_rng(0).normal(0, 0.01, IRIS.X.shape))
    axes = tuple(data.X.columns[:2])
    drawing = sketched(data, axes, as_slice, tie_break="first")
    drawn = boundary(drawing, [1, 6, 40], SCORES["accuracy"])
    train, test, back = drawing.points.train, drawing.points.test, drawn.backdrop
    X = data.X if as_slice else data.X[list(axes)]
    grid = pd.DataFrame(drawing.plane.grid(back.cells), columns=axes)
    grid = grid.assign(**X.iloc[train, 2:].median())
    for step, k in enumerate(drawn.ks):
        peer = make_pipeline(StandardScaler(), KNeighborsClassifier(k))
        peer.fit(X.iloc[train], data.y.iloc[train])
        assert_array_equal(back.classes[drawn.frames.values[:, step]], peer.predict(grid))
        assert drawn.test_scores.values[step] == peer.score(X.iloc[test], data.y.iloc[test])
        wrong = peer.predict(X.iloc[back.drawn]) != data.y.iloc[back.drawn]
        assert_array_equal(drawn.is_mistake[:, step], wrong)


def test_components_are_learned_from_training_rows_and_a_slice_inverts_them():
    drawing = sketched(IRIS, (), as_slice=True)
    peer = make_pipeline(StandardScaler(), PCA(2)).fit(IRIS.X.iloc[drawing.points.train].to_numpy())
    assert_allclose(drawing.plane.coordinates, peer.transform(IRIS.X.to_numpy()), atol=1e-9)
    spots = np.array([[1.0, -2.0]])
    assert_allclose(drawing.plane.rows_at(spots), peer.inverse_transform(spots))


def test_a_category_axis_maps_each_band_to_its_value():
    plane = make_plane(KNNClassifier(), load_dataset("penguins"), ("body_mass_g", "sex"))
    assert plane.y.levels == ("female", "male", None)
    sexes = plane.rows_at(np.array([[0, -0.4], [0, 1.3], [0, 2.2]]))["sex"]
    assert sexes[:2].tolist() == ["female", "male"]
    assert pd.isna(sexes[2])


def test_the_first_axes_are_the_most_telling_features():
    assert set(first_axes(IRIS, Validation())) == {"petal length (cm)", "petal width (cm)"}
    assert first_axes(load_dataset("digits"), Validation()) == ()


@pytest.mark.parametrize(
    ("metric", "name"),
    [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("chebyshev", "chebyshev")],
)
def test_a_probes_ball_passes_through_its_kth_neighbour(metric, name):
    drawing = sketched(metric=metric)
    scaler = StandardScaler().fit(drawing.points.coordinates[drawing.points.train])
    found = probe(drawing, (0.5, 1.0), [1, 9, 30])

    def distances(spots):
        return cdist(scaler.transform([found.location]), scaler.transform(spots), name)[0]

    nearest = np.sort(distances(drawing.points.coordinates[drawing.points.train]))
    assert_allclose(distances(found.coordinates), nearest[:30])
    for step, k in enumerate(found.ks):
        assert_allclose(distances(found.balls[step]), nearest[k - 1])
        assert_array_equal(found.votes[step], np.bincount(found.targets[:k], minlength=4))


def test_edits_add_relabel_and_remove_training_points():
    spot = (3.5, 0.0)

    def answers(*edits):
        return probe(sketched(edits=edits), spot, [1, 5]).predictions.values[0].tolist()

    add = Edit("add", value=0, spot=spot)
    assert answers() == [2, 2]
    assert answers(add) == [0, 2]
    assert answers(add, Edit("relabel", row=400, value=1)) == [1, 2]
    assert answers(add, Edit("remove", row=400)) == [2, 2]
    with pytest.raises(KNNError, match="row or a class that this data lacks"):
        answers(Edit("relabel", row=3, value=4))


def test_every_border_at_k_of_one_is_a_voronoi_edge():
    drawing = sketched()
    edges = voronoi_edges(drawing)
    spots = drawing.rows_at(drawing.plane.grid(len(edges)))
    labels = drawing.state.predict(spots, [1]).values.reshape(edges.shape)
    assert edges[:, 1:][np.diff(labels, axis=1) != 0].all()
    assert edges.mean() < 0.15


def test_the_confusion_matrix_is_of_held_out_predictions():
    model, cv = KNNClassifier(3), KFold(4, shuffle=True, random_state=1)
    expected = confusion_matrix(TOY.y, cross_val_predict(model, TOY.X, TOY.y, cv=cv))
    assert_array_equal(evaluate(model, TOY.X, TOY.y, cv).confusion, expected)


@pytest.mark.parametrize(("rare_rows", "rare_class"), [(29, "b"), (30, None)])
def test_a_class_is_rare_under_sixty_percent_of_an_even_share(rare_rows, rare_class):
    labels = ["b"] * rare_rows + ["a"] * (100 - rare_rows)
    table = pd.DataFrame({"x": np.random.default_rng(0).random(100), "class": labels})
    assert starting_point(Dataset.from_table(table, "class")).rare_class == rare_class


def test_frames_past_k_of_fifty_are_as_exact_on_a_grid_of_half_the_cells():
    drawing = sketched(IRIS, tuple(IRIS.X.columns[:2]), False)
    drawn = boundary(drawing, [50, 60, 100], SCORES["accuracy"])
    assert drawn.frames.values.shape == (200 * 200, 1)
    grid = drawing.rows_at(drawing.plane.grid(100))
    assert_array_equal(drawn.coarse_frames.values, drawing.state.predict(grid, [60, 100]).values)
    assert boundary(drawing, [60], SCORES["accuracy"]).coarse_frames is None
