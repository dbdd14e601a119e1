import json
import math
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knn_explorer.session.migrations import with_guesses_of
from knn_explorer.session.settings import AUTO_K, CODECS, DEFAULTS, Settings
from knn_explorer.session.stored import Stored, from_file, from_link, to_file, to_link
from knncore import Dataset, KNNError, Pick
from knncore.space.metrics import METRICS
from knncore.studies.boundary import Edit
from tests.data.test_target import GUESSES
from tests.data.test_target import table as guessed_table

COLUMNS = ["price", 'say "hi"', "a&b=c", "5"]

# Every setting, away from its default, as format version 1 stores it. These must always open.
VERSION_1_LINK = (
    "v=1&data=upload&file=0123abcd&rows=100&overlap=0.2&seed=7&sheet=Q1&encoding=cp1252"
    "&separator=%3B&decimal=,&header=false&target=c1&task=regression&kinds={%22c4%22:%22category%22}"
    "&missing_codes={%22c3%22:-200.0}&drop_repeats=true&min_class_rows=5&k=13&metric=minkowski&p=inf"
    "&scaling=robust&weights=distance&feature_weights={%22c2%22:0.0,%22c3%22:1.5}&tie_break=prior"
    "&class_weight=balanced&aggregate=median&algorithm=brute"
    "&tuned={%22by%22:%22tune%22,%22scoring%22:%22rmse%22,%22held_out%22:0.43,%22error%22:0.01}"
    "&scoring=mae&validation=groups&folds=4&test_share=0.2&fold_column=c4&k_range=[3,90]&odd_k=true"
    "&axes=[%22c3%22,%22c2%22]&picture=slice&labels=predicted&points=test&voronoi=true&probe=[1.5,-2.0]"
    "&edits=[{%22action%22:%22add%22,%22value%22:2.0,%22spot%22:[1.0,2.0]},"
    "{%22action%22:%22remove%22,%22row%22:8}]&present=true&metrics.p=3&metrics.shown=[%22cosine%22]"
)
VERSION_1_FILE = rb"""{"format": "knn-explorer-settings", "version": 1, "settings": {
  "data": "upload", "file": "0123abcd", "rows": 100, "overlap": 0.2, "seed": 7, "sheet": "Q1",
  "encoding": "cp1252", "separator": ";", "decimal": ",", "header": false, "target": "price",
  "task": "regression", "kinds": {"5": "category"}, "missing_codes": {"a&b=c": -200},
  "drop_repeats": true, "min_class_rows": 5, "k": 13, "metric": "minkowski", "p": "inf",
  "scaling": "robust", "weights": "distance", "feature_weights": {"say \"hi\"": 0, "a&b=c": 1.5},
  "tie_break": "prior", "class_weight": "balanced", "aggregate": "median", "algorithm": "brute",
  "tuned": {"by": "tune", "scoring": "rmse", "held_out": 0.43, "error": 0.01}, "scoring": "mae",
  "validation": "groups", "folds": 4, "test_share": 0.2, "fold_column": "5", "k_range": [3, 90],
  "odd_k": true, "axes": ["a&b=c", "say \"hi\""], "picture": "slice", "labels": "predicted",
  "points": "test", "voronoi": true, "probe": [1.5, -2], "present": true,
  "edits": [{"action": "add", "value": 2, "spot": [1, 2]}, {"action": "remove", "row": 8}],
  "metrics.p": 3, "metrics.shown": ["cosine"]}}"""
EVERYTHING = Settings(
    data="upload", file="0123abcd", rows=100, overlap=0.2, seed=7, sheet="Q1", encoding="cp1252",
    separator=";", decimal=",", header=False, target="price", task="regression",
    kinds=(("5", "category"),), missing_codes=(("a&b=c", -200),), drop_repeats=True,
    min_class_rows=5, k=13, metric="minkowski", p=math.inf, scaling="robust", weights="distance",
    feature_weights=(('say "hi"', 0), ("a&b=c", 1.5)), tie_break="prior", class_weight="balanced",
    aggregate="median", algorithm="brute", scoring="mae",
    validation="groups", folds=4, test_share=0.2, fold_column="5", k_range=(3, 90), odd_k=True,
    axes=("a&b=c", 'say "hi"'), picture="slice", labels="predicted", points="test", voronoi=True,
    probe=(1.5, -2), edits=(Edit("add", value=2, spot=(1, 2)), Edit("remove", row=8)), present=True,
    options=(("metrics.p", 3), ("metrics.shown", ("cosine",))),
)  # fmt: skip


