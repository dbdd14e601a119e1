"""The boundary on two axes: a model of those alone, or a slice through the full one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from knn_explorer.jobs.pool import Job
from knn_explorer.session.calls import result_of
from knn_explorer.session.settings import MAX_EDITS
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.jobs import follow
from knn_explorer.ui.layout import notes, why
from knn_explorer.ui.scene import PlaneScene, plane_scene
from knn_explorer.ui.score_sentences import amount, expectation
from knn_explorer.views.explore import compute, dial, scores
from knn_explorer.views.explore.component import shared_parts, show_picture
from knn_explorer.views.explore.compute import Drawing, Probing, Question, Result, Step
from knn_explorer.views.explore.dial import Slider
from knn_explorer.views.explore.votes import votes_at
from knncore import KNNError
from knncore.evaluation.folds import Rows
from knncore.predict.estimators import KNNModel
from knncore.studies.boundary import SplitBackdrop, k_steps
from knncore.studies.dials import turned
from knncore.studies.probe import Probe

_SECONDS_BETWEEN_DELIVERIES = 1.0


@dataclass
class _Asking:
    """Puts questions to the picture at each step of the slider."""

    work: Workspace
    view: compute.View
    slider: Slider
    at_rest: KNNModel
    unfinished: list[Job[Any]] = field(default_factory=list)

    def in_use(self, label: str, question: Question[Result]) -> Result:
        work = self.work
        return work.run(label, compute.answer, work.model_any_k, work.data, self.view, question)

    def each_step(self, label: str, question: Question[Result]) -> list[Result | None]:
        """The step in use comes at once, and the others from a job: None until they have.

        The job is of the model with its dial at rest, so letting go computes nothing again.
        """
        work, slider = self.work, self.slider
        assert slider.dial is not None
        terms = self.at_rest, work.data, self.view, question, slider.dial
        request = work.loader.calls.request(f"{label} at every step", compute.answers, *terms)
        job, own = work.loader.pool.find(request), slider.values[slider.step]
        found = dict(job.status.latest or {}) if job else {}
        if own not in found:
            found[own] = self.in_use(label, question)
        job = job or work.loader.pool.submit(request)
        # Read before the results, so that a job that ends in between is still followed.
        if job.status.state != "finished":
            self.unfinished.append(job)
        found |= job.status.latest or {}
        return [found.get(value) for value in slider.values]


def show(work: Workspace, as_slice: bool) -> None:
    with st.container(gap="xxsmall"):
        picture, in_use, about = st.container(), st.container(), st.container()
    why("explore")

    settings, name = work.settings, dial.chosen(work)
    view = compute.View(work.axes, as_slice, work.drawn_validation, settings.edits, work.scoring)
    turning, model = dial.offered(work)[name], work.model_any_k
    at_rest = turned(model, turning, turning.rest) if turning else model
    terms = at_rest, work.data, view, turning
    back, values = work.run("Placing the rows", compute.backdrop_and_steps, *terms)
    k = min(settings.k, back.training_rows)
    if turning is None:
        ks = k_steps(back.training_rows, scores.extra_k(work))
        slider = dial.k_slider(work, ks)
    else:
        ks, own = (k,), turning.value(model.params())
        steps = sorted({*values, own})
        slider = Slider(name, turning, steps, steps.index(own))

    asking, scene = _Asking(work, view, slider, at_rest), plane_scene(back)
    drawn = _drawn(asking, Drawing(ks, work.scoring))
    probe = settings.probe and _probe(asking, Probing(ks, settings.probe), scene)
    shown = _scene(work, back, scene, drawn) | {"isLoading": bool(asking.unfinished)}
    if settings.voronoi and ks[0] == 1:
        image = work.run("Finding the cells", compute.cells, model, work.data, view)
        shown["cells"] = {"image": image, "step": slider.step if turning else 0}
    is_full = back.is_whole or back.is_slice
    of_model = None if turning else _full_models_scores(work, slider, is_full)
    said = of_model or scores.of_picture(work, slider, drawn, k, is_full)
    with picture:
        show_picture(work, shown, slider, said, probe)
    with about:
        notes(scene.note, *_about(work, back, view.validation.rows(work.data)))
    for job in asking.unfinished:
        if job.status.state in ("stopped", "failed"):
            result_of(job)
        follow(job, redraw_seconds=_SECONDS_BETWEEN_DELIVERIES, can_stop=False)
    # Last, since each turn of a dial makes a model whose folds have yet to be scored.
    if of_model is None and not settings.present:
        with in_use, suppress(KNNError):
            notes("The model in use:", expectation(work))


def _drawn(asking: _Asking, drawing: Drawing) -> Sequence[Step | None]:
    if asking.slider.dial is None:
        return asking.in_use("Drawing every K", drawing)
    return [steps[0] if steps else None for steps in asking.each_step("Drawing", drawing)]


def _probe(asking: _Asking, probing: Probing, scene: PlaneScene) -> dict[str, Any]:
    """`rows` has every point that votes at any step, by its number."""
    if asking.slider.dial is None:
        found: Sequence[Probe | None] = [asking.in_use("Probing", probing)]
    else:
        found = asking.each_step("Probing", probing)
    x, y, as_amount = scene.x, scene.y, partial(amount, asking.work)
    rows, steps = {}, list[dict[str, Any] | None]()
    for probe in found:
        if probe is None:
            steps.append(None)
            continue
        spots, looks = probe.coordinates.tolist(), scene.legend.looks_of(probe.targets).tolist()
        for row, spot, look in zip(probe.rows.tolist(), spots, looks, strict=True):
            rows[row] = {"spots": [spot], "look": look}
        balls = (probe.balls - [x.low, y.low]) / [x.high - x.low, y.high - y.low]
        for at, ball in enumerate((1e4 * balls).clip(-1e6, 1e6).round().astype(int).tolist()):
            votes = votes_at(probe, at, scene.legend, "A new point here", as_amount)
            steps.append(votes | {"ball": ball})
    return {"spot": probing.spot, "rows": rows, "steps": steps}


def _scene(
    work: Workspace, back: SplitBackdrop, scene: PlaneScene, drawn: Sequence[Step | None]
) -> dict[str, Any]:
    frames = [step.frame if step else None for step in drawn]
    return shared_parts(work, scene.legend, frames, back.large_error) | {
        "kind": "boundary",
        "x": asdict(scene.x),
        "y": asdict(scene.y),
        "aspect": _aspect(back, dial.chosen(work)),
        "typicalValue": float(f"{back.value_range[1]:.3g}"),
        "points": {
            "rows": back.drawn.tolist(),
            "spots": scene.spots.tolist(),
            "looks": scene.legend.looks_of(scene.targets).tolist(),
            "isTest": back.is_test.astype(int).tolist(),
            "isChanged": back.is_changed.astype(int).tolist(),
        },
        "hints": {
            "probe": "Click anywhere to see who votes there.",
            "edit": "Edits change this picture only.",
            "full": f"{MAX_EDITS} edits is the most that a link can hold. Undo some to go on.",
        },
    }


def _aspect(back: SplitBackdrop, name: str) -> float | None:
    """The true one, or None where that would waste the screen. The whole model is worth an upright
    picture, and the shape of p's ball is worth more."""
    low, high = (0.5, 2.2) if name == "p" else (0.75 if back.is_whole else 1, 1.5)
    return back.aspect if back.aspect and low < back.aspect < high else None


