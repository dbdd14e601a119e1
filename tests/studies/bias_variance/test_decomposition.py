import numpy as np
import pytest

from knncore import KNNClassifier, KNNRegressor, load_dataset, sweep_k
from knncore.studies.bias_variance import estimated_decomposition, exact_decomposition


def last(results):
    return list(results)[-1]


@pytest.mark.parametrize(("name", "model"), [("wave", KNNRegressor()), ("toy", KNNClassifier())])
def test_the_three_parts_add_up_to_the_measured_error(name, model):
    split = last(exact_decomposition(model, load_dataset(name)))
    # 24,000 squared errors give their mean a relative standard error of about 1% to 1.5%.
    np.testing.assert_allclose(split.total, split.measured, rtol=0.04)
    assert split.variance[0] > 5 * split.bias[0]
    assert split.bias[-1] > 5 * split.variance[-1]


def test_with_fixed_inputs_the_variance_is_the_noise_over_k():
    data = load_dataset("wave", overlap=0.5)
    split = last(
        exact_decomposition(KNNRegressor(), data, fixed_inputs=True, models=400, test_rows=200)
    )
    assert split.noise == 0.25
    # At a large K the answers move together, leaving few independent draws: about 4% of error.
    np.testing.assert_allclose(split.variance, 0.25 / split.ks, rtol=0.1)


def test_the_estimate_for_real_data_is_close_to_the_exact_one_at_that_size():
    # Many repeats, since at the largest K a few dozen leave either variance 15% uncertain.
    data = load_dataset("wave", rows=2_000)
    estimate = last(estimated_decomposition(KNNRegressor(), data.X, data.y, partitions=200))
    same_size = load_dataset("wave", rows=estimate.training_rows)
    exact = last(exact_decomposition(KNNRegressor(), same_size, models=300, test_rows=1_000))
    assert (estimate.training_rows, estimate.noise) == (800, None)
    np.testing.assert_array_equal(estimate.ks, exact.ks)
    np.testing.assert_allclose(estimate.variance, exact.variance, rtol=0.15)
    np.testing.assert_allclose(estimate.bias, exact.bias + exact.noise, rtol=0.1)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_error_for_classes_is_on_the_scale_of_the_brier_score(classes):
    X, y = np.random.default_rng(0).random((1_000, 2)), np.arange(1_000) % classes
    split = last(estimated_decomposition(KNNClassifier(), X, y))
    brier = sweep_k(KNNClassifier(), X, y, [1], scoring="brier").best_score
    assert split.total[0] == pytest.approx(brier, rel=0.15)
