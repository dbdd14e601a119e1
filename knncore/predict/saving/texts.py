"""A saved model names its text model, which opening the file checks and never fetches."""

from typing import Any

import pandas as pd

from knncore.data.kinds import column_kinds
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.predict.base import NeighborsBase
from knncore.space.text.model import text_model
from knncore.space.text.model_files import DOWNLOAD_COMMAND, INSTALL_COMMAND, is_ready


def stored_text_model(model: NeighborsBase) -> str | None:
    """The fingerprint of the one that embedded the training rows, if any did."""
    columns = model.trained_.training.features.texts.values()
    return next(filter(None, (column.source.model for column in columns)), None)


def check_text_model(subject: str, params: dict[str, Any], X: Any, stored: object) -> None:
    is_by_meaning = params.get("text") == "meaning" and isinstance(X, pd.DataFrame)
    if not is_by_meaning or "text" not in column_kinds(X).values():
        return
    if not is_ready():
        raise KNNError(
            f"{subject} compares texts by meaning, and the text model is not on this machine. "
            f"Get it with {INSTALL_COMMAND} and {DOWNLOAD_COMMAND}."
        )
    if stored not in (None, text_model().fingerprint):
        raise KNNError(
            f"{subject} was fitted with another text model, whose fingerprint is "
            f"{quoted(stored)}. Set KNN_TEXT_MODEL to that one, or fit it again."
        )
