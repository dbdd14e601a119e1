"""Refusals that one option of `read_table` can answer, so that a caller can offer it."""

from knncore.errors import KNNError


class EncodingError(KNNError):
    """The bytes are not text in the encoding that was given or detected."""


class SheetError(KNNError):
    """One sheet of a workbook was refused. Another of its `sheets` may read."""

    def __init__(
        self, message: str, sheets: tuple[str, ...] = (), sheet: str | None = None
    ) -> None:
        super().__init__(message)
        self.sheets, self.sheet = sheets, sheet
