import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knncore import KNNClassifier, KNNError, KNNRegressor
from knncore.search import DEFAULT_EFFORT
from knncore.studies.speed.recall_curve import EFFORTS, changed, recall_curve
from knncore.studies.speed.workloads import index_and_query_rows
from tests.studies.speed.clocks import ticking

X = np.random.default_rng(0).normal(size=(1_500, 40))


@pytest.mark.parametrize(("kind", "y"), [(KNNClassifier, X[:, 0] > 0), (KNNRegressor, X[:, 0])])
def test_recall_and_changes_are_those_of_the_estimator_with_lsh(kind, y):
    model = kind(scaling="none")
    *_, result = recall_curve(model, X, y, 0, 100, clock=ticking())
    train, test = (part.rows for part in index_and_query_rows(model, X, y, len(X), 0))
    assert not set(train) & set(test)
    exact = model.fit(X[train], y[train]).predict(X[test])
    rough = kind(scaling="none", algorithm="lsh").fit(X[train], y[train])
    nearest = np.argsort(cdist(X[test], X[train]))[:, :5]
    hits = [
        len(set(a) & set(b)) for a, b in zip(nearest, rough.kneighbors(X[test])[1], strict=True)
    ]
    point = result.points[DEFAULT_EFFORT]
    assert 0 < point.changed == (~np.isclose(rough.predict(X[test]), exact)).sum()
    assert point.recall == pytest.approx(np.mean(hits) / 5)
    assert result.points[1].recall < point.recall < result.points[10].recall


def test_efforts_past_the_budget_are_left_out():
    *_, result = recall_curve(KNNClassifier(), X, X[:, 0] > 0, 0, 0.8, clock=ticking())
    assert result.points
    assert result.left_out
    assert (*result.points, *result.left_out) == EFFORTS


def test_rounding_is_not_a_changed_prediction():
    exact = np.array([1.0, 2.0, 3.0, 4.0])
    assert changed(exact + np.array([1e-15, 0, 0.5, -1.5]), exact, False) == (2, 1.0)


def test_a_metric_that_lsh_does_not_suit_is_refused():
    with pytest.raises(KNNError, match="LSH only suits"):
        next(recall_curve(KNNClassifier(metric="manhattan"), X, X[:, 0] > 0, 0, 1))
