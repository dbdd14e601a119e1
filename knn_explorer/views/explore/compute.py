"""Explore's studies: a boundary at each step of a dial, its probe, and the map's held-out rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from sklearn.base import clone

from knn_explorer.views.explore.images import Frame, boundary_frames, cells_image
from knncore import Dataset, KNNError, Pick, Validation, headline
from knncore.arrays import Ints
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.headline import Headline, serves
from knncore.evaluation.held_out import scored_rows
from knncore.evaluation.scores import Scoring, choose_score
from knncore.evaluation.sweep import Sweep
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.studies.boundary import (
    Edit,
    Sketch,
    SplitBackdrop,
    boundary,
    sketch,
    split_backdrop,
    voronoi_edges,
)
from knncore.studies.dials import Dial, turned
from knncore.studies.plane import make_plane
from knncore.studies.probe import Probe, probe
from knncore.studies.row_map import (
    HeldOutNeighbourhood,
    HeldOutRows,
    held_out_neighbourhood,
    held_out_rows,
)

Result = TypeVar("Result")


@dataclass(frozen=True)
class View:
    """What a picture depends on, besides the data and the model."""

    axes: tuple[str, ...]
    as_slice: bool
    validation: Validation
    edits: tuple[Edit, ...]
    scoring: Scoring


@dataclass(frozen=True)
class Step:
    """The picture at one step of a dial, with its scores on its own points."""

    frame: Frame
    test_score: float
    test_rows: int
    training_score: float


@dataclass(frozen=True)
class Drawing:
    """The question "what is the picture?", at each of `ks`."""

    ks: tuple[int, ...]
    scoring: Scoring

    def __call__(self, sketched: Sketch, progress: Progress | None) -> list[Step]:
        score = choose_score(self.scoring, sketched.training_data, sketched.state.params.costs)
        drawn = boundary(sketched, self.ks, score, progress)
        test, frames = drawn.test_scores, boundary_frames(drawn)
        return [
            Step(frame, float(held_out), test.rows, float(seen))
            for frame, held_out, seen in zip(
                frames, test.values, drawn.training_scores, strict=True
            )
        ]


@dataclass(frozen=True)
class Probing:
    """The question "who votes at this spot?", at each of `ks`."""

    ks: tuple[int, ...]
    spot: tuple[float, float]

    def __call__(self, sketched: Sketch, progress: Progress | None) -> Probe:
        return probe(sketched, self.spot, self.ks)


Question = Callable[[Sketch, Progress | None], Result]


def _sketch(model: KNNModel, data: Dataset, view: View) -> Sketch:
    train, test = view.validation.one_split(data)
    plane = make_plane(model, data, view.axes, view.as_slice, train)
    return sketch(model, plane, data.y, train, test, view.edits, view.validation.rows(data))


def backdrop_and_steps(
    model: KNNModel, data: Dataset, view: View, dial: Dial | None
) -> tuple[SplitBackdrop, tuple[float, ...]]:
    """The model has its dial at rest. Without a dial there are no steps."""
    sketched = _sketch(model, data, view)
    return split_backdrop(sketched), dial.steps(sketched) if dial else ()


def answer(
    model: KNNModel,
    data: Dataset,
    view: View,
    question: Question[Result],
    progress: Progress | None = None,
) -> Result:
    return question(_sketch(model, data, view), progress)


def answers(
    model: KNNModel,
    data: Dataset,
    view: View,
    question: Question[Result],
    dial: Dial,
    progress: Progress | None = None,
) -> Iterator[dict[float, Result]]:
    """By the dial's value, ever more of them, from its rest outwards."""
    sketched, found = _sketch(model, data, view), dict[float, Result]()
    steps = dial.steps(sketched)
    outwards = sorted(steps, key=lambda value: abs(steps.index(value) - steps.index(dial.rest)))
    for done, value in enumerate(outwards):
        # The search that was asked for may refuse a p, which the dial then passes over.
        with suppress(KNNError):
            refitted = sketched.refitted(turned(model, dial, value))
            found[value] = question(refitted, part(progress, done, len(steps)))
        yield dict(found)


def cells(model: KNNModel, data: Dataset, view: View, progress: Progress | None = None) -> str:
    return cells_image(voronoi_edges(_sketch(model, data, view), progress))


def headlines(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    picks: Sequence[Pick],
    sweep: Sweep,
) -> dict[int, Headline]:
    """At each K that the sweep serves, with no search. Under a threshold it serves none."""
    models = {k: clone(model).set_params(n_neighbors=k) for k in sweep.ks.tolist()}
    return {
        k: headline(at_k, data, validation, scoring, picks, sweep=sweep)
        for k, at_k in models.items()
        if serves(sweep, at_k)
    }


def _context(model: KNNModel, data: Dataset, validation: Validation) -> Context:
    return make_context(model, data.X, data.y, validation.cv(data), seed=validation.seed)


def tested_rows(model: KNNModel, data: Dataset, validation: Validation) -> Ints:
    return np.unique(scored_rows(_context(model, data, validation).folds))


def predictions(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    rows: Ints,
    ks: Sequence[int],
    progress: Progress | None = None,
) -> HeldOutRows:
    return held_out_rows(_context(model, data, validation), model.params(), rows, ks, progress)


def neighbours(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    row: int,
    ks: Sequence[int],
    progress: Progress | None = None,
) -> tuple[HeldOutNeighbourhood, Features]:
    """With the features of its `rows`, and then of those `withheld`."""
    context = _context(model, data, validation)
    near = held_out_neighbourhood(context, model.params(), row, ks, progress)
    return near, context.training_data.features.take(np.append(near.rows, near.withheld))
