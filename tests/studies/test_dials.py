import math

import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from knncore import KNNClassifier, Validation, load_dataset
from knncore.studies.boundary import boundary_frames, sketch
from knncore.studies.dials import Exponent, Stretch, turned
from knncore.studies.plane import make_plane

TOY = load_dataset("toy")


def sketched(model, data=TOY, axes=("x1", "x2")):
    train, test = Validation().one_split(data)
    return sketch(model, make_plane(model, data, axes, train=train), data.y, train, test)


@pytest.mark.parametrize(
    ("dial", "value", "p", "factors"),
    [
        (Exponent(), 1.0, 1, [1, 1]),
        (Exponent(), 1.5, 1.5, [1, 1]),
        (Exponent(), 6.0, 6, [1, 1]),
        (Stretch("x1"), 0.2, 2, [0.2, 1]),
        (Stretch("x2"), 15.0, 2, [1, 15]),
    ],
)
def test_a_turned_dial_predicts_as_scikit_learn(dial, value, p, factors):
    model = KNNClassifier(tie_break="first")
    drawing = sketched(model).refitted(turned(model, dial, value))
    rows, grid = drawing.points.coordinates[drawing.points.train], drawing.plane.grid(30)
    scaler = StandardScaler().fit(rows)
    peer = KNeighborsClassifier(p=p)
    peer.fit(scaler.transform(rows) * factors, drawing.state.training.targets)
    expected = peer.predict(scaler.transform(grid) * factors)
    assert_array_equal(boundary_frames(drawing, [5], 30).values[:, 0], expected)


@pytest.mark.parametrize("dial", [Exponent(), Stretch("x1")])
def test_a_dial_stands_where_it_was_turned_and_comes_back_to_the_same_model(dial):
    model = KNNClassifier(feature_weights={"x2": 3.0})
    steps = dial.steps(sketched(model))
    assert dial.rest in steps and list(steps) == sorted(set(steps))
    for value in steps:
        at_step = turned(model, dial, value)
        assert dial.value(at_step.params()) == value
        assert turned(at_step, dial, dial.rest).get_params() == model.get_params()


def test_p_runs_from_below_one_to_infinity():
    steps = Exponent().steps(sketched(KNNClassifier()))
    assert steps[0] < 1 and steps[-1] == math.inf


def test_a_stretch_reaches_from_one_axis_deciding_to_the_other_in_any_units():
    axes, penguins = ("bill_length_mm", "body_mass_g"), load_dataset("penguins")
    drawing = sketched(KNNClassifier(scaling="none"), penguins, axes)
    ranges = penguins.X[list(axes)].max() - penguins.X[list(axes)].min()
    for name, other in (axes, axes[::-1]):
        steps, even = Stretch(name).steps(drawing), ranges[other] / ranges[name]
        assert steps[0] < even / 10 and steps[-1] > even * 10
        assert 1 in steps and len(steps) <= 40
