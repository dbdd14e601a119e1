import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# So that no result depends on whether this machine has downloaded the text model.
os.environ["KNN_TEXT_MODEL"] = "absent"

# No test touches the user's own store. Each server that one starts gets another folder.
_HOME = tempfile.TemporaryDirectory(prefix="knn-tests-")
os.environ["KNN_HOME"] = _HOME.name

# No deadline: a test's first example may wait for a kernel to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def text_model(monkeypatch):
    """The real default model, which is downloaded if it must be."""
    from knncore.space.text import model

    monkeypatch.delenv("KNN_TEXT_MODEL")
    return model.text_model()
