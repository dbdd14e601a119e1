"""Files that format version 1 wrote, with the predictions that they gave. Never rewrite them."""

from pathlib import Path

import pandas as pd
import pytest

from knncore import load_model, predict_file
from tests.app.running import tab_of
from tests.sharing.projects import opened

FILES = Path(__file__).parent / "version_1"


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_it_predicts_as_it_did(task, tmp_path):
    predict_file(load_model(FILES / f"{task}.knn"), FILES / "new.csv", output=tmp_path / "out.csv")
    found, expected = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(FILES / f"{task}.csv")
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_it_opens_whole(task):
    tab = tab_of(opened((FILES / f"{task}.knn").read_bytes()))
    model = load_model(FILES / f"{task}.knn")
    assert [notice for notice in tab.notices if "is learned" not in notice] == []
    assert tab.work.model.get_params() == model.get_params()
    assert (len(tab.work.data.y), len(tab.work.loader.added)) == (61, 1)
    assert [(run.name, run.settings.k) for run in tab.work.project.runs] == [("Three", 3)]
