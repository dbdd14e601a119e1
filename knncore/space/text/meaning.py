"""Places a text column by its meaning, and says where that can be tried."""

import numpy as np

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.space.features import Features
from knncore.space.metrics import MetricLike, get_metric
from knncore.space.text.column import strings
from knncore.space.text.model_files import is_ready

# The leaderboard and Tune embed no more text than this, unless the model already uses meaning.
_MOST_CHARACTERS_TRIED = 1_000_000


class Meaning:
    """A text column as the model's unit vectors, never scaled. It learns nothing from the rows."""

    def __init__(self, training: Features, position: int) -> None:
        column = training.texts[position]
        self.position, self.model = position, column.embed()
        vectors = column.vectors()
        varies = (vectors != vectors[0]).any()
        self.sources = np.full(vectors.shape[1] if varies else 0, position)

    def __call__(self, rows: Features) -> Floats:
        column = rows.texts[self.position]
        if column.embed() not in (self.model, None):
            raise KNNError(
                "The model was fitted with another text model. Set KNN_TEXT_MODEL to that one, or "
                "fit it again."
            )
        return column.vectors().reshape(len(rows), len(self.sources))


def measures_meaning(metric: MetricLike) -> bool:
    """Whether the metric suits embeddings, whose numbers are not features, counts or sets."""
    entry = get_metric(metric)
    return callable(metric) or (entry.takes_sparse and not entry.is_specialised)


def why_meaning_is_not_tried(features: Features) -> str | None:
    """Why a study should not try meaning unasked, or None if it may."""
    if not is_ready():
        return "Texts are not tried by meaning, since the text model is not on this machine."
    distinct = (set(strings(column.cells())) for column in features.texts.values())
    if sum(len(text) for texts in distinct for text in texts) > _MOST_CHARACTERS_TRIED:
        return (
            f"Embedding over {_MOST_CHARACTERS_TRIED:,} characters is slow, so these texts are "
            "tried by meaning only once that is chosen."
        )
    return None
