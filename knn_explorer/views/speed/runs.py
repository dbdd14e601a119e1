"""A visitor's own timing runs: shown as they arrive, stopped, kept and repeated."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from streamlit.delta_generator import DeltaGenerator

from knn_explorer.hosting.jobs import job, others_are_computing
from knn_explorer.state.items import TabItem
from knn_explorer.ui.tabs import FINISHED, as_it_arrives, headline
from knncore import KNNError
from knncore.progress import Progress

Study = Callable[[Progress], Iterator[Any]]

_RUNS_KEPT = 12
_FIRST_DRAFT_SECONDS = 0.7
# A browser that is always redrawing misses a click on Stop, and may share the cores being timed.
_SECONDS_BETWEEN_DRAFTS = 2.0


@dataclass
class Run:
    """A click on Stop ends the script wherever it is, so each result is put here as it comes."""

    result: Any = None
    is_finished: bool = False
    is_stopped: bool = False
    looks: int = 0
    crowded_looks: int = 0
    """Before each timed call, the run looks whether other work is under way."""

    def stop(self) -> None:
        self.is_stopped = True


_RUNS = TabItem[dict[Hashable, Run]]("speed.runs")


def show_run(
    key: Hashable,
    study: Study,
    say: Callable[[Any], Sequence[str]],
    draw: Callable[[Any, str], object],
    buttons: DeltaGenerator,
    is_heavy: bool,
) -> Run:
    """Show the run kept under `key`, or make it. One cut short by anything but Stop starts over."""
    runs = _RUNS.get_or(dict)
    run, slot = runs.get(key), buttons.empty()
    if run is not None and (run.is_finished or run.is_stopped):
        if run.result is None:
            headline("Stopped before anything was measured.")
        else:
            headline(*say(run.result))
            draw(run.result, FINISHED)
    else:
        run = runs[key] = Run()
        for oldest in list(runs)[:-_RUNS_KEPT]:
            del runs[oldest]
        _buttons(slot, run.stop, None)
        try:
            as_it_arrives(_recorded(run, study, is_heavy), say, draw)
        except KNNError:
            slot.empty()
            raise
    _buttons(slot, None, lambda: runs.pop(key, None))
    return run


def _recorded(run: Run, study: Study, is_heavy: bool) -> Iterator[Any]:
    with job("Timing", is_heavy=is_heavy) as progress:

        def watching(done: float) -> None:
            progress(done)
            run.looks += 1
            run.crowded_looks += others_are_computing()

        due = time.monotonic() + _FIRST_DRAFT_SECONDS
        for result in study(watching):
            # The script that Stop interrupted runs on until it next calls Streamlit.
            if run.is_stopped:
                break
            run.result = result
            if time.monotonic() > due:
                yield result
                due = time.monotonic() + _SECONDS_BETWEEN_DRAFTS
        else:
            run.is_finished = True
    yield result


def _buttons(
    slot: DeltaGenerator, stop: Callable[[], Any] | None, again: Callable[[], Any] | None
) -> None:
    """Each keeps its place, so a late click on Stop can't land on the other."""
    row = slot.container(horizontal=True, width="content")
    for label, icon, action in (("Stop timing", "stop", stop), ("Measure again", "replay", again)):
        key = f"speed-{icon}-{'on' if action else 'off'}"
        row.button(label, key, on_click=action, icon=f":material/{icon}:", disabled=not action)
