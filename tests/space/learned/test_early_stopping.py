from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from knncore.predict.fitted import FittedState
from knncore.space.features import read_features
from knncore.space.learned.sample import Supervision, draw_sample, early_stopping_splits
from tests.space.learned.tables import learned, mixed


def splits_of(X, y, groups=None, times=None):
    supervision = Supervision(y, False, None, groups, times)
    positions, rng = np.arange(X.shape[1]), np.random.default_rng(0)
    sample = draw_sample(read_features(X), positions, supervision, rng)
    splits = early_stopping_splits(sample.groups, None if times is None else times[sample.rows])
    assert len(splits) == 4
    return [(sample.rows[training], sample.rows[held]) for training, held in splits]


def fitted(X, y, **arrays):
    model = learned()
    return FittedState(model.params(), replace(model.training_data(X, y), **arrays))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_no_split_parts_copies_or_a_group_or_holds_out_the_past(grouped, timed):
    rng = np.random.default_rng(0)
    X, _ = mixed(200)
    original = np.append(np.arange(200), np.arange(15))
    groups = rng.integers(60, size=215) if grouped else None
    times = rng.integers(40, size=215) if timed else None
    for training, held in splits_of(X.iloc[original], rng.normal(size=215), groups, times):
        assert not set(original[training]) & set(original[held])
        assert not grouped or not set(groups[training]) & set(groups[held])
        assert not timed or times[training].max() < times[held].min()


def test_every_row_is_held_out_once():
    held = np.concatenate([held for _, held in splits_of(*mixed(50))])
    assert sorted(held) == list(range(50))


def test_features_that_only_tell_groups_apart_count_less_once_the_groups_are_known():
    rng = np.random.default_rng(0)
    person, x = rng.integers(60, size=600), rng.normal(size=600)
    X = pd.DataFrame(rng.normal(size=(60, 3))[person]).assign(x=x)
    y = x + rng.normal(size=60)[person]
    alone, grouped = (fitted(X, y, groups=g).space.summary().importances for g in (None, person))
    assert grouped.drop("x").sum() < 0.8 * alone.drop("x").sum()


def test_the_latest_rows_are_learned_from_too():
    rng = np.random.default_rng(0)
    shop = np.append(rng.choice(["a", "b"], 300), rng.choice(["a", "b", "c", "d"], 100))
    X = pd.DataFrame({"shop": shop, "x": rng.normal(size=400)})
    y = X.x + 2 * X.shop.isin(["b", "d"]) + 0.3 * rng.normal(size=400)
    shops = fitted(X, y, times=np.arange(400)).space.summary().categories["shop"]
    between = pd.DataFrame(shops.distances, shops.levels, shops.levels)
    assert between.c.a < between.c.d / 2
    assert between.d.b < between.d.a / 2


def test_row_order_and_the_numbers_of_the_groups_change_nothing():
    (X, y), rng = mixed(120), np.random.default_rng(0)
    groups, times, order = (
        rng.integers(30, size=120),
        rng.integers(9, size=120),
        rng.permutation(120),
    )
    plain = fitted(X, y, groups=groups, times=times)
    other = fitted(X.iloc[order], y[order], groups=99 - groups[order], times=times[order])
    assert_array_equal(other.space.points, plain.space.points[order])


def test_one_group_leaves_the_distance_as_it_starts():
    state = fitted(*mixed(40), groups=np.zeros(40, int))
    assert state.space.map.steps == 0
    assert len(np.unique(state.space.points, axis=0)) == 40


def test_rows_that_must_repeat_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    level = rng.integers(40, size=900)
    X, truth = pd.DataFrame({"level": pd.Categorical(level)}), rng.normal(size=40)[level]
    model = learned(k=50).fit(X, truth + 0.3 * rng.normal(size=900))
    assert model.score(X, truth) > 0.97
