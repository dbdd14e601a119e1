"""The three tabs that time searches: against rows, against dimensions, and LSH's recall curve."""

from collections.abc import Callable
from copy import copy
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.jobs.pool import Status
from knn_explorer.session.calls import Unfinished, result_of
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.jobs import follow, wait
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import FINISHED, headline
from knn_explorer.ui.text import md
from knn_explorer.views.speed import compute, sentences
from knn_explorer.views.speed.figures import benchmark_figure, recall_figure
from knn_explorer.views.speed.names import SOURCES, TABLE
from knncore.studies.speed.benchmark import Benchmark
from knncore.studies.speed.recall_curve import RecallCurve
from knncore.studies.speed.workloads import VOCABULARY, WORDS_A_ROW

_SECONDS_TO_FIRST_DRAFT = 0.7
# A browser that is always redrawing may share the cores that are being timed.
_SECONDS_BETWEEN_DRAFTS = 2.0
_BUDGETS = {budget: f"{budget} s budget" for budget in (1, 3, 10, 30)}
_WIDTHS = {width: f"{width} dimensions" for width in (2, 3, 4, 8, 16, 32, 64)}


def against_rows(work: Workspace) -> None:
    row = _row()
    source = _choice(row, "speed.data", "Data to time", SOURCES, _default_source(work), 215)
    width = _dimensions(row, "speed.d", source, 3)
    _show_benchmark(_run(work, row, compute.against_rows, source, width), work, source)


def against_dimensions(work: Workspace) -> None:
    row = _row()
    source = _choice(row, "speed.data", "Data to time", SOURCES, _default_source(work), 215)
    _show_benchmark(_run(work, row, compute.against_dimensions, source), work, source)
    if source == TABLE:
        notes("Dimensions are the table's first columns, or the commonest words of the rows timed.")


def lsh(work: Workspace) -> None:
    row = _row()
    # Under the usual metric, LSH refuses categories.
    is_suited = work.data.y is not None and "category" not in work.data.kinds.values()
    default = _default_source(work, "clusters") if is_suited else "clusters"
    source = _choice(row, "speed.lsh_data", "Data to time", SOURCES, default, 215)
    if source == TABLE:
        # The curve counts the predictions that change.
        work.require_target()
    width = _dimensions(row, "speed.lsh_d", source, 64)
    run = _run(work, row, compute.lsh_recall, source, width)
    if (result := run.latest) is not None:
        _caveats(run)
        timings = {name: [timing] for name, timing in result.exact.items()}
        timings["lsh"] = [point.timing for point in result.points.values()]
        lowered = lowered_k_sentence(work.settings.k, result.k)
        classes = "" if source == TABLE else "A random plane separates the two classes."
        method = sentences.method_sentence(result.k, timings)
        notes(*sentences.recall_notes(result), _about(work, source), classes, lowered, method)


def _default_source(work: Workspace, generated: str = "even") -> str:
    """A real table is timed itself. A generated one gives way to points of any number."""
    return TABLE if work.data.truth is None else generated


def _row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center")


def _choice(
    row: DeltaGenerator, option: str, label: str, choices: dict[Any, str], default: Any, width: int
) -> Any:
    with row:
        return controls.select(
            option, label, choices, default, label_visibility="collapsed", width=width
        )


def _dimensions(row: DeltaGenerator, option: str, source: str, default: int) -> int:
    """The table has its own, and ignores this."""
    if source in (TABLE, "words"):
        return VOCABULARY
    return _choice(row, option, "Dimensions", _WIDTHS, default, 160)


def _run(
    work: Workspace, row: DeltaGenerator, study: Callable[..., Any], *given: Any
) -> Status[Any]:
    """Show a timing as it arrives, and return it once it has ended. `given` starts with the source.

    The page opens on the least budget, which is enough for a first picture.
    """
    budget = _choice(row, "speed.budget", "Time budget", _BUDGETS, min(_BUDGETS), 145)
    job = compute.timing(work, study, *given, budget)
    wait(job, _SECONDS_TO_FIRST_DRAFT)
    status = copy(job.status)
    is_running = status.state in ("waiting", "running")
    # Each keeps its place, so a late click on Stop can't land on the other.
    row.button("Stop timing", on_click=job.stop, icon=":material/stop:", disabled=not is_running)
    row.button("Measure again", on_click=job.discard, icon=":material/replay:", disabled=is_running)
    if status.state == "failed":
        result_of(job)
    if status.latest is not None:
        headline(*_say(given[0] == TABLE, status.latest))
        _draw(status.latest, "draft" if is_running else FINISHED)
    elif not is_running:
        headline("Stopped before anything was measured.")
    if is_running:
        follow(job, redraw_seconds=_SECONDS_BETWEEN_DRAFTS, can_stop=False)
        raise Unfinished(job, is_followed=True)
    return status


def _say(is_table: bool, result: Benchmark | RecallCurve) -> list[str]:
    if isinstance(result, RecallCurve):
        return sentences.recall_sentences(result)
    return sentences.benchmark_sentences(result, is_table)


def _draw(result: Benchmark | RecallCurve, key: str) -> None:
    if isinstance(result, RecallCurve):
        chart(recall_figure(result), "LSH's recall against its speed, and what it changes", key=key)
    else:
        alt = f"Query time, build time, memory and share looked at, against {result.axis}"
        chart(benchmark_figure(result), alt, key=key)


def _show_benchmark(run: Status[Any], work: Workspace, source: str) -> None:
    if (result := run.latest) is None:
        return
    _caveats(run)
    if all(result.agreed.values()):
        notes(sentences.agreement_sentence(result), *sentences.benchmark_notes(result))
    else:
        st.error(md(sentences.agreement_sentence(result)), icon=":material/error:")
        notes(*sentences.benchmark_notes(result))
    timings = {name: list(result.of(name).values()) for name in result.names}
    rows = result.steps[-1] if result.axis == "rows" else result.other_size
    used = f"Up to {rows:,} of its {len(work.data.X):,} rows are indexed, and others queried."
    method = sentences.method_sentence(result.k, timings)
    lowered = lowered_k_sentence(work.settings.k, result.k)
    notes(_about(work, source), used if source == TABLE else "", lowered, method)


def _caveats(run: Status[Any]) -> None:
    if run.latest is not None and run.latest.done < 1:
        st.caption(f":blue-badge[Stopped] The run got {run.latest.done:.0%} of the way.")
    if run.shared_ticks:
        crowding = sentences.crowding_sentence(run.shared_ticks, run.ticks)
        st.caption(f":orange-badge[Busy] {md(crowding)}")


def _about(work: Workspace, source: str) -> str:
    if source == TABLE:
        metric = labels.METRICS[work.settings.metric]
        return f"The table is transformed as your model transforms it, under the {metric} metric."
    if source == "words":
        return f"Each row is {WORDS_A_ROW} generated words, measured by cosine."
    return "Generated points are measured by Euclidean distance."
