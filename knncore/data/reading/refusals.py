"""The refusals that the formats share, and the names of formats that are not read."""

import re

from knncore.errors import KNNError
from knncore.limits import check_shape

# Headers, titles and totals don't count towards the limits, but aren't known until later.
_SPARE_ROWS = 60
_SIGNATURES = {
    "HTML or XML": rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|\?xml|table)",
    "a PDF": rb"%PDF-",
    "a document in rich text": rb"\{\\rtf",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|(?s:RIFF....WEBP|BM....\0{4})",
    "a sound or video": rb"ID3[\2-\4]|fLaC\0|OggS\0|(?s:RIFF....(?:WAVE|AVI )|\0...ftyp)",
    "a tar archive": rb"(?s).{257}ustar[\0 ][0 ]",
    "a 7z, RAR or Zstandard archive": rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "an SQLite or Access database": rb"SQLite format 3\0|\0\x01\0\0Standard ",
    "in the Feather or Arrow format": rb"ARROW1\0|FEA1\0",
    "in the HDF5 or MATLAB format": rb"\x89HDF|MATLAB \d\.\d MAT-file",
    "in R's own format": rb"RD[XB]\d\n|X\n\0\0\0[\2\3]",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\2-\5]",
}


class EncodingError(KNNError):
    """The bytes are not text in the encoding that was given or detected."""


class SheetError(KNNError):
    """One sheet of a workbook was refused. Another of its `sheets` may read."""

    def __init__(
        self, message: str, sheets: tuple[str, ...] = (), sheet: str | None = None
    ) -> None:
        super().__init__(message)
        self.sheets, self.sheet = sheets, sheet


def other_format(start: bytes) -> str | None:
    """What a file with these first bytes is, if it is in a known format that is not read."""
    return next((name for name, magic in _SIGNATURES.items() if re.match(magic, start)), None)


def not_a_table(what: str) -> KNNError:
    return KNNError(
        f"The file is {what}, which is not a workbook and not text in columns. "
        "Save its table as CSV, Excel or Parquet."
    )


def no_rows() -> KNNError:
    return KNNError("The file has no rows of data. Choose a file with rows under its header.")


def check_size(lines: int, width: int) -> None:
    """Refuse early what is past the limits even if some of its lines turn out not to be rows."""
    try:
        check_shape(max(lines - _SPARE_ROWS, 0), width)
    except KNNError:
        check_shape(lines - 1, width)
