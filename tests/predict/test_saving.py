import datetime
import io
import json
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold

from knncore import (
    Dataset,
    KNNClassifier,
    KNNError,
    KNNRegressor,
    load_dataset,
    load_model,
    predict_file,
    read_table,
    save_model,
)
from knncore.predict import archive
from knncore.predict.archive import Archive, is_knn_file, write_archive
from tests.formats import declare_text

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(60, 3))
LABELS = np.where(NUMBERS[:, 0] + RANDOM.normal(size=60) > 0, "good", "bad")
MIXED = pd.DataFrame(
    {
        " padded": np.where(NUMBERS[:, 0] > 1, np.nan, NUMBERS[:, 0]),
        "count": pd.array(RANDOM.integers(9, size=60), "Int64"),
        "flag": NUMBERS[:, 1] > 0,
        "colour": pd.Series(RANDOM.choice(["red", "Red", "blå", None], 60), dtype=object),
        "size": pd.Categorical(RANDOM.choice(["S", "M", "L"], 60), ["S", "M", "L"], ordered=True),
        "band": pd.cut(NUMBERS[:, 2], 3),
        "note": [f"a {word} day out" for word in RANDOM.choice(["fine", "wet", "cold"], 60)],
    }
).set_axis([f"row {row}" for row in range(60)])
declare_text(MIXED, "note")


def reloaded(model, tmp_path, data=None):
    save_model(model, tmp_path / "model.knn", data)
    return load_model(tmp_path / "model.knn")


def saved_bytes(tmp_path, **params):
    save_model(KNNClassifier(**params).fit(NUMBERS, LABELS), tmp_path / "model.knn")
    return (tmp_path / "model.knn").read_bytes()


