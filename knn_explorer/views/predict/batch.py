"""A file of new rows: ranked, with what its top rows should catch, and as downloads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.calls import Calls
from knn_explorer.session.project import File
from knn_explorer.session.tab import session
from knn_explorer.session.tables import sized_for
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.curves import series_in
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.other_files import OtherFile
from knn_explorer.ui.pictures import pictures_in
from knn_explorer.ui.reading_controls import unusual_reading
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.tabs import fold, headline, slider
from knn_explorer.ui.text import md
from knn_explorer.views.predict import compute, figures, sentences
from knn_explorer.views.predict.compute import Ranking
from knncore import KNNError
from knncore.arrays import Ints
from knncore.data import Table, naming_columns
from knncore.data.new_rows import identifying_columns
from knncore.data.table import casefold, unique_names
from knncore.data.wording import counted, listed
from knncore.evaluation.report import NoTargetsError, Report, score_file
from knncore.predict.estimators import KNNModel
from knncore.predict.files import REASONS, FilePredictions, explain_rows, predict_table
from knncore.studies.gains import gains

NEW_ROWS = OtherFile("new-rows", "file of new rows")
_CLASS, _TOP, _NEAREST = "predict.class", "predict.top", "predict.nearest"
_ANY_CLASS = -1
_USUAL_TOP = 100
_MOST_LISTED = 200
_MOST_IDENTIFIERS = 10
_NEAREST_COUNTS = (0, 1, 3, 5, 10)
_ROW_HEIGHT, _CHARACTER_WIDTH, _WIDEST_COLUMN = 28, 6.2, 540


@dataclass(frozen=True, eq=False)
class _Predicted:
    work: Workspace
    calls: Calls
    model: KNNModel
    found: FilePredictions
    report: Report | None
    ranking: Ranking
    has_reasons: bool

    def explained(self, rows: Ints, nearest: int = 0) -> dict[str, np.ndarray]:
        terms = self.model, self.found.source, rows, self.ranking.label, self.has_reasons
        names = _names(self.work) if nearest else None
        return self.calls.run("Finding what counts most", explain_rows, *terms, nearest, names)


def batch(work: Workspace) -> None:
    NEW_ROWS.show(work, partial(_invitation, work), partial(_result, work))
    if NEW_ROWS.of(work) is None:
        _template(work)


def _invitation(work: Workspace) -> None:
    data, series = work.data, series_in(work)
    columns = listed(data.X.columns)
    if series is not None:
        columns = f"{listed(series.names[:1])} to {listed(series.names[-1:])}"
        columns = ", ".join([columns, listed(series.others)]) if series.others else columns
    lead(f"Upload rows with {md(columns)} to get them ranked by **{md(data.y.name)}**.")


def _template(work: Workspace) -> None:
    data = work.data
    example = data.X.index[:5], [*naming_columns(data)[:1], *data.X.columns]
    show_table(
        data.table.frame.loc[example], "Rows in the shape that is needed", 5, series_in(work)
    )
    st.download_button(
        "These rows as a template",
        lambda: csv_bytes(data.table.written.loc[example], data.table),
        csv_name("new-rows", data.table),
        "text/csv",
        on_click="ignore",
    )


def _result(work: Workspace, file: File, table: Table) -> None:
    calls, model = sized_for(file, work.private), compute.calibrated(work)
    found = calls.run(f"Predicting {counted(len(table.frame), 'row')}", predict_table, model, table)
    report, refusal = _score(work, calls, table)
    top, band = st.container(), st.container()
    tools = st.container(horizontal=True, vertical_alignment="center")
    with tools:
        ranking = compute.ranking(model, found, _chosen_class(work, model), report)
    # A step, a pixel or a table's only column is no reason that anyone can use.
    has_reasons = len(work.data.kinds) > 1 and not (series_in(work) or pictures_in(work))
    file_rows = _Predicted(work, calls, model, found, report, ranking, has_reasons)
    with top:
        said = [sentences.score_sentence(work, report)] if report else []
        headline(sentences.file_sentence(work, model, found, ranking), *said)

    count = len(table.frame)
    if ranking.label is not None:
        picture, dial = band.columns([5, 4], gap="medium", vertical_alignment="center")
        promise = dial.container()
        with dial:
            count = _top(count)
    with tools:
        download_all = _downloads(file_rows, count)
    _listing(file_rows, ranking.order[:count])
    if found.flag_counts:
        label = md(sentences.warnings_sentence(found))
        fold("predict.warnings", label, lambda _: _warnings(file_rows), ":material/warning:")
    scored = [*report.notes, *sentences.coverage_note(found, report)] if report else []
    ties = sentences.ranking_ties_note(ranking, count)
    said = [f"From “{file.name}”.", *ties, *scored, *refusal, *found.notes]
    said += unusual_reading(table)[:30]
    notes(*said)
    # Last come the parts that may have to wait for a job.
    download_all()
    if ranking.label is not None:
        try:
            terms = model, work.held_out(), ranking.label, ranking.values
            expected = calls.run("Judging the top rows", gains, *terms)
        except KNNError as error:
            promise.caption(md(f"Held-out rows can't say what these will catch. {error}"))
            return
        name = sentences.class_text(work, model.classes_[ranking.label])
        promise.markdown(md(sentences.catch_sentence(expected, ranking, count, name)))
        with picture:
            figure = figures.gains_figure(expected, count, ranking.caught, name)
            chart(figure, "How many the top rows catch")
        if work.own_picks:
            notes(
                "The settings were picked on the held-out rows, so the catch may be a little less."
            )


def _score(work: Workspace, calls: Calls, table: Table) -> tuple[Report | None, list[str]]:
    """The report or else why there is none, since a bad target must not cost the predictions."""
    terms = work.fitted(), table, work.scoring, work.settings.seed
    try:
        return calls.run("Scoring the file", score_file, *terms).report, []
    except NoTargetsError:
        return None, []
    except KNNError as error:
        return None, [f"The file has no score. {error}"]


def _chosen_class(work: Workspace, model: KNNModel) -> int | None:
    """By its position in the model's classes. Of more than two, none is chosen at first."""
    if not work.is_classification:
        return None
    choices = {at: sentences.class_text(work, label) for at, label in enumerate(work.classes)}
    default = work.positive_class
    if len(choices) > 2:
        choices, default = {_ANY_CLASS: "Any class, surest first", **choices}, _ANY_CLASS
    _forget_unless(_CLASS, choices)
    chosen = controls.select(
        _CLASS, "Rank by", choices, default, label_visibility="collapsed", width=200
    )
    return None if chosen == _ANY_CLASS else list(model.classes_).index(work.classes[chosen])


