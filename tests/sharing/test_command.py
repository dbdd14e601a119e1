import signal
import subprocess
import sys

import pandas as pd
import pytest

from knn_explorer import launcher, predict_command
from knncore import KNNClassifier, load_dataset, load_model, predict_file, save_model
from tests.browser.driving import ROOT

PENGUINS = load_dataset("penguins")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    save_model(KNNClassifier().fit(PENGUINS.X, PENGUINS.y), "model.knn")
    PENGUINS.X.to_csv("new.csv", index=False)
    PENGUINS.X.iloc[:, 1:].to_csv("narrow.csv", index=False)
    (tmp_path / "out.csv").write_text("earlier")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_predicts_with_progress_and_without_streamlit(tmp_path):
    program = (
        "import sys; sys.modules['streamlit'] = None; sys.path.insert(0, sys.argv.pop(1));"
        "from knn_explorer.launcher import main; main()"
    )
    command = [sys.executable, "-c", program, ROOT, "predict", "model.knn", "new.csv"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"Predicting: 100%" in done.stderr
    predict_command.predict_command(["model.knn", "new.csv", "--output", "out.csv"])
    assert (tmp_path / "out.csv").read_bytes() == done.stdout
    expected = KNNClassifier().fit(PENGUINS.X, PENGUINS.y).predict(PENGUINS.X)
    assert pd.read_csv("out.csv")["predicted species"].tolist() == expected.tolist()


def test_it_adds_reasons_and_nearest_rows_as_the_library_does(tmp_path):
    arguments = ["model.knn", "new.csv", "-o", "out.csv", "--reasons", "--neighbours"]
    predict_command.predict_command([*arguments, "2"])
    predict_file(load_model("model.knn"), "new.csv", output="own.csv", reasons=True, neighbours=2)
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "own.csv").read_bytes()
    assert {"counts most", "nearest 2"} <= set(pd.read_csv("out.csv"))
    with pytest.raises(SystemExit, match="2"):
        predict_command.predict_command([*arguments, "-1"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("model.knn narrow.csv -o out.csv", "lack the column"),
        ("model.knn absent.csv -o out.csv", "can't be opened"),
        ("absent.knn new.csv -o out.csv", "can't be opened"),
        ("new.csv model.knn -o out.csv", "not a .knn file"),
        ("model.knn new.csv -o new.csv", "also an input"),
        ("model.knn new.csv -o out.xlsx", "The output is CSV"),
        ("model.knn new.csv -o absent/out.csv", "can't be written"),
    ],
)
def test_bad_input_exits_with_its_cause_and_changes_no_file(arguments, cause, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        predict_command.predict_command(arguments.split())
    assert contents(tmp_path) == before


def test_an_interrupted_write_leaves_the_earlier_output(tmp_path, monkeypatch):
    def interrupted(table, file, like):
        file.write(b"half")
        raise KeyboardInterrupt

    before = contents(tmp_path)
    monkeypatch.setattr(predict_command, "write_csv", interrupted)
    with pytest.raises(SystemExit, match="130"):
        predict_command.predict_command(["model.knn", "new.csv", "-o", "out.csv"])
    assert contents(tmp_path) == before


def test_other_arguments_go_to_streamlit(monkeypatch):
    calls = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: calls.append(arguments))
    monkeypatch.setattr(sys, "argv", ["knn-explorer", "--server.port=9000"])
    launcher.main()
    assert calls == [["run", str(launcher.app_path()), "--server.port=9000"]]
