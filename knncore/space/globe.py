"""Haversine distance: places as points on a sphere, where the chord ranks as the arc does."""

import re
from collections.abc import Hashable

import numpy as np
from scipy.special import cosdg, sindg

from knncore.arrays import Floats, Points
from knncore.data.schema import Schema
from knncore.errors import KNNError
from knncore.space.embeddings import ColumnInfo, Embedding
from knncore.space.encoders import Encoder
from knncore.space.features import Features
from knncore.space.geometry import Geometry

EARTH_RADIUS = 6371.0088
"""The mean radius, in kilometres."""

_WORDS = ({"latitude", "lat"}, {"longitude", "lon", "lng", "long"})
_LIMITS = {"latitude": 90, "longitude": 360}


def named_coordinates(schema: Schema) -> tuple[int, int] | None:
    """The positions of a latitude and its longitude, such as `pickup_lat` and `pickup_lng`.

    Of several pairs it is the plainest, and then the first by name, whatever the columns' order.
    """
    latitudes, longitudes = (_named(schema, words) for words in _WORDS)
    if shared := latitudes.keys() & longitudes.keys():
        rest = min(shared, key=lambda words: (len(words), words))
        return latitudes[rest], longitudes[rest]
    # Names such as "X5 latitude" and "X6 longitude" differ in more than that word.
    latitudes, longitudes = (_named(schema, {word}) for word in _LIMITS)
    if len(latitudes) == len(longitudes) == 1:
        return min(latitudes.values()), min(longitudes.values())
    return None


def map_axes(schema: Schema) -> tuple[int, int] | None:
    """The positions of the longitude and the latitude, as a map has them: across, and up."""
    named = named_coordinates(schema)
    return named[::-1] if named else None


def _coordinates(schema: Schema) -> tuple[int, int]:
    """The positions of the latitude and the longitude: by name, or else the only two columns."""
    if named := named_coordinates(schema):
        return named
    if schema.kinds == ("number", "number"):
        latitudes, longitudes = (_named(schema, words).values() for words in _WORDS)
        return (1, 0) if 1 in latitudes or 0 in longitudes else (0, 1)
    raise KNNError(
        "The Haversine metric needs a latitude and a longitude, in degrees, and no two features "
        "are named so. Name them latitude and longitude, or give only those two, in that order."
    )


def _named(schema: Schema, wanted: set[str]) -> dict[tuple[str, ...], int]:
    """The numbers with one of these words in their name, by the name's other words."""
    found = {}
    for position, name in sorted(enumerate(schema.names), key=lambda pair: str(pair[1])):
        words = _words(name)
        if schema.kinds[position] == "number" and wanted.intersection(words):
            found[tuple(word for word in words if word not in wanted)] = position
    return found


def _words(name: Hashable) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", str(name))]


def why_not_degrees(places: Floats) -> str | None:
    """Why these can't be latitudes and longitudes in degrees, or None if they can."""
    for (name, limit), column in zip(_LIMITS.items(), places.T, strict=True):
        if (is_beyond := np.abs(column) > limit).any():
            return (
                f"The Haversine metric needs a {name} in degrees, within ±{limit}, and one is "
                f"{column[is_beyond][0]:g}. Check the units, and which column is which."
            )
    return None


class _Coordinates:
    """Latitude and longitude. A missing one is the training mean, taken around the circle."""

    def __init__(self, training: Features, weights: Floats) -> None:
        self.sources = np.array(_coordinates(training.schema))
        self.is_dropped = weights[self.sources] == 0
        if self.is_dropped.all():
            raise KNNError(
                "The Haversine metric reads only the latitude and the longitude, and both have "
                "weight 0. Raise their weights, or choose another metric."
            )
        latitudes, longitudes = (np.sort(c[~np.isnan(c)]) for c in training.values.T[self.sources])
        longitude = np.degrees(np.arctan2(sindg(longitudes).sum(), cosdg(longitudes).sum()))
        self.means = np.array([latitudes.sum() / max(len(latitudes), 1), longitude])

    def __call__(self, rows: Features) -> Floats:
        places = rows.values[:, self.sources]
        return np.where(np.isnan(places) | self.is_dropped, self.means, places)


def encode(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    return [_Coordinates(training, weights)]


def haversine(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """Kilometres along the great circle. A weight would bend the globe, so only 0 has an effect."""
    if points.shape[1] != 2:
        raise KNNError(
            f"The Haversine metric needs 2 columns, latitude and longitude, not {points.shape[1]}. "
            "Give only those two, in that order."
        )
    if reason := why_not_degrees(points):
        raise KNNError(reason)
    return Embedding(Geometry(sphere_radius=EARTH_RADIUS), _on_sphere, terms=_terms)


def _on_sphere(places: Floats) -> Floats:
    latitudes, longitudes = places[:, 0], places[:, 1] % 360
    across = cosdg(latitudes)
    unit = [across * cosdg(longitudes), across * sindg(longitudes), sindg(latitudes)]
    return EARTH_RADIUS * np.column_stack(unit)


def _terms(first: Floats, second: Floats) -> Floats:
    """The two terms of the haversine formula: north to south, and east to west."""
    across = np.hypot(*first.T[:2]) - np.hypot(*second.T[:2])
    squares = np.square(first - second)
    east_to_west = np.maximum(squares[:, 0] + squares[:, 1] - across**2, 0)
    return np.column_stack([across**2 + squares[:, 2], east_to_west])