def _full_models_scores(work: Workspace, slider: Slider, is_full: bool) -> dict[str, Any] | None:
    """None if the user has edited the points or asked for two axes alone, or the folds are
    refused, or the picture has too few rows to look like the model."""
    if not (work.settings.edits or (work.settings.picture == "alone" and not is_full)):
        with suppress(KNNError):
            then = "" if is_full else " The picture shows two axes alone."
            if not scores.outgrows_split(work, sweep := scores.cross_validated(work)):
                return scores.of_full_model(work, sweep, slider, then)
    return None


def tested_on(rows: Rows) -> str | None:
    """What a picture's test points are, where they are not rows at random."""
    if rows.times is not None:
        return "the latest ones"
    if rows.along is not None:
        return "the last blocks"
    return None if rows.groups is None else "other groups"


def _about(work: Workspace, back: SplitBackdrop, rows: Rows) -> list[str]:
    tested, trained = tested_on(rows), f"The picture trains on {back.training_rows:,} rows"
    said = [f"{trained}, and tests on {tested}." if tested else f"{trained}."]
    if work.settings.k > back.training_rows:
        said.append(f"That is fewer than your K of {work.settings.k}.")
    elif work.settings.k == back.training_rows:
        said.append(f"Your K of {work.settings.k} takes them all, at every spot.")
    if back.points_outside:
        said.append(f"Far-off points outside it: {back.points_outside:,}.")
    if dial.asked(work) != dial.chosen(work):
        said.append("The slider moves K, since the dial that was chosen doesn't suit this model.")
    return said
