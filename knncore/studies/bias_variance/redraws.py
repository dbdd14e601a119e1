"""Many models at one K, each on a training set of its own, and where they disagree."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.data.generated import Truth
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.studies.boundary.pictures import Backdrop, affordable_cells, backdrop
from knncore.studies.boundary.plane import Plane, make_plane

MODELS = 20
_MOST_ROWS_A_MODEL = 20_000
# The truth is smooth and dear, so it is taken at the centre of each block of 3 by 3 cells.
_BLOCK = 3


@dataclass(frozen=True, eq=False)
class Redraws:
    backdrop: Backdrop
    k: int
    training_rows: int
    pictures: np.ndarray
    """Models by rows of cells by cells. Models 0 and 1 share no training row, nor do 2 and 3."""
    scatter: float
    """How far two such models differ: the share of differing classes, or in target units."""
    scatter_at_one: float
    """The same at K=1."""
    truth: Floats | None
    """On a coarser grid, rows by columns by classes: the true probabilities, or the one mean."""

    @property
    def disagreement(self) -> Floats:
        """At each cell, the share of models outvoted, or the standard deviation of answers."""
        if self.backdrop.classes is None:
            return self.pictures.std(axis=0, ddof=1)
        return 1 - _votes(self.pictures).max(axis=0) / len(self.pictures)

    @property
    def borders(self) -> Floats:
        """At each cell, how many models change class there."""
        across = np.diff(self.pictures, axis=2, prepend=self.pictures[:, :, :1])
        up = np.diff(self.pictures, axis=1, prepend=self.pictures[:, :1])
        return ((across != 0) | (up != 0)).sum(axis=0)

    @property
    def true_leads(self) -> Floats:
        """Each class's true probability less its runner-up's, which is 0 on its border."""
        assert self.truth is not None
        second, first = np.moveaxis(np.sort(self.truth, axis=2)[:, :, -2:, None], 2, 0)
        return self.truth - np.where(self.truth == first, second, first)

    @property
    def cut(self) -> int:
        """The row of cells that passes closest to the middle of the rows."""
        back = self.backdrop
        nearest = np.abs(back.y.steps(back.cells) - np.median(back.spots[:, 1])).argmin()
        return int(nearest - nearest % _BLOCK + _BLOCK // 2)

    @property
    def true_cut(self) -> Floats | None:
        return None if self.truth is None else self.truth[self.cut // _BLOCK, :, 0]

    @property
    def consensus_error(self) -> float | None:
        """The mean difference between the truth and the models' majority, or their mean."""
        if self.truth is None:
            return None
        coarse = self.pictures[:, _BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
        if self.backdrop.classes is None:
            return float(np.abs(coarse.mean(axis=0) - self.truth[:, :, 0]).mean())
        return float((_votes(coarse).argmax(axis=0) != self.truth.argmax(axis=2)).mean())


def redraws(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    seed: int = 0,
    progress: Progress | None = None,
) -> Redraws:
    """Generated data is drawn afresh for each model. Real data is cut into random halves."""
    plane = make_plane(model, data, axes)
    examples, params = model.examples(plane.X, data.y), plane.adapted(model).params()
    truth = data.truth if plane.is_whole else None
    rows = min(len(examples) // (1 if truth else 2), _MOST_ROWS_A_MODEL)
    k = min(model.n_neighbors, rows)
    blocks = affordable_cells(MODELS * k // 4, 150) // _BLOCK
    cells = blocks * _BLOCK
    grid = examples.features.schema.read(plane.rows_at(plane.grid(cells)))
    sets = _fresh(model, plane, truth, rows, seed) if truth else _halves(examples, rows, seed)
    frames = np.array(
        [
            Trained(params, training)
            .predict(grid, sorted({1, k}), False, part(progress, at, MODELS))
            .values
            for at, training in enumerate(sets)
        ]
    )
    differences = np.abs(frames[::2] - frames[1::2])
    scatter = (differences if examples.classes is None else differences > 0).mean(axis=(0, 1))
    true = truth.expected(plane.rows_at(plane.grid(blocks))) if truth else None
    return Redraws(
        backdrop=backdrop(plane, data, examples.targets, examples.classes, cells),
        k=k,
        training_rows=rows,
        pictures=frames[:, :, -1].reshape(MODELS, cells, cells).copy(),
        scatter=float(scatter[-1]),
        scatter_at_one=float(scatter[0]),
        truth=None if true is None else true.reshape(blocks, blocks, -1),
    )


def _fresh(model: KNNModel, plane: Plane, truth: Truth, rows: int, seed: int) -> Iterator[Examples]:
    for draw in np.random.default_rng(seed).integers(2**62, size=MODELS):
        X, y = truth.draw(rows, int(draw))
        yield model.examples(X[plane.X.columns], y)


def _halves(examples: Examples, rows: int, seed: int) -> Iterator[Examples]:
    random = np.random.default_rng(seed)
    for _ in range(MODELS // 2):
        yield from map(examples.take, random.choice(len(examples), (2, rows), replace=False))


def _votes(pictures: np.ndarray) -> np.ndarray:
    return np.array([(pictures == label).sum(axis=0) for label in range(pictures.max() + 1)])
