import numpy as np
import pytest

from knncore import KNNRegressor, load_dataset
from knncore.studies.comparables import WHOLE_WEIGHT, display_unit, valuers_grid

DATA = load_dataset("diabetes")


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [1, 6, 7, 40])
@pytest.mark.parametrize("aggregate", ["mean", "adjusted"])
def test_the_grid_adds_up_as_it_is_rounded(aggregate, k, weights):
    model = KNNRegressor(k, weights=weights, aggregate=aggregate).fit(DATA.X, DATA.y - 150)
    found = [model.explain(row=row) for row in range(20)] + [model.explain(DATA.X[:1])]
    for each in found:
        grid = valuers_grid(each, 0.1, 5, 4, is_median=False)
        assert grid.parts.sum() == grid.answer == round(each.prediction / 0.1)
        assert grid.weights.sum() == WHOLE_WEIGHT
        assert not each.weights[len(grid.rows) + grid.rest :].any() and grid.rest != 1
        np.testing.assert_allclose(
            grid.parts, grid.adjusted * grid.weights / WHOLE_WEIGHT, atol=1.5
        )
        listed = len(grid.rows)
        np.testing.assert_allclose(0.1 * grid.targets[:listed], each.targets[:listed])
        if aggregate == "mean":
            assert grid.adjustments is None
            continue
        assert (grid.targets + grid.adjustments.sum(axis=1) == grid.adjusted).all()
        exact = each.corrections[list(grid.features)].to_numpy()[:listed]
        np.testing.assert_allclose(0.1 * grid.adjustments[:listed, :3], exact, atol=0.1)
        assert not grid.adjustments[:listed, :3][exact == 0].any()


@pytest.mark.parametrize(
    ("targets", "unit"),
    [
        ([59_222, 400_000, 210_000], 1),
        ([60_000, 400_000, 210_000], 100),
        ([np.pi, 7 * np.e], 0.001),
        ([0, 0], 0.001),
    ],
)
def test_amounts_are_exact_where_a_few_more_digits_make_them_so(targets, unit):
    assert display_unit(np.array(targets, float)) == pytest.approx(unit)
