import re
from dataclasses import replace

import numpy as np
import pytest

from knn_explorer.jobs.pool import Request
from knn_explorer.session.migrations import with_guesses_of
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.stored import from_link
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.views.speed import sentences
from knn_explorer.views.speed.figures import benchmark_figure
from knn_explorer.views.speed.names import IN_A_SENTENCE
from knn_explorer.views.speed.tree_figure import rank_labels
from knncore.studies.speed.benchmark import Benchmark, last_win, timing_pairs
from tests.app.running import (
    checked,
    numbers,
    press,
    run_page,
    tab_of,
    told,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD, HOSTILE_NAME
from tests.jobs.studies import deaf
from tests.studies.speed.clocks import timing

ON_THE_TABLE = {"speed.data": "table", "speed.lsh_data": "table", "speed.budget": 30}
REFUSALS = {
    ("lsh", "categories"): "a table with category columns",
    ("lsh", "gaps, regression"): "LSH only suits",
    ("tree", "a date, regression"): "drawn on two features",
    **{
        (part, kind): reason
        for part, reason in (("dimensions", "has 1 dimension"), ("tree", "drawn on two features"))
        for kind in ("one feature", "one feature, regression")
    },
}


def only_run(app):
    return list(tab_of(app).jobs)[-1].status


def two_steps(axis, *tree_times):
    timings = {("brute", step): timing(0, 1.0) for step in (10, 20)}
    timings |= {
        ("kd_tree", step): timing(3, query, step / 100)
        for step, query in zip((10, 20), tree_times, strict=False)
    }
    return Benchmark(axis, (10, 20), 4, 5, False, ("brute", "kd_tree"), (), timings)


def open_part(app, part):
    is_tree = part == "tree"
    options = {"speed.part": part if is_tree else None, "speed.question": None if is_tree else part}
    return with_settings(app, **options)


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_part_draws_or_says_why_not(kind):
    app = run_page("speed", AWKWARD[kind], **ON_THE_TABLE)
    result = only_run(app).latest
    assert result.agreed and not result.disagreements
    assert ("kd_tree" in result.unsuited) == (kind == "text") != ("inverted" in result.unsuited)
    for part in ("rows", "dimensions", "lsh", "tree"):
        open_part(app, part)
        if (part, kind) in REFUSALS:
            assert REFUSALS[part, kind] in words(app)
            continue
        (figure,) = app.get("plotly_chart")
        assert app.main.markdown[0].value.startswith("**")
        assert not app.error
        assert not re.search(r"\b(nan|inf|None|So far)\b", words(app))
        assert not re.search(r"(<|\\u003c)b(>|\\u003e)", figure.proto.spec)
        assert all(HOSTILE_NAME not in each.value for each in (*app.markdown, *app.caption))


def test_a_run_is_kept_until_asked_for_again_and_is_never_another_visitors():
    app = run_page("speed", data="iris", **ON_THE_TABLE)
    first = only_run(app)
    assert only_run(with_settings(app, present=True)) is first
    assert only_run(run_page("speed", data="iris", **ON_THE_TABLE)).latest is not first.latest
    assert only_run(press(app, "Measure again")).state == "finished"
    assert only_run(app).latest is not first.latest


@pytest.mark.parametrize("is_busy", [True, False])
def test_the_page_says_when_others_were_computing(is_busy):
    tab = tab_of(app := run_page("choose-k", data="iris", **ON_THE_TABLE))
    if is_busy:
        tab.pool.submit(Request("deaf", deaf, "another", keep=lambda result: None))
    said = words(checked(app.switch_page("pages/speed.py").run()))
    tab.pool.forget("another")
    assert (sentences.OTHERS_RAN in said) == is_busy


def test_the_page_opens_on_a_second_of_timing():
    assert (
        run_page("speed", data="iris", **{"speed.details": True})
        .segmented_control("setting-speed.budget")
        .value
        == 1
    )


def test_a_level_that_the_tree_no_longer_has_gives_way_to_its_deepest():
    app = run_page("speed", **{"speed.part": "tree", "speed.leaf": 8, "speed.level": 5})
    assert app.select_slider("setting-speed.level").value == 5
    assert with_settings(app, **{"speed.leaf": 32}).select_slider("setting-speed.level").value == 4
    assert not app.toast


@pytest.mark.parametrize(
    ("tree_times", "won", "repaid"),
    [
        ((2, 0.25), 20, 4),
        ((0.5, 2), 10, None),
        ((0.5, 1), 10, None),
        ((0.5,), 10, 6),
        ((2, 2), None, None),
    ],
)
def test_the_lead_rests_on_the_last_clear_win_and_the_queries_that_repay_it(
    tree_times, won, repaid
):
    pairs = timing_pairs(two_steps("rows", *tree_times))
    assert (getattr(last_win(pairs)[0], "step", None), pairs[-1].queries_to_pay) == (won, repaid)
    claim, if_never = (
        sentences.benchmark_sentences(two_steps("dimensions", *times))[0]
        for times in (tree_times, (3, 3))
    )
    assert set(numbers(claim)) == {4, won or 20} and (claim == if_never) == (won is None)


@pytest.mark.parametrize("old", ["dimensions", "lsh"])
def test_a_link_to_a_merged_tab_opens_on_its_question(old):
    options = from_link({"v": "2", "speed.part": old}).trusted().options
    assert dict(options) == {"speed.question": old}


def test_ranks_whose_labels_would_overlap_share_one():
    places = np.array([[0.5, 0.5], [0.47, 0.51], [0.6, 0.5], [0.5, 0.7], [0.5, 0.7], [0.9, 0.5]])
    assert rank_labels(places) == {1: "1, 2, 3", 3: "4, 5", 5: "6"}


def test_a_disagreement_is_named():
    result = replace(
        two_steps("rows", 1, 1), agreed={("kd_tree", 10): True, ("kd_tree", 20): False}
    )
    assert result.disagreements == [("kd_tree", 20)]
    said = sentences.disagreement_sentence(result)
    assert IN_A_SENTENCE["kd_tree"] in said and numbers(said) == [20]


def test_a_point_left_out_is_marked_and_not_drawn():
    result = replace(two_steps("rows", 0.5), left_out=(("kd_tree", 20),))
    figure = benchmark_figure(result)
    assert {trace.x for trace in figure.select_traces({"name": "KD-tree"})} == {(10,)}
    assert [note.text for note in figure.layout.annotations].count("×") == 1


def test_a_real_table_is_timed_itself():
    app = run_page("speed", data="iris")
    assert app.selectbox("setting-speed.data").value == "table"
    assert only_run(app).latest.steps[-1] == 120


def test_a_view_of_version_1_still_times_generated_points_unless_it_chose_the_table():
    stored = DEFAULTS.changed(**{"speed.lsh_data": "table"})
    options = with_guesses_of(1, stored, AWKWARD["20 rows"]).options
    assert dict(options) == {"speed.data": "even", "speed.lsh_data": "table"}


def test_a_k_above_the_rows_indexed_is_said_to_be_lowered():
    lowered = told(run_page("speed", AWKWARD["20 rows"], k=19), lowered_k_sentence)
    assert (lowered.asked, lowered.used) == (19, 16) and set(numbers(lowered.said)) == {19, 16}
