"""Which held-out rows the tabs show: the validation's folds, or the project's test file."""

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.other_files import OtherFile
from knn_explorer.views.evaluate import compute
from knn_explorer.views.evaluate.compute import HeldOut

TEST_FILE = OtherFile("test-file", "test file")
_SOURCES = {"folds": "Held-out folds", "file": "Test file"}


def chosen_source() -> str:
    return controls.segments(
        "evaluate.rows", "Rows", _SOURCES, "folds", label_visibility="collapsed"
    )


def chosen_rows(work: Workspace) -> HeldOut:
    """The folds' rows or, by a control that is there once there is a test file, the file's."""
    if (file := TEST_FILE.of(work)) is not None and chosen_source() == "file":
        return compute.from_file(work, file)
    return compute.from_folds(work)
