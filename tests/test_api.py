import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

from knn_explorer import api
from knncore import KNNClassifier, KNNRegressor, load_dataset, predict_file

PENGUINS = load_dataset("penguins")
X = PENGUINS.X.drop(columns="body_mass_g")
MODELS = {
    "class": KNNClassifier().fit(X, PENGUINS.y),
    "number": KNNRegressor().fit(X, PENGUINS.X["body_mass_g"]),
}
ROWS = X[:12].assign(tag=[f"{n:03}" for n in range(12)]).iloc[:, ::-1]
RECORDS = json.loads(ROWS.to_json(orient="records"))
JSON, CSV = ({"content-type": kind} for kind in ("application/json", "text/csv"))


def client(model=MODELS["class"]):
    return TestClient(api.prediction_api(lambda _: model))


@pytest.mark.parametrize("model", MODELS.values())
def test_json_and_csv_get_the_command_s_predictions(model, tmp_path):
    content = ROWS.to_csv(index=False, sep=";", decimal=",").encode()
    options = {"level": 0.8, "neighbours": 2, "reasons": True}
    expected = predict_file(model, content, output=tmp_path / "out.csv", **options)
    as_csv = client(model).post("/predict", content=content, headers=CSV, params=options)
    assert as_csv.content == (tmp_path / "out.csv").read_bytes()
    found = client(model).post("/predict", json=RECORDS, params=options).json()
    assert [{name: each[name] for name in ROWS} for each in found] == RECORDS
    added = list(expected.columns[ROWS.shape[1] :])
    assert [[each[n] for n in added] for each in found] == expected[added].to_numpy().tolist()


def test_a_bad_or_absent_cell_only_flags_its_row():
    rows = [RECORDS[0] | {"year": "soon"}, {"island": "Dream"}]
    flags = [each["flags"] for each in client().post("/predict", json=rows).json()]
    assert "no number could be read in 'year'" in flags[0] and "missing value" in flags[1]
    assert client().post("/predict", json=[]).json() == []


@pytest.mark.parametrize(
    ("content", "headers", "status", "cause"),
    [
        (b"[{}]", {}, 415, "Content-Type"),
        (b"[{", JSON, 400, "can't be read"),
        (b"\xff[]", JSON, 400, "can't be read"),
        (b"[" * 100_000, JSON, 400, "can't be read"),
        (b'{"year": 1}', JSON, 400, "list of records"),
        (b'[{"year": NaN}]', JSON, 400, "Send null"),
        (b'[{"year": 1e999}]', JSON, 400, "no finite number"),
        (b'[{"year": [1]}]', JSON, 400, "holds a list"),
        (b'[{"year": "\\ud800"}]', JSON, 400, "can't be read"),
        (b'[{"year": 1}]', JSON, 422, "lack the columns 'island'"),
        (b"[{}]", JSON, 422, "lack the columns"),
        (b"", CSV, 422, "empty"),
        (b"island,year\nDream,2007\n", CSV, 422, "lack the columns"),
        (b" " * (api.MAX_REQUEST_BYTES + 1), CSV, 413, "5 MB"),
        (gzip.compress(b"1,2\n" * api.MAX_REQUEST_BYTES, mtime=0), CSV, 413, "5 MB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_its_status_and_its_cause(content, headers, status, cause):
    response = client().post("/predict", content=content, headers=headers)
    assert response.status_code == status and cause in response.json()["error"]


@pytest.mark.parametrize("query", ["level=2", "level=x", "neighbours=-1", "reasons=maybe"])
def test_a_bad_option_is_refused(query):
    assert client().post(f"/predict?{query}", json=RECORDS).status_code == 422


def test_an_unexpected_error_logs_no_cell(monkeypatch, caplog):
    monkeypatch.setattr(
        api, "predict_table", lambda _, table, **__: float(table.frame["island"][0])
    )
    response = client().post("/predict", json=RECORDS)
    assert response.status_code == 500 and "ValueError" in caplog.text
    assert "Torgersen" not in caplog.text + response.text


@pytest.mark.parametrize("model", MODELS.values())
def test_the_description_names_what_goes_in_and_what_comes_back(model):
    operation = client(model).get("/openapi.json").json()["paths"]["/predict"]["post"]
    sent, returned = (
        part["content"]["application/json"]["schema"]["items"]["properties"]
        for part in (operation["requestBody"], operation["responses"]["200"])
    )
    assert list(sent) == list(X)
    (answer,) = client(model).post("/predict", json=[{n: RECORDS[0][n] for n in sent}]).json()
    assert list(returned) == list(answer)


def test_a_model_of_an_array_takes_the_columns_in_order():
    points = np.random.default_rng(0).normal(size=(40, 2))
    model = KNNRegressor().fit(points, points[:, 0])
    content = pd.DataFrame(points, columns=["a", "b"]).to_csv(index=False)
    found = pd.read_csv(
        io.BytesIO(client(model).post("/predict", content=content, headers=CSV).content)
    )
    np.testing.assert_allclose(found["predicted target"], model.predict(points))
