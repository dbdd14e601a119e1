from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from knn_explorer.views.choose_k.figures import elbow_figure
from knn_explorer.views.choose_k.sentences import best_k_sentence
from knncore import KNNClassifier, load_dataset, sweep_k
from knncore.evaluation.estimates import Blocks, ScoreTable
from knncore.evaluation.validation import SCHEMES
from tests.app.running import (
    checked,
    run_page,
    words,
)
from tests.app.tables import AWKWARD


def button(app, start):
    return next(each for each in app.button if each.label.startswith(start))


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_table_gets_a_best_k(kind):
    assert "is best" in words(run_page("choose-k", AWKWARD[kind]))


@pytest.mark.parametrize("method", SCHEMES)
def test_every_validation_gets_a_best_k(method):
    column = "island" if method == "groups" else None
    app = run_page("choose-k", data="penguins", validation=method, fold_column=column)
    assert "is best" in words(app)


def test_adopting_the_best_k_marks_scores_until_k_moves_on():
    app = run_page("choose-k", k=1)
    best = int(button(app, "Use K=").label.removeprefix("Use K="))
    checked(button(app, "Use K=").click().run())
    assert app.session_state.session.settings.k == best
    app.select_slider("setting-k").set_value(2).run()


def test_a_best_k_at_the_edge_offers_a_wider_range():
    app = run_page("choose-k", data="diabetes", k_range=(1, 3))
    assert "edge of the range" in words(app)
    button(app, "Widen").click().run()
    assert app.session_state.session.settings.k_range == (1, 10)


def test_a_metric_that_does_not_suit_is_refused_and_the_earlier_one_survives():
    app = run_page("choose-k", AWKWARD["text"])
    checked(app.selectbox("setting-metric").set_value("gower").run())
    assert "Gower metric doesn't suit text" in words(app)
    assert app.selectbox("setting-metric").value == "cosine"
    assert "is best" in words(app)


def test_a_jagged_curve_names_the_ks_that_are_as_good():
    scores = np.array([0.5, 0.79, 0.6, 0.8, 0.6, 0.79])
    sweep = sweep_k(KNNClassifier(), [[0], [1]] * 9, [0, 1] * 9, range(1, 7))

    def with_error(error):
        by_fold, blocks = (
            np.array([scores - error, scores + error]),
            Blocks(np.arange(2), np.ones(2), 1),
        )
        return replace(sweep, by_k=ScoreTable(sweep.score, blocks, by_fold, by_fold))

    assert best_k_sentence(with_error(0.02)).endswith("jagged: K=2 and K=6 are as good.")
    assert "ahead of every other" in best_k_sentence(with_error(0.001))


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
    for k, name in {5: "K=5", 6: "K=6, not tried", 80: "K=80, off the chart"}.items():
        assert f"Yours: {name}" in [trace.name for trace in elbow_figure(sweep, k).data]


def test_the_range_widens_to_a_k_that_is_off_the_chart():
    app = run_page("choose-k", k=80)
    button(app, "Widen to your K=80").click().run()
    assert app.session_state.session.settings.k_range == (1, 80)


def test_only_a_perfect_score_says_that_new_rows_may_do_worse():
    apart = pd.DataFrame({"x": np.arange(12) / 7 + [0, 100] * 6, "label": ["a", "b"] * 6})
    assert "new ones may not" in words(run_page("choose-k", apart))
    assert "new ones may not" not in words(run_page("choose-k", data="iris"))
