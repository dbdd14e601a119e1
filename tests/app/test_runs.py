import pytest

from knn_explorer.session import project as projects
from knn_explorer.session.project import Project, Run
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.views.evaluate.run_scores import Scored, lead
from knncore import Dataset, KNNClassifier, KNNError, evaluate, load_dataset
from knncore.evaluation.estimates import compare
from tests.app.running import (
    checked,
    new_tab,
    press,
    run_page,
    tab_of,
    with_settings,
    words,
)

TAB = {"evaluate.part": "runs"}


def with_runs(app, **saved):
    tab = tab_of(app)
    new = [Run.of(name, tab.settings.changed(**changes)) for name, changes in saved.items()]
    tab.act("saving runs", lambda project: project.with_runs(new))
    return checked(app.run())


def names(app):
    return [run.name for run in tab_of(app).work.project.runs]


def test_a_run_is_saved_found_after_a_reload_gone_back_to_and_removed():
    app = run_page("evaluate", data="wine", k=3, scaling="none", **TAB)
    app.text_input("run-name").set_value(" *Raw* ")
    checked(app.button("save-run-button").click().run())
    with_settings(app, k=9, scaling="standard")

    app = checked(new_tab(app).switch_page("pages/evaluate.py").run())
    assert "The set-up in use leads" in words(app)
    assert "The other is clearly behind" in words(app)
    assert "K: 3 · scaling: None" in words(app)
    checked(app.button("back-*Raw*").click().run())
    assert tab_of(app).work.model.get_params()["scaling"] == "none"
    assert names(app) == ["*Raw*"]
    checked(app.button("remove-run-*Raw*").click().run())
    assert names(app) == []
    assert tab_of(press(press(app, "Undo"), "Undo")).settings.k == 9


def test_runs_are_scored_on_the_folds_and_costs_in_use():
    app = run_page("evaluate", data="penguins", target="sex", costs=((0, 1, 5.0),), **TAB)
    changes = {"k": 1, "kinds": (("body_mass_g", "left_out"),), "costs": (), "validation": "loo"}
    text, work = words(with_runs(app, other=changes)), app.session_state.session.work
    assert work.score.text(work.held_out().scores["cost"]) in text

    data = Dataset.from_table(work.source.table, "sex", kinds=dict(changes["kinds"]))
    rows = evaluate(KNNClassifier(1), data.X, data.y, work.cv)
    wrong = rows.actual != rows.predicted
    costs = wrong + 4 * (wrong & (rows.actual == 0))
    by_fold = [costs[rows.folds == fold].mean() for fold in set(rows.folds)]
    assert f"**other** · {work.score.text(sum(by_fold) / len(by_fold))}" in text


def test_a_run_that_cannot_be_compared_says_why():
    app = run_page("evaluate", data="penguins", **TAB)
    text = words(with_runs(app, sex={"target": "sex"}, common={"min_class_rows": 100}))
    assert "No two of these runs can be compared" in text
    assert "it predicts 'sex'" in text and "it keeps other rows" in text


def test_adopting_a_k_is_judged_by_its_held_out_score():
    app = run_page("choose-k", data="moons", k=1, **TAB)
    checked(next(b for b in app.button if b.label.startswith("Use K")).click().run())
    tab = app.session_state.session
    picked = tab.work.picked
    text = words(checked(app.switch_page("pages/evaluate.py").run()))
    assert f"not saved** · {tab.work.score.text(picked.held_out, picked.error)}" in text

    with_settings(app, validation="loo")
    assert "Not compared: it was picked on these rows" in words(checked(app.run()))


def test_a_picks_verdict_must_hold_for_its_plain_and_its_held_out_score():
    data = load_dataset("wine")
    models = KNNClassifier(), KNNClassifier(scaling="none")
    good, bad = (evaluate(m, data.X, data.y).estimates["accuracy"] for m in models)
    assert lead(Scored(DEFAULTS, good), Scored(DEFAULTS, bad)) == compare(good, bad)
    for estimate, held_out, is_clear in [
        (good, good.value - 0.01, True),
        (good, bad.value + 0.01, False),
        (bad, bad.value - 0.05, False),
    ]:
        found = lead(Scored(DEFAULTS, estimate, held_out=(held_out, 0)), Scored(DEFAULTS, bad))
        assert (found.size, found.is_clear) == (pytest.approx(held_out - bad.value), is_clear)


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