def opened(query):
    return from_link(dict(parse_qsl(query))).settings(COLUMNS)


def test_a_version_1_link_and_file_open_whole():
    assert opened(VERSION_1_LINK) == (EVERYTHING, [])
    assert from_file(VERSION_1_FILE).settings(COLUMNS) == (EVERYTHING, [])


def test_a_version_1_view_keeps_its_shuffled_folds_and_reads_no_missing_code():
    link, _ = opened("v=1&k=7")
    file = b'{"format": "knn-explorer-settings", "version": 1, "settings": {"k": 7}}'
    assert link == from_file(file).settings(COLUMNS)[0]
    assert link == DEFAULTS.changed(k=7, validation="folds", missing_codes=(), picture="alone")
    assert opened(urlencode(to_link(link, COLUMNS))) == (link, [])
    assert opened("v=2&k=7")[0] == DEFAULTS.changed(k=7)


def test_a_version_1_view_keeps_a_persons_column_as_a_feature():
    table = pd.DataFrame({"speaker": list("abcd") * 5, "subject": [1, 2, 3, 4] * 5})
    table["target"] = np.sin(range(20))
    new = with_guesses_of(1, DEFAULTS, table)
    assert dict(new.kinds) == {"speaker": "category", "subject": "number"}
    assert with_guesses_of(2, DEFAULTS, table) == DEFAULTS


def test_an_earlier_view_of_ones_own_table_keeps_k_at_5():
    assert opened("v=2&data=upload&file=0123abcd")[0].k == 5
    assert opened("v=2&data=team:sales.csv&k=9")[0].k == 9
    assert opened("v=3&data=upload&file=0123abcd")[0].k == AUTO_K


def test_a_version_2_view_keeps_its_guessed_target_and_its_thinly_shared_labels():
    table = pd.DataFrame({"x": np.sin(range(900)), "Surname": [f"n{n % 300}" for n in range(900)]})
    table["kind"], table["Zip"] = list("abc") * 300, [98101, 98052] * 450
    new = with_guesses_of(2, upload := DEFAULTS.changed(data="upload"), table)
    assert (new.target, new.kinds) == ("Zip", (("Surname", "category"),))
    assert with_guesses_of(3, upload, table) == upload


def test_a_version_2_view_with_no_target_leaves_names_out_unless_they_are_all_that_there_is():
    names = [f"{first} {second} Foods" for first in ["Kal", "Mor", "Tev"] for second in "abcdefgh"]
    table = pd.DataFrame({"name": names, "size": np.sin(range(24))})
    view = DEFAULTS.changed(data="upload", task="similarity")
    assert with_guesses_of(2, view, table).kinds == (("name", "left_out"),)
    assert with_guesses_of(2, view, table[["name"]]) == view


def test_a_link_to_an_upload_carries_its_picks_and_names_no_column():
    chosen = {"n_neighbors": 7, "metric": "manhattan", "feature_weights": {COLUMNS[2]: 0.5}}
    start = chosen | {"n_neighbors": 5, "feature_weights": None}
    picks = [Pick("tuning", "price", start, chosen, 40, "0a1b", 0.02, 0.01)]
    link = to_link(upload := DEFAULTS.changed(data="upload"), COLUMNS, picks)
    assert "price" not in link["picks"] and COLUMNS[2] not in link["picks"]
    assert from_link(link).picks(COLUMNS) == picks
    assert from_file(to_file(upload, picks).encode()).picks(COLUMNS) == picks


def test_a_version_1_view_keeps_a_postal_code_a_number_and_its_classes():
    table = pd.DataFrame({"zip": [98101, 98052] * 50, "Class": [n % 40 for n in range(100)]})
    new = with_guesses_of(1, DEFAULTS, table)
    assert (dict(new.kinds), new.task) == ({"zip": "number"}, "classification")
    assert with_guesses_of(1, DEFAULTS, table.rename(columns={"Class": "y"})).task is None


def test_version_3_leaves_out_these_defaults():
    left_out = {name: value for name, value in vars(DEFAULTS).items() if value}
    assert left_out == {
        "data": "toy", "metric": "auto", "p": 2, "scaling": "standard",
        "weights": "uniform", "tie_break": "nearest", "class_weight": "auto", "aggregate": "mean",
        "algorithm": "auto", "scoring": "auto", "validation": "auto", "folds": 5,
        "test_share": 0.3, "k_range": (1, 50), "labels": "true",
        "points": "all", "text": "words", "window": 0.1,
    }  # fmt: skip


