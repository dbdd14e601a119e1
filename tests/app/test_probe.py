import re

import numpy as np
import pandas as pd
import pytest

from knn_explorer.ui.kernel_shape import kernel_svg
from knn_explorer.ui.scene import legend_of
from knn_explorer.views.explore.votes import votes_at
from knncore import Dataset, KNNClassifier
from knncore.predict.weighting import KERNELS
from knncore.studies.boundary import sketch
from knncore.studies.plane import make_plane
from knncore.studies.probe import probe
from tests.app.running import numbers


def probed(labels, k, **parameters):
    """The winner with its cause, the tally and the weights, with the i-th label at distance i."""
    labels = [*labels, *"AB"]
    distances, turns = np.arange(1.0, len(labels) + 1), np.arange(len(labels))
    table = pd.DataFrame({"x": distances * np.cos(turns), "y": distances * np.sin(turns)})
    data = Dataset.from_table(table.assign(label=labels), target="label")
    model, rows = KNNClassifier(scaling="none", **parameters), np.arange(len(labels))
    drawing = sketch(model, make_plane(model, data, ("x", "y")), data.y, rows[:-2], rows[-2:])
    near, classes = probe(drawing, (0, 0), [k]), drawing.training_data.classes
    shown = votes_at(near, 0, legend_of("label", classes), "It", str)
    verdict = classes[near.predictions.values.item()], near.decided_by(0)
    return verdict, shown["tally"], shown["weights"]


def votes(tally):
    return [numbers(line["text"])[0] for line in tally]


def test_the_tally_adds_up_to_k_however_many_classes_vote():
    _, tally, _ = probed("AAAAAAABBBBBCCCDDEEFF", 20)
    assert votes(tally) == [7, 5, 3, 5]
    assert numbers(tally[-1]["name"]) == [3]
    assert sum(line["share"] for line in tally) == pytest.approx(1)


def test_the_tally_explains_a_win_by_class_weights():
    weights = {"A": 0.1, "B": 20, "C": 3, "D": 2, "E": 2}
    verdict, tally, _ = probed("AAAAAAAAABCCDDEE", 15, class_weight=weights)
    assert verdict == ("B", "class_weights")
    votes_weights_and_shares = [numbers(line["text"]) for line in tally]
    assert votes_weights_and_shares == [[1, 20, 61], [2, 3, 18], [9, 0.1, 3], [3, 18]]


@pytest.mark.parametrize(
    ("weights", "verdict"),
    [("uniform", ("A", "votes")), ("inverse_square", ("B", "kernel"))],
)
def test_the_verdict_says_when_the_kernel_decided(weights, verdict):
    assert probed("BAABBAABAB", 3, weights=weights)[0] == verdict


def test_the_probes_lines_carry_the_kernels_weights():
    assert probed("BAABBAABAB", 3, weights="triangular")[2] == [1.5, 1, 0.5]


def test_each_kernel_has_a_shape_of_its_own_that_never_rises():
    curves = {re.findall(r'points="([^"]*)"', kernel_svg(name, 5))[-1] for name in KERNELS}
    assert len(curves) == len(KERNELS)
    for curve in curves:
        assert (np.diff([float(point.split(",")[1]) for point in curve.split()]) >= 0).all()