def rewritten(content, change):
    """The file with `change` applied to its members, a dict of bytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as before:
        members = {name: before.read(name) for name in before.namelist()}
    change(members)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as after:
        for name, member in members.items():
            after.writestr(name, member)
    return file.getvalue()


@pytest.mark.parametrize(
    ("X", "y", "params"),
    [
        (NUMBERS, LABELS, {"metric": "minkowski", "p": np.inf, "n_neighbors": np.int64(3)}),
        (NUMBERS.astype("float32"), LABELS == "good", {"feature_weights": {0: 2.0, 2: 0}}),
        (NUMBERS, (LABELS == "good").astype(int), {"class_weight": {0: 3, 1: 0.5}}),
        (sparse.csr_matrix(NUMBERS.clip(0)), LABELS, {"metric": "cosine"}),
        (MIXED, pd.Series(LABELS).mask(NUMBERS[:, 1] > 1), {"costs": {("bad", "good"): 5}}),
        (MIXED, LABELS, {"threshold": ("bad", 0.3), "weights": "gaussian"}),
    ],
)
def test_a_loaded_classifier_is_the_one_that_was_saved(X, y, params, tmp_path):
    model = KNNClassifier(**params).fit(X, y)
    loaded = reloaded(model, tmp_path)
    assert isinstance(loaded, KNNClassifier)
    assert loaded.get_params() == model.get_params()
    assert loaded.classes_.dtype == model.classes_.dtype
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.kneighbors(X), model.kneighbors(X))


def test_classes_without_rows_keep_their_columns(tmp_path):
    model = KNNClassifier(1).partial_fit(NUMBERS[:1], ["b"], classes=["a", "b", "c"])
    assert reloaded(model, tmp_path).predict_proba(NUMBERS[:1]).tolist() == [[0, 1, 0]]


def test_intervals_keep_their_calibration_at_any_k(tmp_path):
    y, groups = NUMBERS.sum(axis=1), np.arange(60) // 6
    model = KNNRegressor().fit(NUMBERS, y).calibrate(GroupKFold(2).split(NUMBERS, y, groups))
    loaded = reloaded(model, tmp_path)
    for k in (5, 2):
        expected = model.set_params(n_neighbors=k).predict_interval(NUMBERS + 0.1)
        found = loaded.set_params(n_neighbors=k).predict_interval(NUMBERS + 0.1)
        np.testing.assert_array_equal(found, expected)


def test_a_learned_metric_is_loaded_and_not_learned_again(tmp_path, monkeypatch):
    model = KNNRegressor(metric="learned", feature_weights={1: 2}).fit(NUMBERS, NUMBERS[:, 0] ** 2)
    save_model(model, tmp_path / "model.knn")
    monkeypatch.delattr("knncore.space.learned.space.cached_map")
    loaded, new = load_model(tmp_path / "model.knn"), NUMBERS + 0.1
    np.testing.assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    with pytest.raises(NameError, match="cached_map"):
        loaded.fit(new, NUMBERS[:, 1])


def test_a_model_too_small_for_intervals_is_saved(tmp_path):
    model = KNNRegressor(1).fit(NUMBERS[:1], [4.0])
    assert reloaded(model, tmp_path).predict(NUMBERS[:2]).tolist() == [4, 4]


def test_a_loaded_model_reads_raw_rows_as_its_table_was_read(tmp_path):
    lines = [
        f"{w} kg,2024-01-{w:02},{'ab'[w % 2]},{-999 if w == 3 else w},{w * w}" for w in range(1, 29)
    ]
    content = "\n".join(["weight,day,kind,level,price", *lines]).encode()
    data = Dataset.from_table(
        read_table(content), "price", None, {"day": "number"}, {"level": -999}
    )
    model = KNNRegressor(2).fit(data.X, data.y)
    loaded, expected = reloaded(model, tmp_path, data), model.predict(data.X)
    raw = pd.read_csv(io.BytesIO(content)).rename(columns=str.upper).iloc[:, ::-1]
    np.testing.assert_array_equal(loaded.predict(raw), expected)
    np.testing.assert_array_equal(loaded.predict(data.X), expected)
    without_header = predict_file(loaded, "\n".join(lines).encode())
    np.testing.assert_array_equal(without_header["predicted price"], expected)


@pytest.mark.parametrize("header", [True, False])
def test_a_model_of_an_array_takes_a_files_columns_in_order(header, tmp_path):
    model = KNNClassifier().fit(NUMBERS, LABELS)
    content = pd.DataFrame(NUMBERS, columns=list("abc")).to_csv(index=False, header=header)
    found = predict_file(reloaded(model, tmp_path), content.encode())
    assert found["predicted target"].tolist() == model.predict(NUMBERS).tolist()


def test_values_come_back_with_their_types():
    frame = MIXED.drop(columns="band").assign(
        when=pd.date_range("2024-03-30", periods=60, tz="Europe/Oslo"),
        day=pd.date_range("2024-01-01", periods=60),
        maybe=pd.array([True, None, False] * 20),
        odd=[1, "1", 2.5, None, Decimal("1.10"), datetime.date(2020, 1, 2)] * 10,
        words=pd.array(["", None, "é\0"] * 20, "str"),
    )
    frame.attrs = {"new entry": {("a", 1): [np.inf, {"$ref": b"\0"}]}, "set": frozenset("ab")}
    write_archive(file := io.BytesIO(), {"some": {"whole": frame, "none": frame.iloc[:0, 1:]}})
    found = Archive(file.getvalue()).read("some")
    pd.testing.assert_frame_equal(found["whole"], frame, check_exact=True)
    pd.testing.assert_frame_equal(found["none"], frame.iloc[:0, 1:])
    assert found["whole"].attrs == frame.attrs


def test_the_file_holds_only_json_and_plain_arrays(tmp_path):
    data = load_dataset("penguins")
    save_model(KNNClassifier().fit(data.X, data.y), tmp_path / "model.knn", data)
    assert is_knn_file((tmp_path / "model.knn").read_bytes())
    with zipfile.ZipFile(tmp_path / "model.knn") as file:
        for name in file.namelist():
            if name.endswith(".json"):
                json.loads(file.read(name), parse_constant=pytest.fail)
            else:
                assert np.load(io.BytesIO(file.read(name)), allow_pickle=False).dtype != object


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: KNNClassifier(metric=lambda a, b: abs(a - b).sum()), "metric is a function"),
        (KNNClassifier, "not fitted"),
        (lambda: KNNClassifier().fit(NUMBERS, LABELS).set_params(scaling="none"), "have changed"),
        (dict, "The model is a dict"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_the_earlier_file_stays(make, cause, tmp_path):
    earlier = saved_bytes(tmp_path)
    with pytest.raises(KNNError, match=cause):
        save_model(make(), tmp_path / "model.knn")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]


def _array_of(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _edit(name, old, new):
    return lambda members: members.update({name: members[name].replace(old, new)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (_edit("knn.json", b'"version": 2', b'"version": 3'), "version 3.*newer release"),
        (_edit("model.json", b'"p":', b'"warp": 1, "p":'), "uses 'warp'.*newer release"),
        (lambda members: members.pop("knn.json"), "not a .knn file"),
        (lambda members: members.pop("arrays/1.npy"), "damaged"),
        (_edit("model.json", b'"n_neighbors": 5', b'"n_neighbors": "5"'), "damaged"),
        (_edit("model.json", b'"feature_weights": null', b'"feature_weights": 3'), "damaged"),
        (_edit("model.json", b'"decimal": "."', b'"decimal": 1'), "damaged"),
        (_edit("model.json", b'"separator": null', b'"separator": []'), "damaged"),
        (_edit("model.json", b'"target": null', b'"target": {}'), "damaged"),
        (_edit("model.json", b'"classification"', b'"regression"'), "damaged|newer"),
        (_edit("model.json", b"$frame", b"$eval"), "damaged"),
        (_edit("model.json", b"arrays/2.npy", b"arrays/1.npy"), "used twice"),
        (_edit("arrays/1.npy", b"(60,), }         ", b"(60000000000,), }"), "damaged"),
        (lambda members: members.update({"arrays/1.npy": _array_of([{}] * 60)}), "plain array"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(change, cause, tmp_path):
    with pytest.raises(KNNError, match=cause):
        load_model(rewritten(saved_bytes(tmp_path), change))


def test_a_cut_or_altered_file_is_refused_or_predicts_the_same(tmp_path):
    content = saved_bytes(tmp_path)
    expected, refused = load_model(content).predict_proba(NUMBERS), 0
    for place in range(0, len(content), 13):
        with pytest.raises(KNNError):
            load_model(content[:place])
        altered = content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :]
        try:
            np.testing.assert_array_equal(load_model(altered).predict_proba(NUMBERS), expected)
        except KNNError:
            refused += 1
    assert refused > len(content) / 13 / 2


def test_an_oversized_file_is_neither_unpacked_nor_written(tmp_path, monkeypatch):
    content = saved_bytes(tmp_path)
    padded = rewritten(content, lambda members: members.update(padding=bytes(2**21)))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(KNNError, match="limit is 1 MB"):
        save_model(KNNRegressor().fit(np.eye(400), np.arange(400)), tmp_path / "model.knn")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(KNNError, match="2 MB unpacked"):
        load_model(padded)
