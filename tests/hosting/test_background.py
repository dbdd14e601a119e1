import threading
import time

import pytest

from knn_explorer.hosting.background import Background
from knncore import KNNError


def ended(background):
    deadline = time.monotonic() + 30
    while background.is_running and time.monotonic() < deadline:
        time.sleep(0.01)
    return background


def test_a_study_runs_to_its_end_with_nobody_watching():
    background = ended(Background(lambda progress: iter([1, 2, 3]), is_heavy=False))
    assert (background.latest, background.error, background.is_running) == (3, None, False)


def test_a_studys_error_is_kept_for_the_page():
    def failing(progress):
        yield 1
        raise KNNError("Too few rows.")

    assert str(ended(Background(failing, is_heavy=True)).error) == "Too few rows."


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_study_ends_once_it_is_stopped_or_nothing_keeps_it(is_dropped):
    started, over = threading.Event(), threading.Event()

    def endless(progress):
        try:
            yield "best so far"
            started.set()
            while True:
                progress(0.5)
                time.sleep(0.01)
        finally:
            over.set()

    background = Background(endless, is_heavy=False)
    assert started.wait(30)
    if is_dropped:
        del background
    else:
        background.stop()
        assert background.latest == "best so far"
    assert over.wait(30)
