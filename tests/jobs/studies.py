"""Studies for workers to run, which the tests steer through files."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np

from knncore.data import SheetError


def about_process(progress):
    return os.getpid(), "streamlit" in sys.modules


def gated(gate, progress):
    """Yields its process's id, and then "last" once `gate` exists."""
    progress(0.5)
    yield os.getpid()
    while not gate.exists():
        time.sleep(0.01)
    yield "last"


def held(gate, pid, progress):
    """Anywhere but in process `pid`, it lasts until `gate` exists."""
    while os.getpid() != pid and not gate.exists():
        time.sleep(0.01)


def wait_for_gate():
    while not Path(os.environ["GATE"]).exists():
        time.sleep(0.01)


def deaf(progress):
    """As a library's long call is: it never reports its progress again."""
    threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
    yield os.getpid()
    time.sleep(600)


def slow_in(pid, progress):
    while os.getpid() == pid:
        progress(0.0)
        time.sleep(0.01)
    return os.getpid()


def failing(how, progress):
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "memory":
        np.zeros(2**58, np.uint8)
    raise SheetError("No rows.", ("a", "b")) if how == "refusal" else RuntimeError(how)


def with_total(table, progress):
    print("noise on the standard output", flush=True)
    return table, table.values.sum()


class Counted:
    """Counts how often it is pickled in this process."""

    pickles = 0

    def __init__(self, values):
        self.values = values

    def __reduce__(self):
        Counted.pickles += 1
        return Counted, (self.values,)
