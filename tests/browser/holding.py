"""The app with one study held midway until a test releases it, however fast the machine is."""

import functools
import importlib
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.browser.driving import serving

RESULTS_BEFORE_THE_HOLD = 5


@contextmanager
def holding(study, folder, **env):
    """Yield the address, and a function that releases `study`, which is named in full."""
    release = folder / "release"
    env |= {"HELD_STUDY": study, "HELD_UNTIL": str(release)}
    with serving(command=[sys.executable, "-m", __name__], env=env) as (url, _):
        yield url, release.touch


def hold():
    """In the server, and in each of its workers."""
    path, _, name = os.environ["HELD_STUDY"].rpartition(".")
    study = getattr(module := importlib.import_module(path), name)

    @functools.wraps(study)
    def held(*args, **kwargs):
        for count, result in enumerate(study(*args, **kwargs), 1):
            yield result
            while count == RESULTS_BEFORE_THE_HOLD and not Path(os.environ["HELD_UNTIL"]).exists():
                time.sleep(0.05)

    setattr(module, name, held)


if __name__ == "__main__":
    from streamlit.web.cli import main

    hold()
    from knn_explorer.session import tab

    tab._WARMING = ("tests.browser.holding:hold", *tab._WARMING)
    main(["run", "app.py", *sys.argv[1:]])
