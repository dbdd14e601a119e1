import re
from dataclasses import replace

import numpy as np
import pytest

from knn_explorer.session.settings import AUTO_K
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.views.choose_k.figures import elbow_figure
from knn_explorer.views.choose_k.sentences import Advice, Shape, advice, best_k_sentence, shape_of
from knncore import KNNClassifier, load_dataset, sweep_k
from knncore.evaluation.estimates import Blocks, ScoreTable
from knncore.evaluation.validation import SCHEMES
from tests.app.running import (
    checked,
    numbers,
    run_page,
    tab_of,
    told,
    with_settings,
    words,
)
from tests.app.tables import AWKWARD


def button(app, start):
    return next(each for each in app.button if each.label.startswith(start))


def names_the_best_k(app):
    found = told(app, best_k_sentence)
    return len(found.sweep.ks) > 1 and re.search(rf"K={found.sweep.best_k}\b", found.said)


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_gets_a_best_k(kind):
    assert names_the_best_k(run_page("choose-k", AWKWARD[kind]))


@pytest.mark.parametrize("method", SCHEMES)
def test_every_validation_gets_a_best_k(method):
    column = "island" if method == "groups" else None
    app = run_page("choose-k", data="penguins", validation=method, fold_column=column)
    assert names_the_best_k(app)


def advised(app):
    return advice(work := tab_of(app).work, work.sweep())


@pytest.mark.parametrize("k", [1, 5])
def test_the_button_only_sets_k_and_never_lowers_the_promise(k):
    app = run_page("choose-k", k=k)
    before, promise = tab_of(app).settings, tab_of(app).work.headline().value
    assert advised(app) is Advice.CHANGE
    work = tab_of(checked(button(app, "Use K=").click().run())).work
    assert work.project.settings == before.changed(k=work.sweep().best_k) and not work.picks
    assert work.headline().value >= promise and advised(app) is Advice.IN_USE
    for page in ("choose_k", "data"):
        assert expectation(work) in words(checked(app.switch_page(f"pages/{page}.py").run()))


def test_the_best_of_a_poor_range_is_not_advised():
    assert advised(run_page("choose-k", k=10, k_range=(1, 1))) is Advice.KEEP


def test_on_ones_own_table_k_follows_the_best_until_it_is_set():
    app = run_page("choose-k", AWKWARD["one feature"], k=AUTO_K)
    assert advised(app) is Advice.FOLLOWING and ":green-badge" in words(app)
    assert advised(with_settings(app, k=1)) is Advice.CHANGE and ":green-badge" not in words(app)


def test_a_best_k_at_the_edge_offers_a_wider_range():
    app = run_page("choose-k", data="diabetes", k_range=(1, 3))
    assert tab_of(app).work.sweep().wider_range == (1, 10) and ":orange-badge" in words(app)
    button(app, "Widen").click().run()
    assert app.session_state.session.settings.k_range == (1, 10)


def test_a_metric_that_does_not_suit_is_refused_and_the_earlier_one_survives():
    app = run_page("choose-k", AWKWARD["text"])
    checked(app.selectbox("setting-metric").set_value("gower").run())
    assert "Gower metric doesn't suit text" in words(app)
    assert app.selectbox("setting-metric").value == "cosine"
    assert names_the_best_k(app)


def test_a_jagged_curve_names_the_ks_that_are_as_good():
    scores = np.array([0.5, 0.79, 0.6, 0.8, 0.6, 0.79])
    sweep = sweep_k(KNNClassifier(), [[0], [1]] * 9, [0, 1] * 9, range(1, 7))

    def with_error(error):
        by_fold, blocks = (
            np.array([scores - error, scores + error]),
            Blocks(np.arange(2), np.ones(2), 1),
        )
        return replace(sweep, by_k=ScoreTable(sweep.score, blocks, by_fold, by_fold))

    assert sorted(with_error(0.02).close_ks) == [2, 6]
    assert sorted(numbers(best_k_sentence(with_error(0.02)))) == [2, 4, 6]
    assert [shape_of(with_error(e)) for e in (0.02, 0.001)] == [Shape.JAGGED, Shape.PEAK]


def test_a_range_of_one_even_k_is_swept_even_with_odd_k_only():
    assert "K=2" in words(app := run_page("choose-k", k_range=(2, 2), odd_k=True))
    assert not app.error


@pytest.mark.parametrize("scoring", ["accuracy", "brier"])
def test_the_curve_is_of_the_score_itself_and_marks_or_names_the_k_in_use(scoring):
    data = load_dataset("iris")
    sweep = sweep_k(KNNClassifier(), data.X, data.y, range(1, 12, 2), scoring=scoring)
    figure = elbow_figure(sweep, 5)
    (curve,) = figure.select_traces({"name": "Validation"})
    low, high = figure.layout.yaxis.range
    assert list(curve.y) == list(sweep.mean_scores)
    assert low < min(curve.y) <= max(curve.y) < high
    marks = [elbow_figure(sweep, k).data[-1] for k in (5, 6, 80)]
    assert [(numbers(mark.name), *mark.x) for mark in marks] == [([5], 5), ([6], 6), ([80], None)]
    assert len({re.sub(r"\d", "", mark.name) for mark in marks}) == 3


def test_the_range_widens_to_a_k_that_is_off_the_chart():
    app = run_page("choose-k", k=80)
    button(app, "Widen to your K=80").click().run()
    assert app.session_state.session.settings.k_range == (1, 80)
