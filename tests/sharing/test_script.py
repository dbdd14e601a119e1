import math
import runpy
import sys

import pytest

from knn_explorer.sharing.script import script
from knncore import KNNClassifier, Pick
from tests.app.running import run_page, tab_of, with_settings, words
from tests.app.tables import AWKWARD
from tests.app.test_evaluate import FIVE_TO_ONE, LOANS, figure_of, with_tuning
from tests.sharing.projects import predict_download

TRICKY = {"a": 'say "hi"\nit\'s {me}', "b": "'''\"\"\"\\", "target": "x'); exit() #\r\ny"}


def run_script(work, folder, monkeypatch):
    (folder / "score.py").write_text(script(work), "utf-8")
    for upload in work.project.all_files():
        (folder / upload.name).write_bytes(upload.content())
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["score.py"])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    return runpy.run_path("score.py")


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (None, {}),
        (None, {"data": "moons", "rows": 100, "seed": 3, "metric": "minkowski", "p": math.inf}),
        (
            None,
            {"data": "penguins", "target": "sex", "validation": "groups", "fold_column": "year"},
        ),
        (None, {"data": "cbf", "rows": 45, "metric": "dtw", "window": 0.02}),
        (None, {"data": "wave", "aggregate": "adjusted"}),
        (AWKWARD["text"], {"text": "characters"}),
        (AWKWARD["a scale"], {"orders": (("c", (2, 0, 1)),)}),
        (AWKWARD["text"], {"validation": "loo", "odd_k": True}),
        (
            AWKWARD["gaps, regression"].rename(columns=TRICKY),
            {
                "target": "x'); exit() # y",
                "feature_weights": (('say "hi" it\'s {me}', 3.0),),
                "kinds": ((TRICKY["b"], "left_out"),),
                "aggregate": "median",
                "scoring": "mae",
                "separator": ",",
            },
        ),
    ],
)
def test_the_exported_script_gives_the_pages_scores_and_predictions(
    table, settings, tmp_path, monkeypatch, capsys
):
    app = run_page("evaluate", table, k=7, **settings)
    assert not app.error
    work = tab_of(app).work
    made = run_script(work, tmp_path, monkeypatch)
    assert made["model"].get_params() == work.model.get_params()
    assert capsys.readouterr().out == f"{work.headline()}\n"
    assert figure_of(work.headline()) in words(app)

    rows = work.source.table.frame[:20].to_csv(index=False).encode()
    (tmp_path / "new.csv").write_bytes(rows)
    sys.argv += ["new.csv"] if table is None else ["table.csv", "new.csv"]
    runpy.run_path("score.py")
    assert (tmp_path / "predictions.csv").read_bytes() == predict_download(app, rows)


def test_the_script_carries_its_pick(tmp_path, monkeypatch, capsys):
    work = tab_of(with_tuning(run_page("evaluate", LOANS, k=25, costs=FIVE_TO_ONE))).work
    run_script(work, tmp_path, monkeypatch)
    assert work.headline().pick.bias and capsys.readouterr().out == f"{work.headline()}\n"


def test_the_script_scores_a_stale_pick_again_as_the_page_does(tmp_path, monkeypatch, capsys):
    app = run_page("evaluate", AWKWARD["20 rows"])
    work, chosen = tab_of(app).work, KNNClassifier(metric="manhattan")
    work.keep_pick(Pick.of("leaderboard", work.model, chosen, work.data))
    stale = work.with_settings(metric="manhattan")
    assert len(run_script(stale, tmp_path, monkeypatch)["picks"]) == 2
    found = tab_of(with_settings(app, metric="manhattan")).work.headline()
    assert not found.is_stale and capsys.readouterr().out == f"{found}\n"
