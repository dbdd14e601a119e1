import pytest

from knn_explorer.session import project as projects
from knn_explorer.session.project import Project, Run
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.ui.labels import SCALINGS
from knn_explorer.views.evaluate.run_scores import Rank, scored_runs
from knn_explorer.views.evaluate.run_words import differences
from knncore import Dataset, KNNClassifier, KNNError, evaluate
from tests.app.running import (
    checked,
    new_tab,
    numbers,
    press,
    run_page,
    tab_of,
    told,
    with_settings,
    words,
)
from tests.app.test_evaluate import FIVE_TO_ONE, LOANS, with_tuning

TAB = {"evaluate.part": "runs"}


def with_runs(app, **saved):
    tab = tab_of(app)
    new = [Run.of(name, tab.settings.changed(**changes)) for name, changes in saved.items()]
    tab.act("saving runs", lambda project: project.with_runs(new))
    return checked(app.run())


def names(app):
    return [run.name for run in tab_of(app).work.project.runs]


def ranks(app):
    return [row.rank for row in scored_runs(tab_of(app).work)]


def test_a_run_is_saved_found_after_a_reload_gone_back_to_and_removed():
    app = run_page("evaluate", data="wine", k=3, scaling="none", **TAB)
    app.text_input("run-name").set_value(" *Raw* ")
    checked(app.button("save-run-button").click().run())
    with_settings(app, k=9, scaling="standard")

    app = checked(new_tab(app).switch_page("pages/evaluate.py").run())
    assert ranks(app) == [Rank.BEST, Rank.BEHIND]
    said = told(app, differences).said
    assert numbers(said) == [3] and SCALINGS["none"] in said and SCALINGS["standard"] not in said
    checked(app.button("back-*Raw*").click().run())
    assert tab_of(app).work.model.get_params()["scaling"] == "none"
    assert names(app) == ["*Raw*"]
    checked(app.button("remove-run-*Raw*").click().run())
    assert names(app) == []
    assert tab_of(press(press(app, "Undo"), "Undo")).settings.k == 9


def test_runs_are_scored_on_the_folds_and_costs_in_use():
    app = run_page("evaluate", data="penguins", target="sex", costs=((0, 1, 5.0),), **TAB)
    changes = {"k": 50, "kinds": (("body_mass_g", "left_out"),), "costs": (), "validation": "loo"}
    text, work = words(with_runs(app, other=changes)), app.session_state.session.work
    assert work.score.text(work.headline().value) in text

    data = Dataset.from_table(work.source.table, "sex", kinds=dict(changes["kinds"]))
    rows = evaluate(KNNClassifier(50), data.X, data.y, work.cv)
    wrong = rows.actual != rows.predicted
    costs = wrong + 4 * (wrong & (rows.actual == 0))
    by_fold = [costs[rows.folds == fold].mean() for fold in set(rows.folds)]
    (line,) = (each for each in text.splitlines() if "**other**" in each)
    assert work.score.text(sum(by_fold) / len(by_fold)) in line


def test_a_run_that_cannot_be_compared_says_why():
    app = run_page("evaluate", data="penguins", **TAB)
    text = words(with_runs(app, sex={"target": "sex"}, common={"min_class_rows": 100}))
    assert ranks(app) == [Rank.ALONE, Rank.NOT_COMPARED, Rank.NOT_COMPARED]
    assert "it predicts 'sex'" in text and "it keeps other rows" in text


def test_a_run_has_the_headline_that_going_back_to_it_gives_with_its_pick():
    app = with_tuning(run_page("evaluate", LOANS, costs=FIVE_TO_ONE, k=25, **TAB))
    tuned = tab_of(app).work.headline()
    with_settings(with_runs(app, tuned={}), feature_weights=(), k=3)
    saved = scored_runs(tab_of(app).work)[1].expected
    assert (saved.value, saved.error) == (tuned.value, tuned.error) != (tuned.own.value, 0)

    for change in ({"validation": "loo"}, {"validation": "auto", "costs": ((0, 1, 2.0),)}):
        assert ranks(with_settings(app, **change)) == [Rank.ALONE, Rank.NOT_COMPARED]
        assert not tab_of(app).work.rescorings


def test_no_named_run_is_replaced_or_dropped(monkeypatch):
    monkeypatch.setattr(projects, "MAX_RUNS", 3)
    kept = Project(DEFAULTS).with_runs(Run.of("Mine", DEFAULTS.changed(k=k)) for k in (2, 3, 4))
    kept = kept.with_runs([Run.of("Renamed", DEFAULTS.changed(k=4, voronoi=True))], renames=True)
    with pytest.raises(KNNError, match="up to 3"):
        kept.with_runs([Run.of("One more", DEFAULTS)])
    assert [(run.name, run.settings.k) for run in kept.runs] == [
        ("Mine", 2),
        ("Mine (2)", 3),
        ("Renamed", 4),
    ]
