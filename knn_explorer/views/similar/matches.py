"""Which rows are the same thing: within the table, or between it and a second file."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.project import File, Project
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart, notes, on_stage
from knn_explorer.ui.other_files import OtherFile
from knn_explorer.ui.tabs import fold, headline
from knn_explorer.ui.text import md
from knn_explorer.ui.theme import BLUE, GREY, RED, finished
from knn_explorer.views.similar import compute, pairs, rows, sentences
from knn_explorer.views.similar.compute import CUT, NEAR, PAIRED
from knncore.arrays import Ints
from knncore.data import Table
from knncore.data.wording import shortened
from knncore.studies.matching import Pairs, joined_table
from knncore.studies.similar import groups_table

_PAIRS_A_SIDE = 3
_BARS = 40
_MOST_PAIRED = 30


class _SecondFile(OtherFile):
    def set(self, file: File | None, label: str | None = None) -> None:
        """The cut and the columns were chosen for the last file, so they go with it."""

        def change(project: Project) -> Project:
            chosen = (n for n, _ in project.settings.options if n.startswith((CUT, PAIRED)))
            settings = project.settings.changed(**dict.fromkeys(chosen))
            return replace(project.with_file(self.purpose, file), settings=settings)

        session().act(label or f"{'adding' if file else 'removing'} the {self.noun}", change)


SECOND_FILE = _SecondFile("match", "file to match")


def show(work: Workspace) -> None:
    plain = compute.without_target(work) if SECOND_FILE.of(work) else work
    SECOND_FILE.show(plain, partial(_within_table, work), partial(_with_file, plain))


def _within_table(work: Workspace) -> None:
    found, data = compute.near_pairs(work), work.data
    share, groups = compute.near_share(work), compute.groups(work)
    cut = found.likeness_at(share)
    said = sentences.groups_sentences(groups, len(data.X), cut)
    if not groups and share == found.proposed_share:
        said.append("No pair stands out as nearer than chance.")
    elif groups:
        # Rows that are alike in every feature may well be different people.
        named = compute.names(work).columns[:1]
        said += [
            f"{sentences.titled(name)} is not compared." for name in named if name not in data.X
        ]
    headline(*said)
    rows.target_notice(work)
    with _around_cut(found, cut, partial(pairs.of_table, work, found)):
        _cut_slider(NEAR, found, share, found.proposed_share, found.likeness_at, found.share_at)
        if groups:
            _download(
                "The groups", "near-duplicates", partial(groups_table, data, groups), data.table
            )
    if groups:
        fold("similar.groups", "Every group", lambda _: pairs.of_groups(work, groups))


def _with_file(work: Workspace, _: File, file: Table) -> None:
    columns = compute.paired_columns(work, file)
    if not columns:
        headline("Say which of the file's columns go with the table's.")
        _column_pickers(work, file)
        return
    found = compute.matched_file(work, file, columns)
    cut = controls.current(CUT, found.cut, lambda given: compute.is_number(given, 1))
    headline(sentences.matched_sentence(found, cut), sentences.columns_sentence(columns))
    listing = partial(pairs.of_file, work, found)
    with _around_cut(found, cut, listing):
        _cut_slider(CUT, found, cut, found.cut, float, float)
        _download("The joined table", "joined", partial(joined_table, found, work.data, cut), file)

    def every_row(_: Workspace) -> None:
        rows.paged(len(found.rows), "matched", lambda some: listing(np.array(some), cut, False))

    fold("similar.every_match", "Every row's best match", every_row)
    fold("similar.columns", "Columns to compare", lambda _: _column_pickers(work, file))


def _around_cut(found: Pairs, cut: float, listing: Callable[[Ints, float], None]) -> DeltaGenerator:
    """Draw the likenesses and the pairs around the cut. Returns the place for their controls."""
    left, right = st.columns([2, 3], gap="medium")
    with left:
        chart(likeness_figure(found, cut), "How alike each row and its best match are")
    with right:
        listing(found.around(cut, _PAIRS_A_SIDE), cut)
    return left


def likeness_figure(found: Pairs, cut: float) -> go.Figure:
    """The counts are logarithmic, or a few matches would not show beside many strangers."""
    likeness, low = found.likeness[~found.is_blank], _lowest(found, cut)
    width, is_match = (1 - low) / _BARS, found.is_match(cut)[~found.is_blank]
    figure, most = go.Figure(), 1
    # The bars start from the cut, so that none lies across it.
    bars = np.floor((likeness.clip(low) - cut) / width)
    bars = np.where(is_match, bars.clip(min=0), bars.clip(max=-1))
    for name, colour, side in (("No match", GREY, ~is_match), ("Match", BLUE, is_match)):
        places, counts = np.unique(bars[side], return_counts=True)
        most = counts.max(initial=most)
        figure.add_bar(
            x=cut + (places + 0.5) * width,
            y=counts,
            width=0.9 * width,
            name=name,
            marker_color=colour,
            hovertemplate="About %{x:.0%} alike: %{y:,}<extra></extra>",
        )
    figure.add_vline(cut, line={"color": RED, "dash": "dash", "width": 2})
    across = {"title": "Alike", "tickformat": ".1~%", "range": [low - width, 1 + width]}
    up = {"title": "Pairs", "type": "log", "dtick": 1, "range": [-0.3, np.log10(most) + 0.1]}
    return finished(figure, 235, xaxis=across, yaxis=up, barmode="overlay", margin_t=8)


def _lowest(found: Pairs, cut: float) -> float:
    """The whole percent at which the picture and the slider start."""
    likeness = found.likeness[~found.is_blank]
    usual = np.quantile(likeness, 0.01) if len(likeness) else 0
    return math.floor(100 * min(usual, cut, found.cut, 0.9)) / 100


def _cut_slider(
    option: str,
    found: Pairs,
    chosen: float,
    proposed: float,
    as_likeness: Callable[[float], float],
    as_option: Callable[[float], float],
) -> None:
    """It shows a likeness. `chosen` and `proposed` are in the option's own terms."""

    def label(value: float) -> str:
        return sentences.cut_text(as_likeness(value))

    first = max(1, round(100 * _lowest(found, as_likeness(chosen))))
    even = (as_option(percent / 100) for percent in (*range(first, 100), 99.5, 99.9, 100))
    steps = {label(value): value for value in (*even, proposed, chosen)}
    with on_stage("control"):
        controls.steps(
            option,
            "The cut between match and no match",
            sorted(steps.values(), key=as_likeness),
            proposed,
            format_func=label,
            label_visibility="collapsed",
        )
    if chosen == proposed:
        notes("The cut is proposed from the distances. Check the pairs around it.")
    else:
        back = f"Back to the proposed cut: {label(proposed).lower()}"
        st.button(back, on_click=update, kwargs={option: None}, type="tertiary")


def _download(label: str, stem: str, table: Callable[[], pd.DataFrame], like: Table) -> None:
    st.download_button(
        label,
        lambda: csv_bytes(table(), like),
        csv_name(stem, like),
        "text/csv",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )


def _column_pickers(work: Workspace, file: Table) -> None:
    """Options name both columns by their places, since a link holds no name from an upload."""
    choices = {-1: "Not compared", **dict(enumerate(file.frame.columns))}
    likely = compute.likely_places(work, file)
    with st.container(horizontal=True):
        for name in work.data.X.columns[:_MOST_PAIRED]:
            option, label = compute.paired_option(work, name), md(shortened(name, 24))
            controls.select(option, label, choices, likely.get(name, -1), width=200)
