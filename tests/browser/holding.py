"""The app with one study held midway until a test releases it, however fast the machine is."""

import functools
import importlib
import inspect
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.browser.driving import serving

RESULTS_BEFORE_THE_HOLD = 5


@contextmanager
def holding(study, folder):
    """Yield the address, and a function that releases `study`, which is named in full."""
    release = folder / "release"
    with serving(command=[sys.executable, "-m", __name__, study, release]) as (url, _):
        yield url, release.touch


def held(study, release):
    def wait(args, kwargs):
        progress = inspect.signature(study).bind(*args, **kwargs).arguments.get("progress")
        while not release.exists():
            # A study is stopped through its progress.
            if progress is not None:
                progress(0.5)
            time.sleep(0.05)

    @functools.wraps(study)
    def before_its_start(*args, **kwargs):
        wait(args, kwargs)
        return study(*args, **kwargs)

    @functools.wraps(study)
    def after_some_results(*args, **kwargs):
        for count, result in enumerate(study(*args, **kwargs), 1):
            if count == RESULTS_BEFORE_THE_HOLD:
                # A page draws a draft only some time after the last: on Speed, 2 seconds.
                time.sleep(2.5)
            yield result
            if count == RESULTS_BEFORE_THE_HOLD:
                wait(args, kwargs)

    return after_some_results if inspect.isgeneratorfunction(study) else before_its_start


if __name__ == "__main__":
    from streamlit.web.cli import main

    path, _, name = sys.argv[1].rpartition(".")
    module = importlib.import_module(path)
    setattr(module, name, held(getattr(module, name), Path(sys.argv[2])))
    main(["run", "app.py", *sys.argv[3:]])
