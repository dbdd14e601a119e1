"""Where a row's neighbours are on the ground, if the table has a latitude and a longitude."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import cosdg, sindg

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.evaluation.folds import sample
from knncore.space.features import Schema
from knncore.space.globe import EARTH_RADIUS, named_coordinates, why_not_degrees
from knncore.studies.prediction.one_row import Query

_MOST_CONSIDERED = 200_000
_MOST_OTHERS = 1_500
_MARGIN = 2.5


@dataclass(frozen=True, eq=False)
class Places:
    """Kilometres east and north of the row, so that distances and bearings from it are true."""

    neighbours: Floats
    """NaN for one that has no place."""
    others: Floats
    """A sample of the table's rows around them."""

    @property
    def kilometres(self) -> Floats:
        return np.hypot(*self.neighbours.T)


def find_places(data: Dataset, query: Query, neighbours: Ints) -> Places | None:
    """None unless the row and at least one of its neighbours have a place."""
    frame = data.table.frame
    left_out = [name for name in data.left_out if frame[name].dtype.kind in "iuf"]
    kinds = {name: data.kinds[name] for name in data.X} | dict.fromkeys(left_out, "number")
    if (found := named_coordinates(Schema(tuple(kinds), tuple(kinds.values())))) is None:
        return None
    names = [list(kinds)[at] for at in found]
    columns = [data.X[n] if n in data.X else frame[n].reindex(data.X.index) for n in names]
    degrees = pd.concat(columns, axis=1).to_numpy(float, na_value=np.nan)
    origin = (
        degrees[query]
        if isinstance(query, int)
        else query.X.reindex(columns=names).to_numpy(float)[0]
    )
    near = offsets(origin, degrees[neighbours])
    if np.isnan(near).all() or why_not_degrees(np.vstack([origin, degrees[neighbours]])):
        return None
    others = offsets(origin, degrees[sample(len(degrees), _MOST_CONSIDERED)])
    others = others[np.hypot(*others.T) <= _MARGIN * np.nanmax(np.hypot(*near.T))]
    return Places(near, others[sample(len(others), _MOST_OTHERS)])


def offsets(origin: Floats, places: Floats) -> Floats:
    """The azimuthal equidistant projection about `origin`, of latitudes and longitudes."""
    latitudes, turns = places[:, 0], places[:, 1] - origin[1]
    east, across = cosdg(latitudes) * sindg(turns), cosdg(latitudes) * cosdg(turns)
    north = cosdg(origin[0]) * sindg(latitudes) - sindg(origin[0]) * across
    up = sindg(origin[0]) * sindg(latitudes) + cosdg(origin[0]) * across
    kilometres, bearings = (
        EARTH_RADIUS * np.arctan2(np.hypot(east, north), up),
        np.arctan2(east, north),
    )
    return kilometres[:, None] * np.column_stack([np.sin(bearings), np.cos(bearings)])