def _top(rows: int) -> int:
    steps = top_steps(rows)
    if len(steps) == 1:
        return rows
    _forget_unless(_TOP, steps)
    usual = max(step for step in steps if step <= min(_USUAL_TOP, max(1, rows // 2)))
    return slider(_TOP, "How many to take", steps, usual, lambda step: f"Top {step:,}")


def top_steps(rows: int) -> list[int]:
    """Round numbers up to all the rows, further apart as they grow."""
    steps = [1]
    while (last := steps[-1]) < rows:
        gap = 1 if last < 10 else 5 if last < 100 else 10 ** (len(str(last)) - 2)
        steps.append(min(rows, last + gap))
    return steps


def _forget_unless(option: str, choices: Any) -> None:
    """A choice that was made for another file or target gives way quietly."""
    if (
        chosen := dict(session().settings.options).get(option)
    ) is not None and chosen not in choices:
        session().drop_option(option)


def _listing(file: _Predicted, rows: Ints) -> None:
    """Who each row is, its answer and why, and then its own cells."""
    found, ranking, report = file.found, file.ranking, file.report
    first = ranking.order[:_MOST_LISTED]
    shown, number = first[: len(rows)], st.column_config.NumberColumn
    added = found.added.iloc[shown]
    columns: dict[str, tuple[Any, Any]] = {}
    if not file.work.is_classification:
        width = (
            np.median(added.iloc[:, 2] - added.iloc[:, 1])
            if found.level
            else added.iloc[:, 0].std()
        )
        decimals = max(0, 2 - int(np.floor(np.log10(width)))) if width > 0 else 3
        titles = ("Predicted", "Low", "High") if found.level else ("Predicted",)
        for at, title in enumerate(titles):
            columns[title] = added.iloc[:, at], number(format=f"%,.{decimals}f")
    else:
        if ranking.label is None:
            columns["Predicted"] = added.iloc[:, 0].astype("str"), None
        bar = st.column_config.ProgressColumn(
            format="%.0f%%", min_value=0, max_value=100, width=110
        )
        columns["Probability"] = 100 * ranking.values[shown], bar
    if report is not None:
        actual = report.rows["actual"].set_axis(report.positions)
        if file.work.is_classification:
            columns["Actual"] = actual.astype("str").reindex(shown), None
        else:
            columns["Actual"] = actual.reindex(shown), columns["Predicted"][1]
    if file.has_reasons:
        # The same rows whatever the top N, so that moving it searches nothing again.
        reasons = file.explained(first)[REASONS][: len(shown)]
        columns["Counts most"] = reasons, _fitting(reasons)
    if found.is_flagged.iloc[shown].any():
        columns["Warning"] = added.iloc[:, -1], None
    _show(file, shown, {"Rank": (np.arange(1, len(shown) + 1), None)}, columns, "The ranked rows")
    if len(shown) < len(rows):
        notes(f"The first {len(shown)} of {len(rows):,} are listed, and the download has them all.")


def _warnings(file: _Predicted) -> None:
    rows = np.flatnonzero(file.found.is_flagged)[:_MOST_LISTED]
    added = file.found.added.iloc[rows]
    flags = added.iloc[:, -1]
    columns = {"Predicted": (added.iloc[:, 0], None), "Warning": (flags, _fitting(flags))}
    _show(file, rows, {}, columns, "The first rows with a warning")


def _fitting(phrases: Iterable[str]) -> Any:
    """A table sizes a column by only some of its cells, and would cut the others off."""
    pixels = 20 + round(_CHARACTER_WIDTH * max(map(len, phrases)))
    return st.column_config.TextColumn(width=min(max(pixels, 100), _WIDEST_COLUMN))


def _show(
    file: _Predicted,
    rows: Ints,
    before: dict[str, tuple[Any, Any]],
    after: dict[str, tuple[Any, Any]],
    alt: str,
) -> None:
    """Our columns, each as its cells and its configuration, around each row's name or number."""
    data, table = file.work.data, file.found.source
    known, names = set(map(casefold, naming_columns(data))), identifying_columns(table, data)
    names = [name for name in names if casefold(name) in known][:2] or names[:1]
    if not names:
        before = before | {"Row": (file.found.row_numbers[rows], None)}
    ours = before | after
    own = table.frame.iloc[rows].reset_index(drop=True)
    if "Actual" in ours:
        own = own.drop(columns=[name for name in own if casefold(name) == casefold(data.target)])
    # Our columns are named first, so that they keep their names beside a user's "Rank".
    frame = pd.DataFrame({title: np.asarray(cells) for title, (cells, _) in ours.items()})
    frame = pd.concat([frame, own[names], own.drop(columns=names)], axis=1)
    frame.columns = titles = pd.Index(unique_names(frame.columns))
    leading = [*before, *titles[len(ours) :][: len(names)]]
    show_table(
        frame[[*leading, *titles.drop(leading)]],
        alt,
        _MOST_LISTED,
        series_in(file.work),
        table.decimal,
        height=_ROW_HEIGHT * (min(len(rows), 9 if file.ranking.label is not None else 14) + 1) + 9,
        row_height=_ROW_HEIGHT,
        column_config={title: form for title, (_, form) in ours.items() if form},
    )


def _downloads(file: _Predicted, count: int) -> Callable[[], None]:
    """Returns what draws the button for the whole file, which may first need a job."""
    work, table, has_top = file.work, file.found.source, file.ranking.label is not None
    top_place = st.container(width="content") if has_top else None
    whole_place = st.container(width="content")
    identifiers = [*identifying_columns(table, work.data)[:_MOST_IDENTIFIERS], None]
    briefs = {f"{name or 'Row number'} and the prediction": name for name in identifiers}
    with st.popover("Columns", icon=":material/view_column:"):
        choice = st.selectbox("Columns to download", ["Every column", *briefs], width=320)
        counts = {each: str(each or "None") for each in _NEAREST_COUNTS}
        nearest = controls.segments(_NEAREST, "Nearest rows to name", counts, 0)
        label = "What counts most, for every row"
        reasons = file.has_reasons and controls.toggle("predict.reasons", label)
    button: dict[str, Any] = {
        "mime": "text/csv",
        "on_click": "ignore",
        "icon": ":material/download:",
    }

    def top_rows() -> bytes:
        rows = file.ranking.order[:count]
        return csv_bytes(file.found.ranked(rows, file.explained(rows, nearest)), table)

    if top_place is not None:
        name = csv_name(f"top-{count}", table)
        top_place.download_button(
            f"Download the top {count:,}", top_rows, name, type="primary", **button
        )

    def offer_whole() -> None:
        found = file.found
        if (reasons or nearest) and choice not in briefs:
            more: dict[str, Any] = {"reasons": reasons, "neighbours": nearest}
            more["names"] = _names(work) if nearest else None
            found = file.calls.run("Explaining every row", predict_table, file.model, table, **more)

        def content() -> bytes:
            is_brief = choice in briefs
            rows = found.brief(briefs[choice], work.data.y.name) if is_brief else found.table()
            return csv_bytes(rows, table)

        name = csv_name("predictions", table)
        whole_place.download_button(
            "Download predictions",
            content,
            name,
            type="secondary" if has_top else "primary",
            **button,
        )

    return offer_whole


def _names(work: Workspace) -> list[str] | None:
    """What a download calls each training row. None stands for their numbers."""
    data, columns = work.data, naming_columns(work.data)
    return data.table.written.loc[data.X.index, columns[0]].tolist() if columns else None
