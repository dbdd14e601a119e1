"""Repeated rows, which let a held-out row find its own copy."""

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from knncore.arrays import Ints
from knncore.data.dataset import MIN_ROWS
from knncore.data.wording import counted
from knncore.predict.trained import Trained
from knncore.studies.health.checkup import Checkup
from knncore.studies.health.results import Clear, Finding, Remedy

_LEAST_SHARE = 0.01
_FEWEST = 5
_TIMES_CHANCE = 2
_NOTICEABLE = 0.02
_MATERIAL = 0.1
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TITLE = "No copies to drop"


def repeats(checkup: Checkup) -> Finding | Clear:
    data = checkup.data
    groups = _groups(data.X, data.y)
    rows, distinct = len(groups), int(groups.max()) + 1
    count = rows - distinct
    seen = f"{counted(count, 'row')} of {rows:,} {'repeats' if count == 1 else 'repeat'} another"
    if not count:
        return Clear(_TITLE, "No two rows agree in the target and every feature.")
    if count < max(_FEWEST, _LEAST_SHARE * rows):
        return Clear(_TITLE, f"{seen}, too few to move a score.", {"repeats": count})
    # With few possible values rows must repeat, and how often each does is real information.
    by_chance = rows - 1 - int(_groups(data.X, data.y, shuffled=True).max())
    if count <= _TIMES_CHANCE * by_chance or distinct < MIN_ROWS:
        return Clear(_TITLE, f"{seen}, as features with so few values must.", {"repeats": count})

    ks, scores, honest = _with_and_without_copies(checkup, groups)
    measures = {"repeats": count, "with": scores[-1], "without": honest[-1]}
    effects = [
        f"{checkup.written(score)} against {checkup.written(fair)} at K={k}"
        for k, score, fair in zip(ks, scores, honest, strict=True)
    ]
    effect = (
        f"{checkup.score.label} with the copies and without them is {', and '.join(effects[::-1])}"
    )
    if not any(checkup.flatters(*pair, _NOTICEABLE) for pair in zip(scores, honest, strict=True)):
        return Clear(_TITLE, f"{seen}, to no advantage. The {effect}.", measures)
    if _are_different_things(checkup, groups) and not checkup.flatters(
        scores[-1], honest[-1], _MATERIAL
    ):
        sentence = f"{seen}, but their names or dates differ. The {effect}."
        return Clear(_TITLE, sentence, measures)
    return Finding(
        f"{counted(count, 'row')} are repeats",
        f"{seen} in the target and every feature, so a held-out row can find its own copy. "
        f"The {effect}.",
        Remedy(f"Drop {counted(count, 'repeat')}", {"drop_repeats": True}),
        measures,
    )


def _groups(X: pd.DataFrame, y: pd.Series, shuffled: bool = False) -> Ints:
    """A number for each distinct row, from 0 in order of appearance, by a 64-bit hash.

    `shuffled` first deals each feature out afresh among the rows of each target value.
    """
    targets, random = pd.factorize(y)[0], np.random.default_rng(0)
    hashes = np.sort(targets).astype(np.uint64) if shuffled else targets.astype(np.uint64)
    for _, column in X.items():
        # Adding zero turns -0.0 into 0.0.
        cells = hash_pandas_object(
            column + 0.0 if column.dtype.kind == "f" else column, index=False
        )
        dealt = np.argsort(targets + random.random(len(y))) if shuffled else slice(None)
        hashes = (hashes ^ (hashes >> np.uint64(29))) * _MIXER + cells.to_numpy()[dealt]
    return pd.factorize(hashes)[0]


def _with_and_without_copies(
    checkup: Checkup, groups: Ints
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The same rows scored by leave-one-out twice, so that only the copies differ."""
    # Whole groups are sampled, since a sample of rows would lose most of their copies.
    places = np.random.default_rng(checkup.validation.seed).permutation(groups.max() + 1)[groups]
    rows = np.sort(np.argsort(places, kind="stable")[: checkup.most_rows])
    _, firsts, group_of_row = np.unique(groups[rows], return_index=True, return_inverse=True)
    if len(firsts) < 2:
        rows = np.union1d(rows, np.unique(groups, return_index=True)[1][:MIN_ROWS])
        _, firsts, group_of_row = np.unique(groups[rows], return_index=True, return_inverse=True)
    examples, scored = checkup.examples_of(rows), checkup.scored(len(rows))
    ks = sorted({1, min(checkup.k, len(firsts) - 1)})
    return (
        ks,
        checkup.scores(Trained(checkup.params, examples), scored, ks),
        checkup.scores(Trained(checkup.params, examples.take(firsts)), group_of_row[scored], ks),
    )


def _are_different_things(checkup: Checkup, groups: Ints) -> bool:
    """Whether left-out names or dates tell most repeats apart. Row numbers don't count."""
    data = checkup.data
    labels = data.table.frame[list(data.left_out)].select_dtypes(exclude="number")
    still_repeated = len(groups) - 1 - _groups(labels.loc[data.X.index], pd.Series(groups)).max()
    return bool(still_repeated < (len(groups) - 1 - groups.max()) / 2)
