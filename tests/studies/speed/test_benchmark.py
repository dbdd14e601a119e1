from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knncore import KNNClassifier, load_dataset
from knncore.search import build_index
from knncore.studies.speed import workloads
from knncore.studies.speed.benchmark import (
    ALGORITHMS,
    LONGEST_CALL,
    TimingPair,
    benchmark,
    last_win,
    wins_from,
)
from tests.studies.speed.clocks import Clock, scripted, ticking, timing

STEPS = (100, 1_000, 10_000)


def series(kind="even", dimensions=2, steps=STEPS):
    return replace(workloads.generated_by_rows(kind, dimensions, 5, 0), steps=steps)


def scripted_race(budget, progress=lambda done: None, clock=None, **scripts):
    clock = clock or Clock()
    algorithms = {name: scripted(clock, **script) for name, script in scripts.items()}
    return list(benchmark(series(), budget, progress, algorithms, clock))[-1]


def untimed(series):
    return list(benchmark(series, 100, clock=ticking()))[-1]


def test_neither_compiling_nor_progress_is_counted_or_spends_the_budget():
    clock = Clock()
    result = scripted_race(1, lambda done: clock.spend(3), clock, one={"compiling": 60})
    assert list(result.of("one")) == list(STEPS)
    for rows, measured in result.of("one").items():
        assert measured.build.repeats == pytest.approx([1e-7 * rows] * 5, rel=1e-5)
        assert measured.query.repeats == pytest.approx([1e-6] * 5, rel=1e-5)


def test_a_step_that_the_budget_cannot_afford_is_left_out_and_has_no_value():
    clock = Clock()
    result = scripted_race(1, clock=clock, slow={"per_row": 3e-5}, quick={})
    assert result.left_out == (("slow", 10_000),)
    assert list(result.of("slow")) == [100, 1_000]
    assert list(result.of("quick")) == list(STEPS)
    assert result.done == 1
    assert clock.now <= 1
    assert not scripted_race(10, slow={"per_row": 3e-5}, quick={}).left_out


def test_no_budget_allows_a_call_too_long_to_stop():
    clock = Clock()
    result = scripted_race(1e6, clock=clock, slow={"per_row": 1e-3})
    assert result.left_out == (("slow", 1_000), ("slow", 10_000))
    assert max(clock.calls) <= LONGEST_CALL


def test_the_agreement_check_catches_a_slightly_wrong_distance():
    result = scripted_race(10, first={}, right={}, wrong={"error": 1e-7})
    assert result.agreed == {(n, rows): n == "right" for n in ("right", "wrong") for rows in STEPS}


@pytest.mark.parametrize(
    ("kind", "dimensions", "unsuited"),
    [("even", 2, ("inverted",)), ("words", 3_000, ("kd_tree", "scikit_tree"))],
)
def test_the_real_searches_agree_where_they_apply(kind, dimensions, unsuited):
    result = untimed(series(kind, dimensions, (100, 300)))
    assert result.unsuited == unsuited
    assert list(result.agreed.values()) == [True] * 2 * (len(ALGORITHMS) - len(unsuited) - 2)
    assert set(result.recalls) == {("lsh", 100), ("lsh", 300)}
    assert result.timings["naive", 300].share_looked_at == 1
    assert result.timings["brute", 300].share_looked_at == 1


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "mahalanobis", "gower", "hamming"])
@pytest.mark.parametrize("make", [workloads.table_by_rows, workloads.table_by_dimensions])
def test_the_searches_agree_on_a_table_with_ties_and_categories(make, metric):
    data = load_dataset("penguins")
    result = untimed(make(KNNClassifier(metric=metric), data.X, data.y, 0))
    assert result.agreed
    assert all(result.agreed.values())
    assert ("scikit_tree" in result.names) == (metric in ("cosine", "mahalanobis"))


def test_the_inverted_index_looks_at_the_rows_that_share_a_word():
    words = series("words", 3_000, (300,))
    workload = words.at(300)
    sharing = (workload.queries[:64] @ workload.points.T).toarray() > 0
    assert untimed(words).timings["inverted", 300].share_looked_at == pytest.approx(sharing.mean())


@pytest.mark.parametrize("name", ["kd_tree", "scikit_tree"])
def test_a_tree_looks_at_few_points_in_2_dimensions_and_nearly_all_in_32(name):
    low, high = (untimed(series("even", d, (3_000,))).timings[name, 3_000] for d in (2, 32))
    assert 5 / 3_000 < low.share_looked_at < 0.05
    assert 0.95 < high.share_looked_at <= 1


def test_fewer_dimensions_under_cosine_are_the_cosine_of_those_columns():
    X = np.random.default_rng(0).normal(size=(100, 6))
    model = KNNClassifier(metric="cosine", scaling="none")
    columns = workloads.table_by_dimensions(model, X, X[:, 0] > 0, 0)
    assert columns.steps == (1, 2, 3, 4, 6)
    whole, narrow = columns.at(6), columns.at(3)
    truth = np.sort(cdist(whole.queries[:, :3], whole.points[:, :3], "cosine"))[:, :5]
    found, _ = build_index(narrow.points).query(narrow.queries, 5)
    assert found**2 / 2 == pytest.approx(truth)


def test_a_build_is_repaid_by_the_saving_on_each_query():
    brute = timing(build=2, query=0.75)
    assert TimingPair(1, timing(build=12, query=0.25), brute).queries_to_pay == 20
    assert TimingPair(1, timing(build=12.1, query=0.25), brute).queries_to_pay == 21
    assert TimingPair(1, timing(build=1, query=0.25), brute).queries_to_pay == 1
    assert TimingPair(1, timing(build=1, query=1.0), brute).queries_to_pay is None


def test_overlapping_repeats_are_no_win_but_one_hiccup_spoils_none():
    brute = timing(0, (4.0, 5.0, 6.0, 7.0, 8.0))
    close = TimingPair(1, timing(1, (3.0, 4.0, 5.0, 6.0, 7.0)), brute)
    assert (close.wins, close.loses, close.queries_to_pay) == (False, False, None)
    assert TimingPair(1, timing(1, (1.0, 1.0, 1.0, 1.0, 99.0)), brute).wins


def test_a_steady_lead_of_a_few_percent_is_no_win():
    slight = TimingPair(1, timing(1, 1.0), timing(0, 1.03))
    assert (slight.wins, slight.loses, slight.queries_to_pay) == (False, False, None)


@pytest.mark.parametrize(
    ("outcomes", "since", "last", "after"),
    [("WLWW", 2, 3, None), ("WLWL", None, 2, 3), ("WTLL", None, 0, 2), ("LLLL", None, None, 0)],
)
def test_break_evens_are_measured_steps(outcomes, since, last, after):
    pairs = [
        TimingPair(step, timing(1, {"W": 1, "T": 2, "L": 3}[outcome]), timing(0, 2))
        for step, outcome in enumerate(outcomes)
    ]
    found = (wins_from(pairs), *last_win(pairs))
    assert [pair and pair.step for pair in found] == [since, last, after]
