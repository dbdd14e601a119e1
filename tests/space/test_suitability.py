import numpy as np
import pandas as pd
import pytest

from knncore import load_dataset
from knncore.space import embeddings
from knncore.space.features import read_features
from knncore.space.metrics import METRICS, Metric, why_unsuited
from knncore.studies.metrics.leaderboard import candidates
from tests.space.test_space import TEXTS, as_text

RANDOM = np.random.default_rng(0)
SPECIALISED = {"correlation", "spearman", "jaccard", "canberra", "braycurtis", "haversine", "dtw"}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (load_dataset("toy").X, set()),
        (load_dataset("wine").X, set()),
        (load_dataset("penguins").X, set()),
        (load_dataset("california").X, {"haversine"}),
        (load_dataset("digits").X, {"correlation", "spearman", "canberra", "braycurtis"}),
        (load_dataset("cbf").X, {"correlation", "spearman", "dtw"}),
        (pd.DataFrame(RANDOM.choice(["yes", "no"], (30, 4))), {"jaccard"}),
        (pd.DataFrame(RANDOM.choice(["red", "blue"], (30, 4))), set()),
        (as_text(TEXTS), {"jaccard"}),
        (pd.DataFrame({"lat": [1000.5, 2000], "lon": [1.0, 2]}), set()),
    ],
)
def test_a_specialised_metric_suits_only_its_kind_of_table(table, expected):
    features = read_features(table)
    assert {name for name in SPECIALISED if not why_unsuited(name, features)} == expected


def test_one_entry_brings_a_metric_to_the_leaderboard(monkeypatch):
    monkeypatch.setitem(METRICS, "new", Metric("New", "For a test.", "?", embeddings.manhattan))
    data = load_dataset("iris")
    assert "new" in {each.metric for each in candidates(read_features(data.X), 2)}