@pytest.mark.parametrize("data", ["upload", "team:sales.csv"])
def test_every_setting_survives_a_link_and_a_file(data):
    settings = EVERYTHING.changed(
        data=data,
        keep_case=True,
        window=0.3,
        orders=((COLUMNS[0], (2, 0, 1)),),
        text="meaning",
        **{"page.word": "5", "page.p": math.inf},
    )
    settings = settings.changed(costs=((0, 1, 5.0),), threshold=(1, 0.25), positive_class=0)
    link = to_link(settings, COLUMNS)
    assert link.keys() >= CODECS.keys()
    assert opened(urlencode(link)) == (settings, [])
    assert from_file(to_file(settings).encode()).settings(COLUMNS) == (settings, [])


def test_a_link_to_an_upload_holds_no_column_name():
    link = str(to_link(EVERYTHING, COLUMNS))
    assert not [name for name in ("price", "hi", "a&b") if name in link]


@pytest.mark.parametrize(
    "bad",
    ["k=0", "k=2.5", "k=true", "metric=Euclidean", "p=NaN", "target=gone", "probe=[1]", "x=1"],
)
def test_a_bad_value_falls_back_with_a_notice_and_the_rest_hold(bad):
    settings, notices = opened(f"scaling=none&{bad}")
    assert settings == DEFAULTS.changed(scaling="none")
    assert len(notices) == 1
    assert bad.split("=")[0] in notices[0]


@pytest.mark.parametrize(
    "bad",
    [{"sheet": "\ud800"}, {"metric": "\ud800"}, {"page.word": ["\ud800"]}, {"page.\ud800": 1}],
)
def test_a_lone_surrogate_is_a_bad_value_whose_notice_can_be_sent(bad):
    content = json.dumps({"format": "knn-explorer-settings", "version": 2, "settings": bad})
    settings, [notice] = from_file(content.encode()).settings(COLUMNS)
    assert settings == DEFAULTS
    assert rb"\ud800" in notice.encode()


def test_a_new_registry_entry_is_a_valid_choice(monkeypatch):
    assert opened("metric=new")[0] == DEFAULTS
    monkeypatch.setitem(METRICS, "new", METRICS["euclidean"])
    assert opened("metric=new") == (DEFAULTS.changed(metric="new"), [])


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from([*COLUMNS, "add", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*COLUMNS, "action", "row", "by"]), inner, max_size=3)
    ),
    max_leaves=5,
)


@given(JSON)
def test_any_stored_value_gives_usable_settings(value):
    for name in [*CODECS, "page.option"]:
        stored = Stored({name: value})
        settings, _ = stored.settings(COLUMNS)
        assert isinstance(hash(settings), int)
        assert from_file(to_file(settings).encode()).settings(COLUMNS)[1] == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,b\n1,2", "not JSON"),
        (b"[1]", "not KNN Explorer's settings"),
        (b'{"format": "knn-explorer-settings", "version": 4, "settings": {}}', "format version 4"),
    ],
)
def test_another_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(KNNError, match=cause):
        from_file(content)


@pytest.mark.parametrize(("columns", "_", "target"), GUESSES)
def test_a_version_1_view_opens_on_the_target_that_was_guessed_then(columns, _, target):
    old = DEFAULTS.changed(data="upload", file="0123abcd")
    assert with_guesses_of(1, old, guessed_table(columns)).target == target
    assert with_guesses_of(1, DEFAULTS, guessed_table(columns)).target is None


def test_a_version_1_view_gives_no_category_an_order():
    steps = ["low", "medium", "high"] * 9
    declared = pd.Categorical(list("abc") * 9, ordered=True)
    table = pd.DataFrame({"level": steps, "grade": declared, "y": np.sin(range(27))})
    kinds = dict(with_guesses_of(1, DEFAULTS, table).kinds)
    assert Dataset.from_table(table, kinds=kinds).orders == {}
    assert list(Dataset.from_table(table).orders) == ["level", "grade"]


def test_a_version_1_view_still_leaves_out_a_scale_that_is_the_target_renamed():
    table = pd.DataFrame({"level": ["low", "medium", "high"] * 9, "class": [1, 2, 3] * 9})
    assert with_guesses_of(1, DEFAULTS, table).kinds == ()
