import math
import runpy
import sys

import pytest

from knn_explorer.sharing.script import script
from tests.app.running import (
    run_page,
    words,
)
from tests.app.tables import AWKWARD
from tests.sharing.projects import predict_download

TRICKY = {"a": 'say "hi"\nit\'s {me}', "b": "'''\"\"\"\\", "target": "x'); exit() #\r\ny"}


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (None, {}),
        (None, {"data": "moons", "rows": 100, "seed": 3, "metric": "minkowski", "p": math.inf}),
        (
            None,
            {"data": "penguins", "target": "sex", "validation": "groups", "fold_column": "year"},
        ),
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
    app = run_page("choose-k", table, k=7, **settings)
    assert not app.error
    work = app.session_state.session.work
    (tmp_path / "score.py").write_text(script(work), "utf-8")
    for upload in work.project.all_files():
        (tmp_path / upload.name).write_bytes(upload.content())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["score.py"])
    runpy.run_path("score.py")

    best, expected, at_k = (line.split(": ")[1] for line in capsys.readouterr().out.splitlines())
    assert f"K={best.split(',')[0]} is best" in words(app)
    label, text = work.score.label, work.score.text
    value, error = map(float, expected.split(" +/- "))
    assert f"Expect {label} {text(value)} {'±' if error else 'on new rows'}" in words(app)
    said = words(app.switch_page("pages/evaluate.py").run())
    assert f"At K=7, expect {label} {text(float(at_k))} ±" in said

    rows = work.source.table.frame[:20].to_csv(index=False).encode()
    (tmp_path / "new.csv").write_bytes(rows)
    sys.argv += ["new.csv"] if table is None else ["table.csv", "new.csv"]
    runpy.run_path("score.py")
    assert (tmp_path / "predictions.csv").read_bytes() == predict_download(app, rows)
