"""The tab that times the searches: against rows, against dimensions, or for LSH's recall."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import streamlit as st

from knn_explorer.session.calls import Unfinished, result_of
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.jobs import follow, wait
from knn_explorer.ui.layout import chart, notes, on_stage
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import FINISHED, fold, headline
from knn_explorer.ui.text import md
from knn_explorer.views.speed import compute, sentences
from knn_explorer.views.speed.figures import benchmark_figure, recall_figure
from knn_explorer.views.speed.names import SOURCES, TABLE
from knncore.studies.speed.benchmark import Benchmark
from knncore.studies.speed.recall_curve import RecallCurve
from knncore.studies.speed.workloads import VOCABULARY

_SECONDS_TO_FIRST_DRAFT = 0.7
# A browser that is always redrawing may share the cores that are being timed.
_SECONDS_BETWEEN_DRAFTS = 2.0
_QUESTIONS = {"rows": "Against rows", "dimensions": "Against dimensions", "lsh": "LSH's recall"}
_BUDGETS = {budget: f"{budget} s" for budget in (1, 3, 10, 30)}
_WIDTHS = {width: f"{width} dimensions" for width in (2, 3, 4, 8, 16, 32, 64)}


def show(work: Workspace) -> None:
    top, row = st.container(), st.container(horizontal=True, vertical_alignment="center")
    with row:
        study, source, more = _chosen(work)
    # A second gives the other pictures, but only the exact searches of LSH's.
    usual = 10 if study is compute.lsh_recall else 1
    budget = controls.current("speed.budget", usual, lambda given: given in _BUDGETS)
    job = compute.timing(work, study, source, *more, budget)
    wait(job, _SECONDS_TO_FIRST_DRAFT)
    status = copy(job.status)
    is_running, result = status.state in ("waiting", "running"), status.latest
    row.button("Measure again", on_click=job.discard, icon=":material/replay:", disabled=is_running)
    if status.state == "failed":
        result_of(job)
    if result is not None:
        with top:
            _say(result)
        _draw(result, "draft" if is_running else FINISHED)
    elif not is_running:
        with top:
            headline("Stopped before anything was measured.")
    if is_running:
        follow(job, redraw_seconds=_SECONDS_BETWEEN_DRAFTS)
        raise Unfinished(job, is_followed=True)
    if result is not None:
        notes(
            f"The run was stopped {result.done:.0%} of the way." if result.done < 1 else "",
            sentences.OTHERS_RAN if status.shared_ticks else "",
            _agreement(result) if isinstance(result, Benchmark) else "",
            "What is marked × was too slow for the time budget." if result.left_out else "",
            lowered_k_sentence(work.settings.k, result.k),
        )
        fold("speed.details", "Time budget and details", partial(_details, result, source, usual))


def _chosen(work: Workspace) -> tuple[Callable[..., Any], str, list[int]]:
    """The study, what it times, and the dimensions if it takes them."""
    with on_stage("control"):
        question = _choice("speed.question", "What to time", _QUESTIONS, "rows", 200)
    # A real table is timed itself. A generated one gives way to points of any number.
    is_real = work.data.truth is None
    if question != "lsh":
        source = _choice("speed.data", "Data to time", SOURCES, TABLE if is_real else "even", 215)
        if question == "dimensions":
            return compute.against_dimensions, source, []
        return compute.against_rows, source, [_dimensions("speed.d", source, 3)]
    # The curve counts the predictions that change, and LSH refuses categories.
    suits = is_real and work.data.has_target and "category" not in work.data.kinds.values()
    source = _choice("speed.lsh_data", "Data to time", SOURCES, TABLE if suits else "clusters", 215)
    if source == TABLE:
        work.require_target()
    return compute.lsh_recall, source, [_dimensions("speed.lsh_d", source, 64)]


def _choice(option: str, label: str, choices: dict[Any, str], default: Any, width: int) -> Any:
    return controls.select(
        option, label, choices, default, label_visibility="collapsed", width=width
    )


def _dimensions(option: str, source: str, default: int) -> int:
    """The table has its own, and ignores this."""
    if source in (TABLE, "words"):
        return VOCABULARY
    return _choice(option, "Dimensions", _WIDTHS, default, 160)


def _say(result: Benchmark | RecallCurve) -> None:
    if isinstance(result, RecallCurve):
        claim, *support = sentences.recall_sentences(result)
    else:
        claim, *support = sentences.benchmark_sentences(result)
    headline(claim if result.done == 1 else f"So far: {claim}", *support)


def _draw(result: Benchmark | RecallCurve, key: str) -> None:
    if isinstance(result, RecallCurve):
        chart(recall_figure(result), "LSH's recall against its speed, and what it changes", key=key)
        return
    alt = f"Query time and the share of points looked at, against {result.axis}"
    chart(benchmark_figure(result), alt, key=key)
    if result.disagreements:
        st.error(md(sentences.disagreement_sentence(result)), icon=":material/error:")


def _agreement(result: Benchmark) -> str:
    has_agreed = result.agreed and not result.disagreements
    return "The exact searches agree on every distance that was checked." if has_agreed else ""


def _details(result: Benchmark | RecallCurve, source: str, budget: int, work: Workspace) -> None:
    controls.segments("speed.budget", "Time budget", _BUDGETS, budget)
    metric = {TABLE: work.settings.metric, "words": "cosine"}.get(source, "euclidean")
    said = [f"The metric is {labels.METRICS[metric]}."]
    if isinstance(result, RecallCurve):
        timings = [*result.exact.values(), *(point.timing for point in result.points.values())]
        said.append(f"{result.rows:,} rows are indexed. The numbers on the curve are efforts.")
    else:
        alt = f"Build time and memory, against {result.axis}"
        chart(benchmark_figure(result, of_the_index=True), alt)
        timings = list(result.timings.values())
        if source == TABLE and result.axis == "dimensions":
            said.append("Dimensions are the table's first columns, or its commonest words.")
        if result.recalls:
            recall = list(result.recalls.values())[-1]
            said.append(f"At its last point, LSH found {recall:.0%} of the true neighbours.")
        said += sentences.unsuited_sentences(result)
    notes(sentences.method_sentence(result.k, timings), *said)
