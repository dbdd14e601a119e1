import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from knncore.data import BUILT_IN, load_dataset
from knncore.errors import KNNError

SHAPES = ["toy", "moons", "circles", "spirals"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_set_keeps_every_column_that_varies(name):
    data, entry = load_dataset(name), BUILT_IN[name]
    assert all(data.table.frame[column].nunique() == 1 for column in data.left_out)
    assert set(entry.axes or ()) <= set(data.X)
    assert (data.truth is not None) == entry.generated
    assert (data.task == "regression") == (name in ("california", "wave", "diabetes"))


def test_california_has_the_published_sums():
    frame = load_dataset("california").table.frame
    assert frame.shape == (20_640, 9)
    sums = frame[["MedInc", "Population", "MedHouseVal"]].sum().tolist()
    assert sums == pytest.approx([79890.6495, 29421840, 42695.04061], abs=1e-4)


def test_the_toy_set_has_a_plain_elbow():
    data = load_dataset("toy")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def accuracy(model):
        pipeline = make_pipeline(StandardScaler(), model)
        return cross_val_score(
            pipeline, data.X.to_numpy(), data.y.factorize(sort=True)[0], cv=folds
        ).mean()

    scores = {k: accuracy(KNeighborsClassifier(k)) for k in [*range(1, 51), 150]}
    best = max(scores, key=scores.get)
    assert data.y.value_counts().to_dict() == dict.fromkeys("ABCD", 100)
    assert 10 <= best <= 20
    assert scores[best] == pytest.approx(0.88, abs=0.015)
    assert max(scores[1], scores[150], accuracy(LogisticRegression())) < scores[best] - 0.05


@pytest.mark.parametrize("name", SHAPES)
def test_true_probabilities_match_how_often_each_class_is_drawn(name):
    truth = pickle.loads(pickle.dumps(load_dataset(name, overlap=0.7).truth))
    X, y = truth.draw(12_000, seed=1)
    expected = truth.expected(X).ravel()
    drawn = (y.to_numpy()[:, None] == np.unique(y)).ravel()
    for low in (0, 0.25, 0.5, 0.75):
        band = (expected >= low) & (expected <= low + 0.25)
        assert drawn[band].mean() == pytest.approx(expected[band].mean(), abs=0.025)


def test_the_waves_noise_has_the_stated_variance():
    truth = load_dataset("wave").truth
    X, y = truth.draw(50_000, seed=1)
    assert np.mean((y - truth.expected(X)) ** 2) == pytest.approx(truth.noise_variance, rel=0.03)


@pytest.mark.parametrize("name", [*SHAPES, "wave"])
@pytest.mark.parametrize("overlap", [0, 1])
def test_the_seed_fixes_a_generated_set(name, overlap):
    first, again, other = (load_dataset(name, rows=8, overlap=overlap, seed=s) for s in (1, 1, 2))
    assert first.X.shape == (8, 2)
    assert first.X.equals(again.X) and not first.X.equals(other.X)


@pytest.mark.parametrize("options", [{"name": "irises"}, {"rows": 3}, {"overlap": 2}, {"seed": -1}])
def test_a_bad_choice_is_named(options):
    with pytest.raises(KNNError, match=str(next(iter(options.values())))):
        load_dataset(**{"name": "toy", **options})
