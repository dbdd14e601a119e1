import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import (
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, evaluate, load_dataset
from knncore.data import BUILT_IN
from knncore.studies.health import CHECKS, check_health
from knncore.studies.starting_point import starting_point
from tests.evaluation.tables import visits


def plain(rows=400, seed=0):
    random = np.random.default_rng(seed)
    side = random.integers(2, size=rows)
    features = {name: side + random.normal(size=rows) + 5 for name in "abc"}
    return pd.DataFrame({**features, "target": np.array(["no", "yes"])[side]})


def health(table, model=None, validation=None, **options):
    data = Dataset.from_table(table, "target", **{"missing_codes": {}} | options)
    kind = KNNClassifier if data.task == "classification" else KNNRegressor
    return check_health(kind(**(model or {})), data, validation or Validation("folds"))


def drifting(rows=400):
    random = np.random.default_rng(0)
    walk = random.normal(size=(3, rows)).cumsum(axis=1)
    days = pd.date_range("2020-01-01", periods=rows).strftime("%d/%m/%Y")
    return pd.DataFrame({"day": days, "a": walk[0], "b": walk[1], "target": walk[2]})


def with_cells(table, column, value, every=10):
    return table.assign(**{column: table[column].mask(table.index % every == 0, value)})


BASE = plain()
IS_YES = BASE.target == "yes"
WALK = np.random.default_rng(1).normal(size=400).cumsum()
FAULTS = {
    "a leaking amount": ("leaks", BASE.assign(refund=IS_YES * BASE.a), {}),
    "a leaking label": ("leaks", BASE.assign(kind=BASE.target + (BASE.a > 5).astype(str)), {}),
    "a leak in the gaps": ("leaks", BASE.assign(boat=BASE.a.round().where(IS_YES)), {}),
    "a leak with slips": ("leaks", BASE.assign(copy=IS_YES ^ (BASE.index % 70 == 0)), {}),
    "two leaks": ("leaks", BASE.assign(x=IS_YES * BASE.a, z=IS_YES * BASE.b), {}),
    "a leak in regression": ("leaks", BASE.assign(target=BASE.a**3), {}),
    "near-copies": ("repeats", visits(np.random.default_rng(0)).drop(columns="patient_id"), {}),
    "a series with no dates": ("time_order", drifting().drop(columns="day").assign(c=WALK), {}),
    "copies": ("repeats", pd.concat([BASE, BASE[:150]]), {}),
    "visits": ("groups", visits(np.random.default_rng(0)), {}),
    "-999": ("missing_codes", with_cells(BASE, "a", -999), {}),
    "9999": ("missing_codes", with_cells(BASE, "b", 9999, 400), {}),
    "-1": ("missing_codes", with_cells(BASE, "b", -1), {}),
    "0": ("missing_codes", with_cells(BASE.assign(b=BASE.b * 20), "b", 0), {}),
    "-200 as target": ("missing_codes", with_cells(drifting(), "target", -200), {}),
    "a class of 4": ("rare_classes", with_cells(BASE, "target", "odd", 100), {}),
    "an outvoted class": ("rare_classes", BASE[~IS_YES | (BASE.index % 6 == 0)], {}),
    "large units": ("dominance", BASE.assign(a=BASE.a * 1000), {"scaling": "none"}),
    "under cosine": (
        "dominance",
        BASE.assign(a=BASE.a * 1000),
        {"scaling": "none", "metric": "cosine"},
    ),
    "oldest first": ("time_order", drifting(), {}),
    "newest first": ("time_order", drifting()[::-1], {}),
    "dates in no order": ("time_order", drifting().sample(frac=1, random_state=0), {}),
    "an even K": ("ties", BASE, {"n_neighbors": 2}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_and_its_remedy_removes_it(fault):
    check, table, model = FAULTS[fault]
    remedy = health(table, model).findings[check].remedy
    assert check in health(table, model | remedy.model, remedy.validation, **remedy.data).clear


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_set_raises_no_alarm(name):
    data = load_dataset(name)
    weights = None if starting_point(data).rare_class is None else "balanced"
    is_classification = data.task == "classification"
    result = check_health(
        KNNClassifier(class_weight=weights) if is_classification else KNNRegressor(), data
    )
    assert result.findings == {}
    assert list(result.clear) == list(CHECKS)


LOOKALIKES = {
    "sorted by class": BASE.sort_values("target").assign(flag=np.arange(400) % 2),
    "coarse features": BASE.assign(**{name: BASE[name] > 5.5 for name in "abc"}),
    "a scale from -1": BASE.assign(a=np.arange(400) % 5 - 1),
    "a count with zeros": BASE.assign(a=np.random.default_rng(1).poisson(2, 400)),
    "an age of 99": with_cells(BASE.assign(a=(BASE.a * 9).round()), "a", 99, 100),
    "birthdays": BASE.assign(born=drifting().day.sample(frac=1, random_state=0).to_numpy()),
    "an easy task": BASE.assign(**{name: BASE[name] + 50 * IS_YES for name in "abc"}),
}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_what_only_looks_like_a_fault_raises_no_alarm(kind):
    assert health(LOOKALIKES[kind]).findings == {}


def test_the_scores_with_and_without_copies_are_scikit_learns_on_the_same_folds():
    table = pd.concat([BASE[:80], BASE[:40]])
    data, nearest = Dataset.from_table(table, "target"), KNeighborsClassifier(1)
    measures = health(table, {"n_neighbors": 1, "scaling": "none"}).findings["repeats"].measures
    expected = {
        name: np.mean(
            cross_val_predict(nearest, data.X, data.y, cv=Validation(method).cv(data)) == data.y
        )
        for name, method in (("with", "folds"), ("without", "auto"))
    }
    assert measures == pytest.approx(expected)


def bookings(rows=500):
    random = np.random.default_rng(0)
    table = plain(rows).drop(columns="target")
    return table.assign(
        walk_in=random.poisson(20 * table.a),
        booked=random.integers(300, size=rows),
        price=random.lognormal(2, 0.5, rows).round(2),
        quantity=random.integers(12, size=rows),
    )


SOLD = bookings()
KIND = pd.Series(np.random.default_rng(0).choice(list("pqrs"), len(SOLD)))
IS_WON = SOLD.a + np.random.default_rng(1).normal(size=len(SOLD)) > 6
PLAN = pd.Series(np.resize(["gold", "basic"], len(SOLD))).where(IS_WON & (SOLD.index % 7 > 0))
TOTAL = SOLD.walk_in + SOLD.booked
LEAKS = {
    "a sum": (SOLD.assign(target=TOTAL), {"walk_in", "booked"}),
    "a sum with slips": (
        with_cells(with_cells(SOLD.assign(target=TOTAL), "target", 7, 31), "booked", np.nan, 37),
        {"walk_in", "booked"},
    ),
    "a difference": (SOLD.assign(target=SOLD.booked, booked=TOTAL), {"walk_in", "booked"}),
    "a product": (SOLD.assign(target=(SOLD.price * SOLD.quantity).round(1)), {"price", "quantity"}),
    "a ratio": (SOLD.assign(target=SOLD.walk_in / SOLD.price), {"price", "walk_in"}),
    "a small count": (
        SOLD.assign(d=SOLD.booked % 3, e=SOLD.quantity % 4, target=lambda t: t.d + t.e),
        {"d", "e"},
    ),
    "one-hot": (SOLD.join(pd.get_dummies(KIND)).assign(target=KIND), set("pqrs")),
    "one-hot but the first": (
        SOLD.join(pd.get_dummies(KIND, drop_first=True, dtype=int)).assign(target=KIND),
        set("qrs"),
    ),
    "filled for one class": (SOLD.assign(plan=PLAN, target=IS_WON), {"plan"}),
    "a number for one class": (SOLD.assign(fee=SOLD.b.where(PLAN.notna()), target=IS_WON), {"fee"}),
    "empty for one class": (SOLD.assign(c=SOLD.c.mask(PLAN == "gold"), target=IS_WON), {"c"}),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_that_no_one_column_shows_is_found_with_both_scores(kind):
    table, columns = LEAKS[kind]
    finding = health(table).findings["leaks"]
    assert set(finding.remedy.data["kinds"]) == columns
    data, without = (Dataset.from_table(table, "target", **o) for o in ({}, finding.remedy.data))
    model = KNNClassifier() if data.task == "classification" else KNNRegressor()
    for name, each in (("with", data), ("without", without)):
        score = evaluate(model, each.X, each.y, Validation("folds").cv(each)).estimate.value
        assert finding.measures[name] == pytest.approx(score)
    assert "leaks" in health(table, **finding.remedy.data).clear


def test_a_formula_of_every_feature_leaves_one_to_score():
    table = SOLD[["price", "quantity"]].assign(target=SOLD.price * SOLD.quantity)
    assert len(health(table).findings["leaks"].remedy.data["kinds"]) == 1


@pytest.mark.parametrize(
    "table",
    [
        SOLD.assign(target=TOTAL + np.random.default_rng(0).normal(0, 10, len(SOLD))),
        SOLD.assign(target=SOLD.price.where(SOLD.index % 15 == 0, 0)),
        SOLD.assign(plan=PLAN.sample(frac=1, random_state=0).to_numpy(), target=IS_WON),
        SOLD.assign(b=SOLD.b.mask(SOLD.index % 9 == 1), target=SOLD.index % 36 == 0),
        SOLD.assign(feathers=KIND == "p", target=KIND),
    ],
)
def test_a_strong_signal_or_a_gappy_column_is_no_leak(table):
    assert "leaks" in health(table).clear


def test_a_clean_check_claims_only_that_nothing_was_found():
    result = health(BASE)
    assert result.summary == f"{len(CHECKS)} health checks found nothing"
    of_the_data = ("missing_codes", "leaks", "repeats", "groups", "time_order")
    assert all(result.clear[name].title.endswith(" found") for name in of_the_data)


def test_what_the_automatic_validation_respects_skews_no_score():
    for table in (pd.concat([BASE, BASE[:150]]), drifting(), visits(np.random.default_rng(0))):
        findings = health(table, validation=Validation()).findings
        assert not [finding for finding in findings.values() if finding.skews_scores]


def test_tied_votes_and_shared_seats_match_a_count_row_by_row():
    table = BASE.assign(a=BASE.a.round(1), b=BASE.b.round(1)).drop(columns="c")
    model = {"n_neighbors": 4, "scaling": "none"}
    fitted = KNNClassifier(**model).fit(table[["a", "b"]], table.target)
    grounds = [fitted.explain(row=row) for row in range(len(table))]
    assert health(table, model).findings["ties"].measures == pytest.approx(
        {
            "tied_votes": np.mean([np.isclose(*each.class_shares) for each in grounds]),
            "shared_votes": np.mean([len(each.rows) > 4 for each in grounds]),
        }
    )


def test_a_second_code_in_one_column_does_not_undo_the_first():
    table = with_cells(with_cells(BASE, "a", -999), "a", 9999, 15)
    remedy = health(table, missing_codes={"a": -999}).findings["missing_codes"].remedy
    assert remedy.data == {"kinds": {"a": "left_out"}}


def test_a_big_table_is_sampled_without_losing_its_copies_or_its_rare_class():
    table = plain(40_000)
    table.loc[:2, "target"] = "odd"
    result = health(pd.concat([table, table[3:]]), {"n_neighbors": 1})
    assert (result.rows, result.rows_used) == (79_997, 25_000)
    assert (
        result.findings["repeats"].measures["with"]
        > result.findings["repeats"].measures["without"] + 0.05
    )
    assert result.findings["repeats"].measures["without"] < 0.8
    assert result.findings["rare_classes"].measures["rows"] == 3


@pytest.mark.parametrize("rows", [4, 5, 12, 31])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_a_tiny_table_gets_every_check(rows, scoring):
    table = drifting(rows).assign(target=np.arange(rows) % 2)
    data = Dataset.from_table(table, "target")
    result = check_health(KNNClassifier(50), data, Validation(folds=10), scoring)
    assert {*result.findings, *result.clear} == set(CHECKS)
