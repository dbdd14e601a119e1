import numpy as np
import pandas as pd
import pytest

from knncore import Dataset, KNNRegressor, load_dataset, sweep_k
from knncore.data import BUILT_IN, conform
from knncore.studies.health import check_health

ROWS = 300
RANDOM = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "temperature": RANDOM.uniform(-2, 40, ROWS),
        "sensor": RANDOM.uniform(600, 2000, ROWS),
        "balance": RANDOM.uniform(-50, 900, ROWS),
        "rare": RANDOM.uniform(7, 1200, ROWS),
        "y": RANDOM.uniform(0.2, 2.2, ROWS),
    }
)
OUTAGE = CLEAN.index % 10 == 0
SENSORS = CLEAN.mask(np.tile(OUTAGE[:, None], 5), -200)
SENSORS["rare"] = SENSORS.rare.where(CLEAN.index % 10 == 1, -200)


def with_code(column, code, others=None):
    values = CLEAN[column] if others is None else pd.Series(others)
    return CLEAN.assign(**{column: values.mask(OUTAGE, code)})


def test_a_code_in_the_target_is_missing_in_the_features_too():
    data = Dataset.from_table(SENSORS, "y")
    assert data.missing_codes == dict.fromkeys(CLEAN, -200)
    assert data.dropped_rows == OUTAGE.sum()
    assert data.X.min().min() > -200
    assert data.X.rare.count() == ROWS / 10
    assert sum("-200" in note for note in data.notes) == 1


def test_a_code_in_the_target_earns_no_score():
    # One sensor works throughout, or the rows of the outage would be held out together as copies.
    table = SENSORS.assign(balance=CLEAN.balance)

    def best(**options):
        data = Dataset.from_table(table, "y", **options)
        return max(sweep_k(KNNRegressor(), data.X, data.y, ks=[5], scoring="r2").mean_scores)

    assert best() < 0.1
    assert best(missing_codes={}) > 0.99


@pytest.mark.parametrize("codes", [{}, {"sensor": -200}])
def test_a_given_mapping_is_exactly_what_is_read(codes):
    data = Dataset.from_table(SENSORS, "y", missing_codes=codes)
    assert data.missing_codes == codes
    assert list(data.X.columns[data.X.isna().any()]) == list(codes)
    assert data.dropped_rows == 0


def test_new_rows_get_the_codes_that_were_found():
    new = conform(SENSORS[:1].astype(str), Dataset.from_table(SENSORS, "y").X)
    assert new.isna().all(axis=None)


@pytest.mark.parametrize(
    ("column", "code"),
    [("temperature", -999), ("rare", -200), ("y", -200), ("y", 9999), ("y", -1)],
)
def test_an_unmistakable_code_is_read_as_missing(column, code):
    assert Dataset.from_table(with_code(column, code), "y").missing_codes == {column: code}


DOUBTFUL = {
    "a cap": with_code("sensor", 99999, CLEAN.sensor * 20),
    "a cap in the target": with_code("y", 99999, CLEAN.sensor * 20),
    "a zero": with_code("sensor", 0, CLEAN.sensor + 900),
    "a zero in the target": with_code("y", 0, CLEAN.sensor + 900),
    "a total loss": with_code("y", -100, CLEAN.rare),
    "never contacted": with_code("rare", -1, CLEAN.rare + 50),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_code_stays_a_number_and_is_a_health_finding(case):
    data = Dataset.from_table(DOUBTFUL[case], "y")
    assert data.missing_codes == {}
    assert data.X.notna().all(axis=None)
    assert data.dropped_rows == 0
    assert "missing_codes" in check_health(KNNRegressor(), data).findings


def test_the_remedy_for_a_doubtful_code_keeps_the_codes_in_use():
    table = DOUBTFUL["a cap"].assign(temperature=SENSORS.temperature)
    health = check_health(KNNRegressor(), Dataset.from_table(table, "y"))
    codes = health.findings["missing_codes"].remedy.data["missing_codes"]
    assert codes == {"temperature": -200, "sensor": 99999}


@pytest.mark.parametrize(
    ("labels", "codes"),
    [([-1, 1], {}), ([-1, 7, 8], {}), ([1, 2, 999], {}), ([-999, 0, 1], {"y": -999})],
)
def test_only_a_far_negative_class_is_a_code(labels, codes):
    data = Dataset.from_table(CLEAN.assign(y=np.resize(labels, ROWS)), "y")
    assert data.missing_codes == codes


def test_a_column_set_to_category_keeps_its_labels():
    table = with_code("rare", -999, np.arange(ROWS) % 3)
    assert Dataset.from_table(table, "y", kinds={"rare": "category"}).missing_codes == {}


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_built_in_set_has_a_code(name):
    data = load_dataset(name)
    assert Dataset.from_table(data.table, data.y.name).missing_codes == {}
